#include "supervisor/report/story.h"

namespace licol::report {

std::string Chapter::kind() const {
  return opening->value("kind", opening->at("type").get<std::string>());
}

bool Chapter::is_message() const {
  return opening->contains("text") || kind() == "plan";
}

std::string Chapter::title() const {
  if (kind() == "plan") return opening->value("name", "") + ": " + opening->value("state", "");
  if (kind() == "start") return "licol";
  return is_message() ? opening->value("text", "") : journal::describe_step(*opening);
}

std::vector<Chapter> tell_story(const journal::History& history) {
  std::vector<Chapter> chapters{{.opening = &history.contents.records.front()}};
  std::map<std::uint64_t, std::size_t> place_of_step;
  std::size_t last_reply = 0;
  for (const Json& record : history.contents.records) {
    const std::string type = record.at("type");
    const auto step = record.value("step", std::uint64_t{0});
    if (type == "step") {
      place_of_step[step] = chapters.size();
      Chapter& added = chapters.emplace_back(Chapter{step, &record});
      if (record.contains("call") && last_reply != 0)
        added.usage = std::exchange(chapters[last_reply].usage, nullptr);
    } else if (type == "prompt" || type == "reply" || type == "plan") {
      if (type == "reply") last_reply = chapters.size();
      chapters.push_back({.opening = &record, .usage = type == "reply" ? &record.at("usage") : nullptr});
    }
    Chapter& owner = chapters[place_of_step[step]];
    if (type == "command") owner.opening = &record;
    if (type == "end" || type == "step_end") owner.ending = &record;
    if (type == "decision" || type == "approval" || type == "warning" || type == "exit" || type == "halt")
      owner.events.push_back(&record);
    if (type != "changes") continue;
    for (const Json& file : record.at("files")) owner.files.push_back(&file);
  }
  std::erase_if(chapters, [](const Chapter& chapter) {
    return chapter.is_message() && chapter.title().empty() && chapter.usage == nullptr;
  });
  return chapters;
}

}  // namespace licol::report
