// `--output DIR`: what a job keeps of a run.
#pragma once

#include "sandbox/os/copy.h"
#include "supervisor/attest/link/key_holder.h"
#include "supervisor/attest/link/statement.h"
#include "supervisor/cli/options.h"
#include "supervisor/cli_common/project.h"
#include "supervisor/journal/history/history.h"
#include "supervisor/journal/record/run_record.h"

namespace licol {

constexpr const char* kJournalFile = "journal.jsonl";
constexpr const char* kSummaryFile = "summary.json";
constexpr const char* kPatchFile = "patch.diff";
constexpr const char* kReportFile = "report.html";
constexpr std::array kOutputFiles{kJournalFile, kSummaryFile, kPatchFile, kReportFile};

class OutputFolder {
 public:
  // Makes it, and removes an earlier run's files.
  static Result<OutputFolder> open(const std::string& typed, const policy::Context& context,
                                   const UserSession& session);

  // For `--sign`. Returns the path of the key's file, which no jail may see, unless it is a pipe.
  Result<std::optional<std::string>> sign_with(const std::string& typed_key, const policy::Context& context);

  [[nodiscard]] const std::string& path() const { return paths_.back(); }

  // Keeps the folder and the way to it from every jail.
  void protect_in(policy::Policy& policy) const;

  // `run` is null if licol refused before it had a journal. A failure goes into `ending`.
  void deliver(const journal::StoredRun* run, journal::Ending& ending);

 private:
  OutputFolder(Fd folder, std::array<std::string, 2> paths, std::string workspace, const UserSession& session)
      : folder_(std::move(folder)),
        paths_(std::move(paths)),
        workspace_(std::move(workspace)),
        session_(&session),
        audit_(audit_if_possible(), session.account) {}

  Result<journal::StoredRun> journal_refusal(const journal::Ending& ending) const;
  Result<> save(const char* name, const std::function<Result<>(const Fd&)>& fill);
  Result<> save(const char* name, std::string_view text);
  Result<> save_patch(const journal::History& history);
  Result<> save_all(const journal::StoredRun& run);
  Result<> amend_summary(const journal::Ending& ending);

  Fd folder_;
  std::array<std::string, 2> paths_;  // As typed, and free of links.
  std::string workspace_;
  const UserSession* session_;
  journal::AuditSettings audit_;  // These two are for a refusal's journal.
  journal::Redactor redactor_;
  std::unique_ptr<attest::KeyHolder> signer_;
  std::string first_commit_;
  attest::Digests digests_;  // Of what was saved, if there is a signer.
};

}  // namespace licol
