#include "supervisor/report/parts.h"

#include "policy/syntax/units.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/journal/log/redactor.h"

namespace licol::report {
namespace {

using journal::text_of;

constexpr std::size_t kMostLinesUnfolded = 40;
constexpr std::size_t kMostFilesUnfolded = 5;
constexpr std::size_t kLongestHeadline = 200;
constexpr std::size_t kLongestQuotation = 64 << 10;

// Colours only. Any other sequence shows as its bytes.
std::string without_colours(std::string_view text) {
  std::string plain;
  for (std::size_t start = 0; (start = text.find("\x1b[")) != std::string_view::npos;) {
    const std::size_t end = text.find_first_not_of("0123456789;", start + 2);
    const bool is_colour = end != std::string_view::npos && text[end] == 'm';
    plain += text.substr(0, is_colour ? start : start + 2);
    text.remove_prefix(is_colour ? end + 1 : start + 2);
  }
  return plain.append(text);
}

Html show_hunks(std::string_view hunks) {
  Html shown;
  while (!hunks.empty()) {
    const std::string_view whole = hunks.substr(0, hunks.find('\n'));
    hunks.remove_prefix(std::min(hunks.size(), whole.size() + 1));
    const Html line = Html::lines(whole.substr(0, whole.size() - (whole.ends_with('\r') ? 1 : 0)));
    shown += whole.starts_with('+')   ? Html::of("<ins>{}</ins>", line)
             : whole.starts_with('-') ? Html::of("<del>{}</del>", line)
             : whole.starts_with('@') ? Html::of("<i>{}</i>", line)
                                      : Html::of("{}\n", line);
  }
  return shown.empty() ? shown : Html::of("<pre>{}</pre>", shown);
}

Html show_file(const FileDiff& diff, bool may_unfold) {
  const ChangedFile& file = diff.file;
  const Html size = file.folded > 0 ? Html::of("{}", count_of(file.folded, "file"))
                    : diff.lines.empty()
                        ? Html()
                        : Html::of(R"(<span class="good">+{}</span> <span class="bad">-{}</span>)",
                                   diff.added, diff.removed);
  const bool is_open = may_unfold && !diff.lines.empty() && diff.added + diff.removed <= kMostLinesUnfolded;
  return Html::of(
      R"(<details class="file"{}><summary><code class="main">{}</code><span class="warn">{}</span>)"
      R"(<span class="dim">{}</span><span class="figure">{}</span></summary><div>{}<p class="dim">{}</p></div></details>)"
      "\n",
      is_open ? " open" : "", journal::Redactor().redact(file.path), file.runs_later, file.change, size,
      show_hunks(diff.lines), file.folded > 0 ? "`licol log --all` lists them." : diff.remark);
}

std::string describe_tokens(const Json& usage) {
  const std::uint64_t cached = usage.value("cache_read", 0UL) + usage.value("cache_write", 0UL);
  return fmt::format("{} tokens in, {} cached, {} out{}", usage.value("input", 0UL), cached,
                     usage.value("output", 0UL),
                     usage.contains("cost") ? fmt::format(", ${:.4f}", usage.value("cost", 0.0)) : "");
}

Html show_ending(const Json& ending) {
  const Json& usage = ending.at("usage");
  Html shown =
      Html::of(R"(<p class="dim">Exit code {}, CPU {}, peak memory {}</p>)", text_of(ending.at("exit_code")),
               format_milliseconds(usage.at("cpu_ms")), policy::format_size(usage.at("peak_memory")));
  if (ending.at("type") == "end") return shown;  // Its notes are at the top.
  for (const Json& note : ending.at("notes")) shown += Html::of(R"(<p class="warn">{}</p>)", text_of(note));
  return shown;
}

Html show_badges(const StepRecords& step_records) {
  Html badges;
  if (const auto refusals =
          std::ranges::count_if(step_records.events, [](const Json* event) { return is_refusal(*event); }))
    badges += Html::of(R"(<span class="bad">{} refused</span>)", refusals);
  if (!step_records.files.empty())
    badges += Html::of("<span>{}</span>", count_of(step_records.files.size(), "file"));
  if (step_records.usage != nullptr)
    badges +=
        Html::of(R"(<span class="dim">{}</span>)", count_of(count_tokens(*step_records.usage), "token"));
  if (step_records.ending != nullptr) {
    const std::string status = step_records.ending->at("status");
    const bool has_code = status == name_of(RunStatus::passed) || status == name_of(RunStatus::failed);
    badges += Html::of(R"(<span class="{}">{}</span>)", tone_of(status),
                       has_code ? "exit " + text_of(step_records.ending->at("exit_code")) : status);
  }
  return badges;
}

}  // namespace

const char* tone_of(const std::string& status) {
  return status == name_of(RunStatus::passed)                                                ? "good"
         : status == name_of(RunStatus::unverified) || status == name_of(RunStatus::running) ? "warn"
                                                                                             : "bad";
}

std::string format_milliseconds(const Json& milliseconds) {
  const std::int64_t count = milliseconds;
  if (count < 1000) return fmt::format("{}ms", count);
  if (count < 60'000) return fmt::format("{:.1f}s", static_cast<double>(count) / 1000);
  return policy::format_duration(std::chrono::seconds(count / 1000));
}

std::uint64_t count_tokens(const Json& usage) {
  std::uint64_t tokens = 0;
  for (const char* kind : {"input", "output", "cache_read", "cache_write"}) tokens += usage.value(kind, 0UL);
  return tokens;
}

bool is_refusal(const Json& record) {
  return record.value("verdict", "") == "deny";
}

Html show_files(const Diffs& diffs, std::optional<Group> group) {
  Html shown;
  std::size_t count = 0;
  for (const FileDiff& diff : diffs.files) {
    if (!group || group == diff.file.group())
      shown += show_file(diff, ++count <= kMostFilesUnfolded && group != Group::source);
  }
  if (group && group != Group::source) return shown;
  if (diffs.unlisted > 0)
    shown += Html::of(R"(<p class="warn">And {} more; `licol log` lists them.</p>)", diffs.unlisted);
  if (!diffs.failure.empty()) shown += Html::of(R"(<p class="warn">{}</p>)", diffs.failure);
  return shown;
}

Html show_text(const std::string& text) {
  const std::string rest = text.size() > kLongestQuotation ? "\n[the rest is in the journal]" : "";
  return Html::of("<pre>\n{}</pre>", Html::lines(text.substr(0, kLongestQuotation) + rest));
}

Html show_event(const Json& record) {
  const auto text = [&](const char* name) { return text_of(record.value(name, Json())); };
  const std::string step = record.contains("step") ? "step " + text("step") + ": " : "";
  if (record.contains("message")) return Html::of(R"(<li class="warn">{})", text("message"));
  if (record.contains("answer"))
    return Html::of("<li>answered {} to <code>{}</code>, by {}", text("answer"), text("target"), text("by"));
  const Json& rule = record.at("rule");
  const policy::Origin origin{rule.at("file"), rule.at("line")};
  const std::string verdict = text("verdict");
  return Html::of(R"(<li><span class="{}">{} {}</span> <code>{}</code> <span class="dim">({}{}{}{})</span>)",
                  verdict == "deny" ? "bad" : "",
                  verdict == "deny"  ? "refused"
                  : verdict == "ask" ? "asked about"
                                     : "allowed",
                  text("action"), text("target"), step, text("reason").empty() ? "" : text("reason") + ": ",
                  text_of(rule.at("text")), origin.file.empty() ? "" : ", " + describe(origin));
}

Html show_output(const Json& ending) {
  if (!ending.contains("output")) return Html::of(R"(<p class="dim">Its output was not kept.</p>)");
  const std::string output = text_of(ending.at("output"));
  return output.empty() ? Html() : show_text(plain_text(without_colours(output)));
}

Html show_step_records(const StepRecords& step_records, const Diffs& diffs, Span run) {
  const std::string title = step_records.title();
  const Json* ending = step_records.ending;
  Html body = show_text(title);
  if (ending != nullptr && (ending->contains("output") || step_records.kind() != name_of(StepKind::tool)))
    body += show_output(*ending);
  if (ending != nullptr) body += show_ending(*ending);
  if (step_records.usage != nullptr)
    body += Html::of(R"(<p class="dim">{}</p>)", describe_tokens(*step_records.usage));
  Html events;
  for (const Json* event : step_records.events) events += show_event(*event);
  if (!events.empty()) body += Html::of("<ul>{}</ul>", events);
  body += show_files(diffs);

  const auto percent = [&](std::int64_t time) {
    return std::clamp<std::int64_t>(100 * time / run.length, 0, 100);
  };
  const std::int64_t began = journal::time_of(*step_records.opening);
  const std::string headline = title.substr(0, std::min(title.find('\n'), kLongestHeadline));
  const std::string label =
      step_records.step != 0      ? fmt::format("{} {}", step_records.step, step_records.kind())
      : step_records.is_message() ? step_records.opening->value("by", step_records.kind())
                                  : "run";
  return Html::of(
      R"(<details class="step" id="record-{}"><summary><span class="kind dim">{}</span>{}{})"
      R"(<span class="figure dim">{}</span><span class="track"><b style="margin-left:{}%;width:{}%"></b></span></summary><div>{}</div></details>)"
      "\n",
      text_of(step_records.opening->at("seq")), label,
      step_records.is_message() ? Html::of(R"(<span class="main">{}</span>)", headline)
                                : Html::of(R"(<code class="main">{}</code>)", headline),
      show_badges(step_records), ending != nullptr ? format_milliseconds(ending->at("duration_ms")) : "",
      std::min<std::int64_t>(percent(began - run.began), 98),
      ending != nullptr ? percent(journal::time_of(*ending) - began) : 0, body);
}

}  // namespace licol::report
