#include "supervisor/journal/history/log_text.h"

#include "policy/syntax/units.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/journal/history/file_list.h"

namespace licol::journal {
namespace {

using LabelledLines = std::vector<std::pair<std::string, std::string>>;

std::string describe_end(const Json& record) {
  const Json& usage = record.at("usage");
  return fmt::format("{}, exit code {}, after {}; CPU {}, peak memory {}", text_of(record.at("status")),
                     text_of(record.at("exit_code")),
                     policy::format_duration(std::chrono::milliseconds(record.at("duration_ms"))),
                     policy::format_duration(std::chrono::milliseconds(usage.at("cpu_ms"))),
                     policy::format_size(usage.at("peak_memory")));
}

// Of the records that only `licol agent` writes, or else empty.
std::string describe_agents(const Json& record) {
  const std::string type = record.at("type");
  const auto text = [&](const char* name) { return text_of(record.value(name, Json())); };
  if (type == "agent")
    return fmt::format("{} by {}, mode {}{}", text("model"), text("provider"), text("mode"),
                       record.contains("resumes") ? ", going on from " + text("resumes") : "");
  if (type == "prompt") return fmt::format("{}: {}", text("by"), first_line_of(text("text")));
  if (type == "reply") return fmt::format("{} {}", first_line_of(text("text")), text("usage"));
  if (type == "plan") return fmt::format("{}: {}", text("name"), text("state"));
  if (type == "compaction") return " of " + text("messages") + " messages";
  return type == "instructions" ? ' ' + as_typed(record.at("files")) : "";
}

LabelledLines lines_of(const Json& record) {
  const std::string type = record.at("type");
  const auto text = [&](const char* name) { return text_of(record.value(name, Json())); };
  LabelledLines lines;
  if (type == "start") {
    lines.emplace_back(type, fmt::format("run {} in {}, by {} on {}", text("run"), text("workspace"),
                                         text("user"), text("host")));
    for (const char* name : {"stage", "applies", "undoes"}) {
      if (record.contains(name)) lines.emplace_back(name, text(name));
    }
    if (record.contains("undoes_step")) lines.emplace_back("undoes", "step " + text("undoes_step"));
    if (record.contains("undoes_since"))
      lines.emplace_back("undoes", "step " + text("undoes_since") + " and later");
    for (const Json& wall : record.at("without")) lines.emplace_back("without", text_of(wall));
  } else if (type == "command") {
    lines.emplace_back(type, as_typed(record.at("command")));
  } else if (type == "step") {
    lines.emplace_back(text("kind"), describe_step(record));
  } else if (type == "decision") {
    const Json& rule = record.at("rule");
    const policy::Origin origin{rule.at("file"), rule.at("line")};
    lines.emplace_back(text("verdict"),
                       fmt::format("{} {} ({}{}{}{})", text("action"), text("target"), text("reason"),
                                   text("reason").empty() ? "" : ": ", text_of(rule.at("text")),
                                   origin.file.empty() ? "" : ", " + describe(origin)));
    if (record.contains("process")) {
      const Json& process = record.at("process");
      lines.back().second +=
          fmt::format(", by {} ({})", text_of(process.at("name")), text_of(process.at("pid")));
    }
  } else if (type == "approval") {
    lines.emplace_back("answer", fmt::format("{} to {} {}, by {}", text("answer"), text("action"),
                                             text("target"), text("by")));
  } else if (type == "grant") {
    lines.emplace_back(type, text("option") + ' ' + text("target"));
  } else if (type == "traffic") {
    lines.emplace_back(
        type, fmt::format("{}: {}, {} bytes sent, {} received", text("target"),
                          count_of(record.at("connections"), "connection"), text("sent"), text("received")));
  } else if (type == "folded") {
    for (const Json& repeat : record.at("repeats")) {
      lines.emplace_back(type, fmt::format("{} was refused {} times", text_of(repeat.at("target")),
                                           text_of(repeat.at("count"))));
    }
    if (record.at("unlisted") > 0) lines.emplace_back(type, text("unlisted") + " further refusals");
  } else if (type == "end" || type == "step_end") {
    for (const Json& note : record.at("notes")) lines.emplace_back("note", text_of(note));
    if (record.contains("artifact")) lines.emplace_back("output", text("artifact"));
    lines.emplace_back("end", describe_end(record));
  } else {
    lines.emplace_back(type, text("target") + text("message") + describe_agents(record));
  }
  return lines;
}

LabelledLines lines_of(const FileList& files) {
  LabelledLines lines;
  const auto add = [&](const ListedFile& file, const std::string& text) {
    lines.emplace_back(file.change, text + (file.is_undoable ? "" : " (not undoable)"));
  };
  for (const ListedFile& file : files.sources) add(file, file.path);
  for (const auto& [folder, folded] : files.folded)
    add(folded.first, folded.count == 1 ? folded.first.path : describe_folded(folder, folded.count));
  return lines;
}

}  // namespace

std::string describe_records(const std::vector<Json>& records, bool folds) {
  std::string text;
  FileList files;
  for (auto record = records.begin(); record != records.end(); ++record) {
    const bool lists_files = record->at("type") == "changes";
    for (const Json& file : lists_files ? record->at("files") : Json::array()) {
      ListedFile listed{text_of(file.at("path")), file.at("change"), !file.contains("undoable")};
      folds ? files.add(std::move(listed), file.value("ignored", ""))
            : files.sources.push_back(std::move(listed));
    }
    // A long list is spread over several records.
    const Json step = record->value("step", Json());
    const auto next = std::next(record);
    if (lists_files && next != records.end() && next->at("type") == "changes" &&
        next->value("step", Json()) == step)
      continue;
    const std::string time = text_of(record->at("time"));
    for (const auto& [label, line] : lists_files ? lines_of(std::exchange(files, {})) : lines_of(*record)) {
      text += printable(fmt::format("{}Z {:<9}{}{}", time.substr(0, time.find('.')), label,
                                    step.is_null() ? "" : "step " + text_of(step) + ": ", line)) +
              '\n';
    }
  }
  return text;
}

}  // namespace licol::journal
