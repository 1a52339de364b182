#include "supervisor/report/page.h"

#include "policy/syntax/units.h"
#include "sandbox/os/text.h"
#include "supervisor/journal/history/summary.h"
#include "supervisor/report/parts.h"
#include "supervisor/report/style.h"

namespace licol::report {
namespace {

using journal::History;

constexpr std::size_t kMostRefusalsAtTop = 20;
constexpr std::size_t kMostStepGroups = 2000;
constexpr std::size_t kLongestTitleOfPage = 160;

Html section(std::string_view id, std::string_view heading, const Html& body) {
  return body.empty() ? body : Html::of("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, heading, body);
}

Html as_list(const Html& items) {
  return items.empty() ? items : Html::of("<ul>{}</ul>", items);
}

Html show_figures(const History& history, const Json& summary) {
  Html figures;
  const auto add = [&](std::string_view name, const auto& value) {
    figures += Html::of("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  if (const Json usage = history.field("end", "usage"); usage.is_object()) {
    add("Exit code", journal::text_of(history.field("end", "exit_code")));
    add("Time", format_milliseconds(history.field("end", "duration_ms")));
    add("Peak memory", policy::format_size(usage.at("peak_memory")));
  }
  if (history.steps() > 0) add("Steps", history.steps());
  if (summary.is_object()) {
    add("Changed files", summary.at("changed_files").size());
    add("Refusals", journal::text_of(summary.at("refusals")));
  }
  if (summary.contains("usage")) {
    const Json& usage = summary.at("usage");
    add("Model", journal::text_of(history.field("agent", "model")));
    add("Tokens", count_tokens(usage));
    if (usage.contains("cost")) add("Cost", fmt::format("${:.2f}", usage.value("cost", 0.0)));
  }
  return Html::of("<dl>{}</dl>\n", figures);
}

Html show_cautions(const History& history) {
  Html items;
  if (!history.contents.fault.empty())
    items += Html::of(R"(<li class="bad">The journal is not sound, and the rest is left out: {})",
                      history.contents.fault);
  if (history.field("end", "status").is_null() && !history.is_running)
    items +=
        Html::of(R"(<li class="bad">The journal has no end: licol was killed, or the rest was removed.)");
  for (const Json& wall : history.field("start", "without"))
    items += Html::of(R"(<li class="warn">It ran without {}.)", journal::text_of(wall));
  for (const Json& note : history.field("end", "notes")) items += Html::of("<li>{}", journal::text_of(note));
  for (const Json& record : history.contents.records) {
    if (record.contains("message")) items += show_event(record);
  }
  return as_list(items);
}

// A harness's is known only if it was on the command line.
Html show_prompt(const History& history) {
  std::string prompt = journal::text_of(history.field("agent", "task"));
  if (prompt.empty()) prompt = journal::text_of(history.field("prompt", "text"));
  if (prompt.empty()) prompt = journal::as_typed(history.field("start", "arguments"));
  return prompt.empty() ? Html() : show_text(prompt);
}

// An agent's check may have run many times. The last one counts.
Html show_checks(const std::vector<StepRecords>& step_groups) {
  std::vector<const StepRecords*> checks;
  for (const StepRecords& step_records : step_groups) {
    if (step_records.kind() != name_of(StepKind::check)) continue;
    std::erase_if(checks,
                  [&](const StepRecords* earlier) { return earlier->title() == step_records.title(); });
    checks.push_back(&step_records);
  }
  Html items;
  for (const StepRecords* check : checks) {
    const std::string status =
        check->ending != nullptr ? check->ending->at("status") : name_of(RunStatus::unverified);
    items += Html::of(
        R"(<li><span class="{}">{}</span> <code>{}</code> <span class="dim">(step {})</span>{})",
        tone_of(status), status, check->title(), check->step,
        status == name_of(RunStatus::passed) || check->ending == nullptr ? Html()
                                                                         : show_output(*check->ending));
  }
  return as_list(items);
}

Html show_refusals(const History& history) {
  Html items;
  std::uint64_t count = 0;
  for (const Json& record : history.contents.records) {
    if (is_refusal(record) && ++count <= kMostRefusalsAtTop) items += show_event(record);
  }
  if (count > kMostRefusalsAtTop)
    items += Html::of(R"(<li class="dim">And {} more, in the timeline.)", count - kMostRefusalsAtTop);
  if (const Json unlisted = history.field("folded", "unlisted"); unlisted > 0)
    items += Html::of(R"(<li class="dim">And {} that were only counted.)", journal::text_of(unlisted));
  return as_list(items);
}

Html show_hosts(const History& history) {
  Html items;
  for (const Json& record : history.contents.records) {
    if (record.at("type") != "traffic") continue;
    items += Html::of(R"(<li><code>{}</code> <span class="dim">{}, {} sent, {} received</span>)",
                      journal::text_of(record.at("target")), count_of(record.at("connections"), "connection"),
                      policy::format_size(record.at("sent")), policy::format_size(record.at("received")));
  }
  return as_list(items);
}

Html show_timeline(const History& history, const std::vector<StepRecords>& step_groups, DiffReader& reader) {
  const std::int64_t began = journal::time_of(history.contents.records.front());
  const Span run{began, std::max<std::int64_t>(journal::time_of(history.contents.records.back()) - began, 1)};
  const bool has_steps = history.steps() > 0;
  Html rows;
  for (std::size_t index = 0; index < std::min(step_groups.size(), kMostStepGroups); ++index) {
    const StepRecords& step_records = step_groups[index];
    const bool has_own_diffs = has_steps && !step_records.files.empty();
    rows +=
        show_step_records(step_records, has_own_diffs ? reader.read_step(step_records.step) : Diffs{}, run);
  }
  if (step_groups.size() > kMostStepGroups)
    rows += Html::of(R"(<p class="warn">And {} more; `licol log` lists them.</p>)",
                     step_groups.size() - kMostStepGroups);
  return rows;
}

Html show_origin(const History& history) {
  const auto start = [&](const char* name) { return journal::text_of(history.field("start", name)); };
  return Html::of(
      R"(<footer class="dim">Run {} in <code>{}</code>, by {} on {} at {}, with licol {}.<br>The journal's last hash is <code>{}</code>.</footer>)",
      history.run.id, start("workspace"), start("user"), start("host"), start("time"), start("licol"),
      journal::text_of(history.contents.records.back().at("hash")));
}

}  // namespace

std::string page_for(const History& history, const Account& account) {
  const std::vector<StepRecords> step_groups = group_by_step(history);
  DiffReader reader(history, account);
  const Diffs diffs = reader.read_run();
  const std::string status = history.status();
  const Json harness = history.field("start", "harness");
  const std::string title = harness.is_string() ? "licol wrap " + journal::text_of(harness) : history.title();
  Html page = Html::of("<title>licol: {} {}</title>\n", status, history.run.id);
  page += Html::of("<h1><span id=\"verdict\" class=\"{}\">{}</span> {}{}</h1>\n", tone_of(status), status,
                   title.substr(0, kLongestTitleOfPage), title.size() > kLongestTitleOfPage ? "..." : "");
  page += show_figures(history, summarize(history, reader.changes()).value_or(Json()));
  page += show_cautions(history);
  page += section("prompt", "Prompt", show_prompt(history));
  page += section("checks", "Checks", show_checks(step_groups));
  page += section("runs-later", "Changed files that your machine may run later",
                  show_files(diffs, Group::runs_later));
  page += section("files", "Other changed files", show_files(diffs, Group::source));
  page += section("generated", "Ignored folders, packages and git's own files",
                  show_files(diffs, Group::generated));
  page += section("refusals", "Refusals", show_refusals(history));
  page += section("hosts", "Hosts", show_hosts(history));
  page += section("timeline", "Timeline", show_timeline(history, step_groups, reader));
  page += show_origin(history);
  return std::string(kPageHead) + page.str() + "\n</html>\n";
}

}  // namespace licol::report
