#include "supervisor/journal/log/journal.h"

#include "sandbox/os/text.h"
#include "supervisor/encoding/json.h"
#include "supervisor/encoding/printable.h"

namespace licol::journal {

std::string end_of_path(const std::string& path) {
  constexpr std::size_t kLongestNamed = 60;
  return path.size() <= kLongestNamed ? path : "..." + path.substr(path.size() - kLongestNamed);
}

std::string Journal::clean(std::string_view text) const {
  return valid_utf8(redactor_.redact(text));
}

Json Journal::clean(const std::vector<std::string>& words) const {
  std::vector<std::string> cleaned = redactor_.redact(words);
  for (std::string& word : cleaned) word = valid_utf8(word);
  return cleaned;
}

std::uint64_t Journal::begin_step(const StepStart& start) {
  Json fields{{"step", 0}, {"kind", name_of(start.kind)}};
  if (!start.command.empty())
    fields.update({{"command", clean(start.command)}, {"folder", clean(start.folder)}});
  if (!start.line.empty()) fields["line"] = clean(start.line);
  if (!start.call.empty()) fields["call"] = clean(start.call);
  const std::scoped_lock lock(mutex_);
  fields["step"] = ++steps_;
  append("step", fields);
  return steps_;
}

void Journal::end_step(std::uint64_t step, const Ending& ending) {
  Json fields{{"step", step}};
  fields.update(fields_of(ending));
  if (!ending.artifact.empty()) fields["artifact"] = ending.artifact;
  append("step_end", fields);
}

Json Journal::fields_of(const Ending& ending) const {
  Json notes = Json::array();
  for (const std::string& note : ending.notes) notes.push_back(clean(note));
  Json fields{{"status", name_of(ending.status)},
              {"exit_code", ending.exit_code},
              {"duration_ms", ending.duration_ms},
              {"usage",
               {{"cpu_ms", ending.cpu_ms},
                {"peak_memory", ending.peak_memory},
                {"peak_processes", ending.peak_processes}}},
              {"notes", notes}};
  if (ending.output) fields["output"] = clean(*ending.output);
  return fields;
}

void Journal::append(std::string_view type, const Json& fields) {
  const std::scoped_lock lock(mutex_);
  auto line = writer_.append(type, fields);
  if (!line) failure_ = line.error();
  if (!audit_) return;
  const auto sent = line.and_then(
      [&](std::string& text) { return audit_->send(type, writer_.records(), std::move(text)); });
  if (!sent && on_gap_) on_gap_({"audit is required, but " + sent.error().message});
}

void Journal::audit_to(audit::AuditLink link, OnFailure on_gap) {
  const std::scoped_lock lock(mutex_);
  audit_ = std::move(link);
  on_gap_ = std::move(on_gap);
}

Result<> Journal::finish_audit() {
  const std::scoped_lock lock(mutex_);
  const auto flushed = audit_ ? audit_->flush() : Result<>{};
  if (flushed) return {};
  return fail("the audit lacks {} of this run, since {}", count_of(audit_->unsent(), "record"),
              flushed.error().message);
}

void Journal::note(std::string_view type, const Json& fields) {
  Json cleaned = fields;
  protocol::for_each_text(cleaned, [&](std::string& text) { text = clean(text); });
  append(type, cleaned);
}

void Journal::warn(const std::string& message) {
  append("warning", {{"message", clean(message)}});
}

void Journal::masked(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (++masks_ <= kMostRefusals) append("mask", {{"target", clean(path)}});
}

std::uint64_t Journal::steps() {
  const std::scoped_lock lock(mutex_);
  return steps_;
}

std::int64_t Journal::elapsed_ms() const {
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began_)
      .count();
}

void Journal::end_run(const Ending& ending, std::int64_t duration_ms, std::uint64_t undo_parts) {
  Json end = fields_of(ending);
  end["duration_ms"] = duration_ms;
  end["undo_parts"] = undo_parts;
  append("end", end);
}

void Journal::close() {
  const std::scoped_lock lock(mutex_);
  writer_.close();
}

std::optional<Error> Journal::failure() {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace licol::journal
