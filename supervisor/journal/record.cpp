#include "supervisor/journal/record.h"

#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "sandbox/os/text.h"
#include "supervisor/git/user_settings.h"
#include "supervisor/host/messages.h"
#include "supervisor/journal/copies.h"
#include "supervisor/journal/file_list.h"
#include "supervisor/journal/moves.h"
#include "supervisor/journal/run_later.h"
#include "supervisor/protocol/json.h"
#include "supervisor/undo/changes.h"

namespace licol::journal {
namespace {

constexpr std::size_t kFilesPerRecord = 500;
constexpr std::size_t kFilesNamed = 3;
constexpr std::size_t kMostFilesJudged = 50'000;
constexpr std::size_t kLongestNamed = 60;

std::string describe_unreachable(const std::string& target, const std::string& reason) {
  return fmt::format("{} is allowed, but cannot be reached ({})", target, reason);
}

std::string name_some(const std::vector<std::string>& paths) {
  std::string text;
  for (std::size_t index = 0; index < std::min(paths.size(), kFilesNamed); ++index) {
    text += (index == 0 ? "" : ", ") + end_of_path(paths[index]);
  }
  return paths.size() > kFilesNamed ? text + ", ..." : text;
}

// Such as "2 files (a.c, b.c), build/ (30 files) and .git".
std::string describe_files(const FileList& files) {
  std::vector<std::string> sources;
  for (const ListedFile& file : files.sources) sources.push_back(file.path);
  std::vector<std::string> pieces;
  if (!sources.empty())
    pieces.push_back(fmt::format("{} ({})", count_of(sources.size(), "file"), name_some(sources)));
  std::size_t named = 0;
  bool has_git = false;
  for (const auto& [folder, folded] : files.folded) {
    has_git = has_git || is_gits_own(folder);
    if (!is_gits_own(folder) && ++named <= kFilesNamed)
      pieces.push_back(folded.count == 1 ? end_of_path(folded.first.path)
                                         : describe_folded(end_of_path(folder), folded.count));
  }
  if (named > kFilesNamed) pieces.push_back(count_of(named - kFilesNamed, "more folder"));
  if (has_git) pieces.emplace_back(".git");
  std::string text;
  for (const std::string& piece : pieces)
    text += (text.empty() ? "" : &piece == &pieces.back() ? " and " : ", ") + piece;
  return text;
}

}  // namespace

std::string end_of_path(const std::string& path) {
  return path.size() <= kLongestNamed ? path : "..." + path.substr(path.size() - kLongestNamed);
}

Record::Record(const Account& account, Run run, Writer writer, const Opening& opening, Redactor redactor)
    : account_(account),
      run_(std::move(run)),
      workspace_(opening.workspace),
      keeps_contents_(opening.keeps_contents),
      is_undo_(!opening.undoes.empty()),
      redactor_(std::move(redactor)),
      ledger_({workspace_, run_.folder, keeps_contents_, opening.caps,
               [this] {
                 return git::read_ignore_list(git::read_user_settings(
                     account_.home, parent_of(account_.config_folder), join(workspace_, ".git")));
               }},
              [this](std::uint64_t step, const auto& changes) { take_part(step, changes); }),
      writer_(std::move(writer)) {}

Result<std::unique_ptr<Record>> Record::open(const Account& account, const Opening& opening,
                                             Redactor redactor) {
  Run run = TRY(create_run(account, opening.workspace));
  Writer writer = TRY(Writer::create(run.journal_path()));
  // As it is, since JSON cannot hold every path and redaction may spoil one.
  TRY(sys(symlink(opening.workspace.c_str(), run.workspace_link().c_str()), "make {}", run.workspace_link()));
  auto record =
      std::make_unique<Record>(account, std::move(run), std::move(writer), opening, std::move(redactor));
  utsname machine{};
  uname(&machine);
  Json start{{"version", kVersion},
             {"licol", LICOL_VERSION},
             {"run", record->run_.id},
             {"user", valid_utf8(account.name)},
             {"host", valid_utf8(machine.nodename)},
             {"workspace", record->clean(opening.workspace)},
             {"policy_hash", opening.policy_hash},
             {"without", opening.waived}};
  if (!opening.undoes.empty()) start["undoes"] = opening.undoes;
  if (opening.undone_steps != undo::StepRange{}) {
    const auto [first, last] = opening.undone_steps;
    start[first == last ? "undoes_step" : "undoes_since"] = first;
  }
  if (!opening.harness.empty()) start["harness"] = opening.harness;
  if (!opening.arguments.empty()) start["arguments"] = record->clean(opening.arguments);
  TRY(record->writer_.append("start", start));
  note_identity(account, record->run_, opening.workspace);
  if (opening.command.empty()) return record;
  TRY(record->writer_.append(
      "command", {{"command", record->clean(opening.command)}, {"folder", record->clean(opening.folder)}}));
  return record;
}

std::string Record::clean(std::string_view text) const {
  return valid_utf8(redactor_.redact(text));
}

Json Record::clean(const std::vector<std::string>& words) const {
  std::vector<std::string> cleaned = redactor_.redact(words);
  for (std::string& word : cleaned) word = valid_utf8(word);
  return cleaned;
}

std::uint64_t Record::begin_step(const StepStart& start) {
  Json fields{{"step", 0}, {"kind", start.kind}};
  if (!start.command.empty())
    fields.update({{"command", clean(start.command)}, {"folder", clean(start.folder)}});
  if (!start.line.empty()) fields["line"] = clean(start.line);
  if (!start.call.empty()) fields["call"] = clean(start.call);
  const std::scoped_lock lock(mutex_);
  fields["step"] = ++steps_;
  append("step", fields);
  return steps_;
}

void Record::end_step(std::uint64_t step, const std::optional<Ending>& ending) {
  ledger_.seal_step(step);
  if (!ending) return;
  Json fields{{"step", step}};
  fields.update(fields_of(*ending));
  if (!ending->artifact.empty()) fields["artifact"] = ending->artifact;
  const std::scoped_lock lock(mutex_);
  append("step_end", fields);
}

void Record::take_part(std::uint64_t step, const Result<std::vector<undo::PathChange>>& changes) {
  if (!changes)
    return warn(fmt::format("the changes of step {} are not all kept: {}", step, changes.error().message));
  const std::scoped_lock lock(mutex_);
  Json files = Json::array();
  const auto flush = [&] {
    Json fields{{"files", std::exchange(files, Json::array())}};
    if (step != 0) fields["step"] = step;
    append("changes", fields);
  };
  // Someone else may have changed a path between two of the step's changes to it.
  std::set<std::string_view> listed;
  for (const auto& [path, before, after] : *changes) {
    const undo::Change change{before, after};
    if (undo::kind_of(change).empty() || !listed.insert(path).second) continue;
    Json file{{"path", clean(path)}, {"change", undo::kind_of(change)}};
    if (before.ignored_length > 0) file["ignored"] = clean(path.substr(0, before.ignored_length));
    if (!undo::is_undoable(change)) file["undoable"] = false;
    files.push_back(std::move(file));
    if (files.size() == kFilesPerRecord) flush();
  }
  if (!files.empty()) flush();
}

Json Record::fields_of(const Ending& ending) const {
  Json notes = Json::array();
  for (const std::string& note : ending.notes) notes.push_back(clean(note));
  Json fields{{"status", ending.status},
              {"exit_code", ending.exit_code},
              {"duration_ms", ending.duration_ms},
              {"usage",
               {{"cpu_ms", ending.processor_ms},
                {"peak_memory", ending.peak_memory},
                {"peak_processes", ending.peak_processes}}},
              {"notes", notes}};
  if (ending.output) fields["output"] = clean(*ending.output);
  return fields;
}

// An undo says itself what it has changed.
std::vector<std::string> Record::describe_changes(undo::Ledger::Totals& totals,
                                                  const StandInUrls& stand_in_urls) {
  if (!totals.has_changes || is_undo_) return {};
  const undo::Source source{workspace_, run_.folder, undo::Expected{}, true};
  const auto changes = undo::load_changes(source);
  if (!changes) {
    std::string line =
        fmt::format("the changes are not listed: {}; `licol undo` tries again", changes.error().message);
    warn(line);
    return {std::move(line)};
  }
  if (changes->empty()) return {};
  FileList files;
  std::vector<std::string> lost;
  for (const auto& [path, change] : *changes) {
    if (!undo::is_undoable(change)) lost.push_back(path);
    if (!undo::kind_of(change).empty())
      files.add({path}, std::string_view(path).substr(0, change.before.ignored_length));
  }
  const std::string what = describe_files(files);
  std::vector<std::string> lines{fmt::format(
      "run {} changed {}; {}", run_.id, what.empty() ? count_of(changes->size(), "folder") : what,
      keeps_contents_ ? fmt::format("see `licol {}` and `licol undo`", files.sources.empty() ? "log" : "diff")
                      : "undo is off")};
  std::vector<std::string> run_later;
  for (std::size_t index = 0; index < std::min(files.sources.size(), kMostFilesJudged); ++index) {
    const std::string& path = files.sources[index].path;
    if (changes->at(path).after.status.exists() && kind_run_later(path)) run_later.push_back(path);
  }
  if (!run_later.empty())
    lines.push_back(fmt::format("read before you build, install or push, as that runs {}: {}",
                                run_later.size() == 1 ? "it" : "them", name_some(run_later)));
  for (std::string& line : mend_leftovers(source, *changes, stand_in_urls, ledger_)) {
    warn(line);
    lines.push_back(std::move(line));
    totals = ledger_.finish();
  }
  if (keeps_contents_ && !lost.empty()) {
    lines.push_back(fmt::format("not undoable, as git ignores them and they are past a size cap: {} ({})",
                                count_of(lost.size(), "file"), name_some(lost)));
  }
  if (keeps_contents_ && totals.has_unwatched_files) {
    lines.emplace_back(
        "licol could not watch who wrote some files, so undoing those takes --force; raise the "
        "sysctls fs.inotify.max_user_instances and max_user_watches");
    warn(lines.back());
  }
  return lines;
}

void Record::append(std::string_view type, const Json& fields) {
  if (const auto written = writer_.append(type, fields); !written) failure_ = written.error().message;
}

void Record::unreachable(const std::string& target, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (unreachable_.size() < kMostRefusals && unreachable_.emplace(target, reason).second)
    append("warning", {{"message", clean(describe_unreachable(target, reason))}});
}

void Record::count_traffic(const std::string& target, const Traffic& more) {
  const std::scoped_lock lock(mutex_);
  Traffic& traffic = traffic_[traffic_.size() < kMostRefusals || traffic_.contains(target) ? target : "*"];
  traffic = {traffic.connections + more.connections, traffic.sent + more.sent,
             traffic.received + more.received};
}

void Record::append_traffic() {
  for (const auto& [target, traffic] : traffic_) {
    append("traffic", {{"target", clean(target)},
                       {"connections", traffic.connections},
                       {"sent", traffic.sent},
                       {"received", traffic.received}});
  }
}

void Record::masked(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (++masks_ <= kMostRefusals) append("mask", {{"target", clean(path)}});
}

void Record::could_not_save(const Error& cause) {
  const std::scoped_lock lock(mutex_);
  if (unsaved_changes_++ == 0) first_unsaved_ = cause;
}

void Record::note(std::string_view type, const Json& fields) {
  Json cleaned = fields;
  protocol::for_each_text(cleaned, [&](std::string& text) { text = clean(text); });
  const std::scoped_lock lock(mutex_);
  append(type, cleaned);
}

std::uint64_t Record::steps() {
  const std::scoped_lock lock(mutex_);
  return steps_;
}

void Record::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  append("warning", {{"message", clean(message)}});
}

std::vector<std::string> Record::finish(const Ending& ending, const StandInUrls& stand_in_urls) {
  const auto duration =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began_);
  undo::Ledger::Totals totals = ledger_.finish();
  std::vector<std::string> lines = describe_changes(totals, stand_in_urls);
  std::unique_lock lock(mutex_);
  if (unsaved_changes_ > 0) {
    lines.push_back(
        fmt::format("refused {}, as undo {}: {}", count_of(unsaved_changes_, "change"),
                    first_unsaved_.code == EACCES ? "could not read what was there" : "had no room",
                    first_unsaved_.message));
    append("warning", {{"message", clean(lines.back())}});
  }
  append_traffic();
  append_folded();
  Json end = fields_of(ending);
  end["duration_ms"] = duration.count();
  end["undo_parts"] = totals.parts;
  append("end", end);
  lock.unlock();
  ledger_.close();
  if (totals.has_changes) drop_old_ignored_copies(account_, run_, workspace_);
  lock.lock();
  writer_.close();
  if (!refusals_.empty() && !ending.explains_refusal) lines.push_back(describe_refusals());
  if (!unreachable_.empty())
    lines.push_back(describe_unreachable(unreachable_.begin()->first, unreachable_.begin()->second));
  if (!failure_.empty()) lines.push_back("the journal is incomplete: " + failure_);
  for (std::string& line : lines) line = redactor_.redact(line);
  return lines;
}

}  // namespace licol::journal
