#include "supervisor/journal/history.h"

#include "policy/text.h"
#include "policy/units.h"
#include "sandbox/os/files.h"
#include "supervisor/host/messages.h"
#include "supervisor/journal/redactor.h"
#include "supervisor/undo/changes.h"

namespace licol::journal {
namespace {

std::string as_typed(const Json& words) {
  std::vector<std::string> texts;
  for (const Json& word : words) texts.push_back(text_of(word));
  return policy::as_typed(texts);
}

std::string describe_end(const Json& record) {
  const Json& usage = record.at("usage");
  return fmt::format("{}, exit code {}, after {}; CPU {}, peak memory {}", text_of(record.at("status")),
                     text_of(record.at("exit_code")),
                     policy::format_duration(std::chrono::milliseconds(record.at("duration_ms"))),
                     policy::format_duration(std::chrono::milliseconds(usage.at("cpu_ms"))),
                     policy::format_size(usage.at("peak_memory")));
}

std::string first_line_of(const std::string& text) {
  constexpr std::size_t kLongestQuote = 200;
  const std::string line = text.substr(0, std::min(text.find('\n'), kLongestQuote));
  return line.size() < text.size() ? line + "..." : line;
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

// Pairs of a label and a text.
std::vector<std::pair<std::string, std::string>> lines_of(const Json& record) {
  const std::string type = record.at("type");
  const auto text = [&](const char* name) { return text_of(record.value(name, Json())); };
  std::vector<std::pair<std::string, std::string>> lines;
  if (type == "start") {
    lines.emplace_back(type, fmt::format("run {} in {}, by {} on {}", text("run"), text("workspace"),
                                         text("user"), text("host")));
    if (record.contains("undoes")) lines.emplace_back("undoes", text("undoes"));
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
  } else if (type == "traffic") {
    lines.emplace_back(
        type, fmt::format("{}: {}, {} bytes sent, {} received", text("target"),
                          count_of(record.at("connections"), "connection"), text("sent"), text("received")));
  } else if (type == "changes") {
    for (const Json& file : record.at("files")) {
      lines.emplace_back(file.at("change"),
                         text_of(file.at("path")) + (file.contains("undoable") ? " (not undoable)" : ""));
    }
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

}  // namespace

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : to_line(value);
}

std::string describe_step(const Json& record) {
  constexpr std::size_t kLongestChore = 60;
  if (!record.contains("command")) return "by the harness itself";
  const std::string typed =
      record.contains("line") ? text_of(record.at("line")) : as_typed(record.at("command"));
  return record.value("kind", "") == "chore" && typed.size() > kLongestChore
             ? typed.substr(0, kLongestChore) + "..."
             : typed;
}

Json History::field(std::string_view type, const std::string& name) const {
  for (const Json& record : contents.records) {
    if (record.at("type") == type) return record.value(name, Json());
  }
  return {};
}

std::string History::status() const {
  const Json ended = field("end", "status");
  return ended.is_string() ? text_of(ended) : is_running ? "running" : "crashed";
}

std::string History::undoes() const {
  return text_of(field("start", "undoes"));
}

undo::StepRange History::undone_steps() const {
  if (const Json step = field("start", "undoes_step"); step.is_number()) return {step, step};
  const Json since = field("start", "undoes_since");
  return {.first = since.is_number() ? since.get<std::uint64_t>() : 0};
}

std::uint64_t History::steps() const {
  return static_cast<std::uint64_t>(std::ranges::count_if(
      contents.records, [](const Json& record) { return record.at("type") == "step"; }));
}

std::string History::title() const {
  if (const Json task = field("agent", "task"); task.is_string())
    return "(agent) " + first_line_of(text_of(text_of(task).empty() ? field("prompt", "text") : task));
  if (const Json harness = field("start", "harness"); harness.is_string())
    return "(wrap " + text_of(harness) + ")";
  return undoes().empty() ? as_typed(field("command", "command")) : "(undo of " + undoes() + ")";
}

Result<History> read_history(const Run& run) {
  History history{.run = run, .is_running = supervisor_of(run).has_value()};
  history.contents = TRY(read_journal(run.journal_path()));
  history.workspace = TRY(read_link(AT_FDCWD, run.workspace_link()));
  return history;
}

Result<> check_is_over(const History& history) {
  if (!history.is_running) return {};
  return fail("run {0} is not over; wait, or end it with `licol stop {0}`", history.run.id);
}

Result<Json> summarize(const History& history) {
  Json commands = Json::array();
  Json files = Json::array();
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
      for (const Json& file : record.at("files")) files.push_back(file.at("path"));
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
    const undo::Changes changes = TRY(undo::load_changes(history.workspace, history.run.folder));
    files.clear();
    for (const auto& [path, change] : changes) {
      if (!undo::kind_of(change).empty()) files.push_back(valid_utf8(Redactor().redact(path)));
    }
  }
  Json summary{{"run", history.run.id},
               {"status", history.status()},
               {"exit_code", history.field("end", "exit_code")},
               {"started", history.field("start", "time")},
               {"workspace", history.field("start", "workspace")},
               {"commands", commands},
               {"changed_files", files},
               {"refusals", refusals},
               {"notes", history.field("end", "notes")}};
  if (!usage.empty()) summary["usage"] = usage;
  return summary;
}

std::string describe_record(const Json& record) {
  const std::string time = text_of(record.at("time"));
  const std::string step =
      record.contains("step") ? fmt::format("step {}: ", text_of(record.at("step"))) : "";
  std::string text;
  for (const auto& [label, line] : lines_of(record)) {
    text += printable(fmt::format("{}Z {:<9}{}{}", time.substr(0, time.find('.')), label, step, line)) + '\n';
  }
  return text;
}

std::string describe_summary(const Json& summary) {
  std::string text;
  const auto add = [&](std::string_view label, const std::string& line) {
    if (!line.empty()) text += fmt::format("{:<11}{}\n", label, printable(line));
  };
  for (const char* name : {"run", "status", "exit_code", "started", "workspace", "refusals", "usage"})
    add(name, text_of(summary.value(name, Json())));
  for (const Json& command : summary.at("commands")) {
    if (command.contains("step")) {
      add("step " + text_of(command.at("step")), describe_step(command));
    } else {
      add("command", as_typed(command.at("command")));
    }
  }
  for (const Json& file : summary.at("changed_files")) add("changed", text_of(file));
  return text;
}

}  // namespace licol::journal
