#include "supervisor/journal/history/summary.h"

#include "supervisor/encoding/printable.h"
#include "supervisor/journal/history/file_list.h"
#include "supervisor/journal/log/redactor.h"

namespace licol::journal {
namespace {

constexpr std::size_t kMostCommandsSummed = 5;
constexpr std::size_t kMostFilesSummed = 6;
constexpr std::size_t kMostFoldersSummed = 3;
constexpr std::size_t kLongestSummed = 66;

struct SummedFiles {
  void add(const std::string& path, const std::string& ignored) {
    const std::optional<std::string> folder = folded_folder_of(path, ignored);
    (folder ? others : sources).push_back(path);
    if (folder) ++counts[*folder];
  }

  std::vector<std::string> sources;
  std::vector<std::string> others;
  std::map<std::string, std::size_t> counts;
};

}  // namespace

Result<Json> summarize(const History& history, const undo::Changes* changes) {
  Json commands = Json::array();
  SummedFiles files;
  Json usage = Json::object();
  std::uint64_t refusals = 0;
  std::map<std::uint64_t, std::size_t> place_of_step;
  for (const Json& record : history.contents.records) {
    const Json& type = record.at("type");
    if (type == "command") {
      commands.push_back({{"command", record.at("command")},
                          {"exit_code", history.field("end", "exit_code")},
                          {"duration_ms", history.field("end", "duration_ms")}});
    } else if (type == "step" && record.contains("command")) {
      place_of_step[record.at("step")] = commands.size();
      commands.push_back({{"command", record.at("command")},
                          {"exit_code", nullptr},
                          {"duration_ms", nullptr},
                          {"step", record.at("step")},
                          {"kind", record.at("kind")}});
      if (record.contains("line")) commands.back()["line"] = record.at("line");
    } else if (type == "step_end") {
      for (const char* name : {"exit_code", "duration_ms"})
        commands.at(place_of_step.at(record.at("step")))[name] = record.at(name);
    } else if (type == "changes") {
      for (const Json& file : record.at("files")) files.add(file.at("path"), file.value("ignored", ""));
    } else if (type == "decision") {
      refusals += record.at("verdict") == "deny" ? 1U : 0U;
    } else if (type == "reply") {
      for (const auto& [name, amount] : record.at("usage").items())
        usage[name] = amount.is_number_float() ? Json(usage.value(name, 0.0) + amount.get<double>())
                                               : Json(usage.value(name, 0UL) + amount.get<std::uint64_t>());
    } else if (type == "folded") {
      refusals += record.at("unlisted").get<std::uint64_t>();
    }
  }
  // Steps may change a file again, or change it back.
  if (!history.is_running && (history.field("end", "status").is_null() || history.steps() > 0)) {
    const undo::Changes loaded =
        TRY(changes != nullptr ? undo::Changes{} : undo::load_changes(history.source()));
    files = {};
    const Redactor redactor;
    for (const auto& [path, change] : changes != nullptr ? *changes : loaded) {
      if (!undo::kind_of(change).empty())
        files.add(valid_utf8(redactor.redact(path)), path.substr(0, change.before.ignored_length));
    }
  }
  files.sources.insert(files.sources.end(), files.others.begin(), files.others.end());
  Json folded = Json::array();
  for (const auto& [folder, count] : files.counts) folded.push_back({{"folder", folder}, {"files", count}});
  Json summary{{"run", history.run.id},
               {"status", history.status()},
               {"exit_code", history.field("end", "exit_code")},
               {"started", history.field("start", "time")},
               {"workspace", history.field("start", "workspace")},
               {"commands", commands},
               {"changed_files", files.sources},
               {"folded", folded},
               {"refusals", refusals},
               {"notes", history.field("end", "notes")}};
  if (!history.stage().empty()) summary["stage"] = history.stage();
  if (!usage.empty()) summary["usage"] = usage;
  return summary;
}

std::string describe_summary(const Json& summary) {
  std::string text;
  const auto add = [&](std::string_view label, const std::string& line) {
    if (!line.empty()) text += fmt::format("{:<11}{}\n", label, printable(line));
  };
  for (const char* name :
       {"run", "status", "exit_code", "started", "workspace", "stage", "refusals", "usage"})
    add(name, text_of(summary.value(name, Json())));

  // The run's own command, and the last steps.
  const Json& commands = summary.at("commands");
  const std::size_t skipped = commands.size() - std::min(commands.size(), kMostCommandsSummed);
  for (std::size_t index = 0; index < commands.size(); index += index == 0 ? skipped + 1 : 1) {
    const Json& command = commands[index];
    add(command.contains("step") ? "step " + text_of(command.at("step")) : "command",
        first_line_of(describe_step(command), kLongestSummed));
    if (index == 0 && skipped > 0) add("", fmt::format("... {} more", skipped));
  }

  const Json& folded = summary.at("folded");
  std::size_t sources = summary.at("changed_files").size();
  for (const Json& folder : folded) sources -= folder.at("files").get<std::size_t>();
  std::size_t unlisted = sources - std::min(sources, kMostFilesSummed);
  for (std::size_t index = 0; index < sources - unlisted; ++index)
    add("changed", text_of(summary.at("changed_files")[index]));
  for (std::size_t index = 0; index < folded.size(); ++index) {
    const std::size_t count = folded[index].at("files");
    if (index < kMostFoldersSummed) add("changed", describe_folded(folded[index].at("folder"), count));
    if (index >= kMostFoldersSummed) unlisted += count;
  }
  if (unlisted > 0) add("", fmt::format("... {} more; `licol log` lists them", unlisted));
  return text;
}

}  // namespace licol::journal
