#include "supervisor/report/step_records.h"

namespace licol::report {

std::string StepRecords::kind() const {
  return opening->value("kind", opening->at("type").get<std::string>());
}

bool StepRecords::is_message() const {
  return opening->contains("text") || kind() == "plan";
}

std::string StepRecords::title() const {
  if (kind() == "plan") return opening->value("name", "") + ": " + opening->value("state", "");
  if (kind() == "start") return "licol";
  return is_message() ? opening->value("text", "") : journal::describe_step(*opening);
}

std::vector<StepRecords> group_by_step(const journal::History& history) {
  std::vector<StepRecords> step_groups{{.opening = &history.contents.records.front()}};
  std::map<std::uint64_t, std::size_t> place_of_step;
  std::size_t last_reply = 0;
  for (const Json& record : history.contents.records) {
    const std::string type = record.at("type");
    const auto step = record.value("step", std::uint64_t{0});
    if (type == "step") {
      place_of_step[step] = step_groups.size();
      StepRecords& added = step_groups.emplace_back(StepRecords{step, &record});
      if (record.contains("call") && last_reply != 0)
        added.usage = std::exchange(step_groups[last_reply].usage, nullptr);
    } else if (type == "prompt" || type == "reply" || type == "plan") {
      if (type == "reply") last_reply = step_groups.size();
      step_groups.push_back({.opening = &record, .usage = type == "reply" ? &record.at("usage") : nullptr});
    }
    StepRecords& owner = step_groups[place_of_step[step]];
    if (type == "command") owner.opening = &record;
    if (type == "end" || type == "step_end") owner.ending = &record;
    if (type == "decision" || type == "approval" || type == "warning" || type == "grant" || type == "hint" ||
        type == "exit" || type == "halt")
      owner.events.push_back(&record);
    if (type != "changes") continue;
    for (const Json& file : record.at("files")) owner.files.push_back(&file);
  }
  std::erase_if(step_groups, [](const StepRecords& step_records) {
    return step_records.is_message() && step_records.title().empty() && step_records.usage == nullptr;
  });
  return step_groups;
}

}  // namespace licol::report
