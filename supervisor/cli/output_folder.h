// `--output DIR`: what a job keeps of a run.
#pragma once

#include "sandbox/os/copy.h"
#include "supervisor/cli/options.h"
#include "supervisor/journal/history/history.h"
#include "supervisor/journal/record/run_record.h"

namespace licol {

class OutputFolder {
 public:
  // Makes it, and removes an earlier run's files.
  static Result<OutputFolder> open(const std::string& typed, const policy::Context& context,
                                   const UserSession& session);

  // Keeps the folder and the way to it from every jail.
  void protect_in(policy::Policy& policy) const;

  // `run` is null if licol refused before it had a journal. A failure goes into `ending`.
  void deliver(const journal::StoredRun* run, journal::Ending& ending) const;

 private:
  OutputFolder(Fd folder, std::array<std::string, 2> paths, std::string workspace, const UserSession& session)
      : folder_(std::move(folder)),
        paths_(std::move(paths)),
        workspace_(std::move(workspace)),
        session_(&session) {}

  Result<journal::StoredRun> journal_refusal(const journal::Ending& ending) const;
  Result<> save(const char* name, const auto& contents) const {
    return replace_file(folder_.get(), name, 0600, contents);
  }
  Result<> save_patch(const journal::History& history) const;
  Result<> save_all(const journal::StoredRun& run) const;
  Result<> amend_summary(const journal::Ending& ending) const;

  Fd folder_;
  std::array<std::string, 2> paths_;  // As typed, and free of links.
  std::string workspace_;
  const UserSession* session_;
};

}  // namespace licol
