#include "supervisor/cli/output_folder.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/resolve.h"
#include "supervisor/journal/history/summary.h"
#include "supervisor/patch/patch.h"
#include "supervisor/report/page.h"

namespace licol {
namespace {

Result<Fd> make_without_links(const std::string& path) {
  Fd folder = TRY(open_at(AT_FDCWD, "/", O_PATH));
  for (const std::string_view part : split(path, "/")) {
    const std::string name(part);
    const int failure = mkdirat(folder.get(), name.c_str(), ACCESSPERMS) == 0 ? 0 : errno;
    auto next = open_at(folder.get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (!next) return fail_with(failure == EEXIST ? next.error().code : failure, "make the folder {}", path);
    folder = std::move(*next);
  }
  TRY(sys(faccessat(folder.get(), ".", W_OK, 0), "write to {}", path));
  return folder;
}

}  // namespace

Result<OutputFolder> OutputFolder::open(const std::string& typed, const policy::Context& context,
                                        const UserSession& session) {
  if (typed.empty()) return fail("--output is empty; name a folder");
  const std::string absolute = typed.starts_with('/') ? typed : join(context.current_folder, typed);
  // A jail could put a link in place of the folder that it steps out of.
  const auto parts = split(typed, "/");
  const auto first_name = std::ranges::find_if(parts, [](auto part) { return part != ".." && part != "."; });
  if (std::find(first_name, parts.end(), "..") != parts.end())
    return fail("--output {}: write the path without a `..` after a name", typed);
  const Resolved place = resolve_as_far_as_possible(absolute);
  for (const Link& link : place.links) {
    if (is_within(link.path, context.workspace))
      return fail("--output {}: the workspace has a link at {}, which could lead anywhere", typed, link.path);
  }
  if (is_within(context.workspace, place.path))
    return fail("--output {}: no jail can write there, and it holds the workspace; name a folder of its own",
                typed);
  Fd folder = TRY(make_without_links(place.path));
  Result<> emptied;
  for (const char* name : {attest::kAttestationFile, kJournalFile, kSummaryFile, kPatchFile, kReportFile}) {
    if (unlinkat(folder.get(), name, 0) != 0 && errno != ENOENT)
      emptied = fail_with(errno, "remove {}", join(place.path, name));
  }
  TRY(emptied);
  OutputFolder output(std::move(folder), {absolute, place.path}, context.workspace, session);
  for (const auto& [name, value] : session.variables) output.redactor_.learn(name, value);
  return output;
}

Result<std::optional<std::string>> OutputFolder::sign_with(const std::string& typed_key,
                                                           const policy::Context& context) {
  if (typed_key.empty()) return fail("--sign is empty; name a key's file");
  const std::string path = typed_key.starts_with('/') ? typed_key : join(context.current_folder, typed_key);
  struct stat status {};
  TRY(sys(stat(path.c_str(), &status), "find the key {}", typed_key));
  const bool is_file = S_ISREG(status.st_mode) && status.st_nlink > 0;
  const Resolved place = resolve_as_far_as_possible(path);
  const auto is_in_workspace = [&](const Link& link) { return is_within(link.path, context.workspace); };
  // git's objects may have a copy, which no mask would cover.
  if (is_within(place.path, context.workspace) || std::ranges::any_of(place.links, is_in_workspace))
    return fail("--sign {}: the key is in the workspace, where a jail could reach it; keep it elsewhere",
                typed_key);
  if (is_file && status.st_nlink > 1)
    return fail("--sign {}: the key has other hard links, by which a jail could reach it; use a copy",
                typed_key);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const auto shared = status_of(stream);
    if (S_ISREG(status.st_mode) && shared && same_file(*shared, status))
      return fail("--sign {}: the jail would get the key as a standard stream; name its file, or use a pipe",
                  typed_key);
  }
  signer_ = TRY(attest::KeyHolder::start(attest::Job::sign, path));
  first_commit_ = attest::checked_out_commit(context.workspace);
  return is_file ? std::optional(place.path) : std::nullopt;
}

// The digest is of the file while it has no name, so nobody has had a chance to change it.
Result<> OutputFolder::save(const char* name, const std::function<Result<>(const Fd&)>& fill) {
  return replace_file(folder_.get(), name, 0600, [&](const Fd& file) -> Result<> {
    TRY(fill(file));
    if (!signer_) return {};
    const Fd written = TRY(open_at(AT_FDCWD, proc_path(file.get()), O_RDONLY));
    std::string digest = TRY(sha256_of_file(written.get()));
    digests_[name] = std::move(digest);
    return {};
  });
}

Result<> OutputFolder::save(const char* name, std::string_view text) {
  return save(name, [&](const Fd& file) { return write_all(file.get(), text); });
}

void OutputFolder::protect_in(policy::Policy& policy) const {
  policy.sources.insert(policy.sources.end(), paths_.begin(), paths_.end());
}

Result<journal::StoredRun> OutputFolder::journal_refusal(const journal::Ending& ending) const {
  const auto record =
      TRY(journal::RunRecord::open(session_->account, {.workspace = workspace_, .audit = audit_}, redactor_,
                                   [](const Error& /*error*/) {}));
  std::ignore = record->finish(ending);
  return record->journal.run();
}

Result<> OutputFolder::save_patch(const journal::History& history) {
  const undo::Changes changes = TRY(undo::load_changes(history.source()));
  bool is_whole = true;
  const auto fill = [&](const Fd& file) -> Result<> {
    if (changes.empty()) return {};
    const undo::Workspace workspace = TRY(undo::Workspace::open(workspace_));
    patch::PatchMaker maker(session_->account, history.run, workspace, &session_->git);
    const patch::Omissions omissions =
        TRY(maker.write(changes, [&](const std::string& /*path*/, const std::string& patch) {
          return write_all(file.get(), patch);
        }));
    for (const std::string& note : omissions.notes) say("{}: {}", kPatchFile, note);
    is_whole = !omissions.has_failures;
    return {};
  };
  TRY(save(kPatchFile, fill));
  if (!is_whole) return fail("{} lacks some of the changes", kPatchFile);
  return {};
}

Result<> OutputFolder::save_all(const journal::StoredRun& run) {
  const journal::History history = TRY(read_history(run));
  const Fd original = TRY(open_at(AT_FDCWD, run.journal_path(), O_RDONLY));
  // The quickest first, as a runner soon follows SIGTERM with SIGKILL. Each is tried.
  const std::array saved{save(kJournalFile, [&](const Fd& copy) { return copy_contents(original, copy); }),
                         summarize(history).and_then([&](const journal::Json& summary) {
                           return save(kSummaryFile, journal::to_line(summary) + '\n');
                         }),
                         save_patch(history),
                         save(kReportFile, report::page_for(history, session_->account))};
  for (const Result<>& file : saved) TRY(file);
  if (!signer_) return {};
  const auto envelope = signer_->work_on(attest::write_statement(digests_, history, first_commit_));
  if (!envelope) return fail("cannot sign {}: {}", attest::kAttestationFile, envelope.error().message);
  return save(attest::kAttestationFile, *envelope);
}

// A later job reads this, and must not take a part of the patch for the whole.
Result<> OutputFolder::amend_summary(const journal::Ending& ending) {
  auto summary = journal::Json::parse(TRY(read_file(folder_.get(), kSummaryFile, SIZE_MAX)), nullptr, false);
  if (!summary.is_object()) return fail("{} is damaged", kSummaryFile);
  summary.update({{"status", name_of(RunStatus::crashed)}, {"exit_code", ending.exit_code}});
  summary["notes"].push_back(ending.notes.back());
  return save(kSummaryFile, journal::to_line(summary) + '\n');
}

void OutputFolder::deliver(const journal::StoredRun* run, journal::Ending& ending) {
  const auto saved =
      (run != nullptr ? *run : journal_refusal(ending)).and_then([&](const journal::StoredRun& over) {
        return save_all(over);
      });
  if (saved) return;
  ending.notes.push_back(fmt::format("{} is incomplete: {}", paths_.back(), saved.error().message));
  if (ending.exit_code != 0) return;
  ending.exit_code = kExitRefused;
  std::ignore = amend_summary(ending);
}

}  // namespace licol
