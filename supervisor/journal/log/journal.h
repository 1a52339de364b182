// The journal of a run that goes on. Nothing reaches it but through the redactor.
#pragma once

#include <chrono>
#include <mutex>

#include "sandbox/os/thread.h"
#include "supervisor/audit/link/audit_link.h"
#include "supervisor/journal/log/ending.h"
#include "supervisor/journal/log/hash_chain.h"
#include "supervisor/journal/log/redactor.h"
#include "supervisor/journal/log/runs.h"
#include "supervisor/journal/log/step.h"

namespace licol::journal {

// Past this many different ones, refusals, masks and hosts are only counted. Each step has its own refusals.
constexpr std::size_t kMostRefusals = 200;

// As much of it as a message has room for.
[[nodiscard]] std::string end_of_path(const std::string& path);

// For many threads.
class Journal {
 public:
  Journal(StoredRun run, std::string workspace, ChainWriter writer, Redactor redactor)
      : run_(std::move(run)),
        workspace_(std::move(workspace)),
        redactor_(std::move(redactor)),
        writer_(std::move(writer)) {}

  [[nodiscard]] const StoredRun& run() const { return run_; }
  [[nodiscard]] const std::string& workspace() const { return workspace_; }
  [[nodiscard]] const Redactor& redactor() const { return redactor_; }

  // Before the first record. Each then also goes to the service, and `on_gap` hears of any that cannot.
  void audit_to(audit::AuditLink link, OnFailure on_gap);
  // Tries the records that wait once more. The error says how many are left, and why.
  Result<> finish_audit();

  // Without secrets, and valid UTF-8.
  [[nodiscard]] std::string clean(std::string_view text) const;
  [[nodiscard]] Json clean(const std::vector<std::string>& words) const;

  // The texts in `fields` must be clean. After a failure the run goes on, and `failure` tells of it.
  void append(std::string_view type, const Json& fields);
  // As `append`, but it cleans every text itself.
  void note(std::string_view type, const Json& fields);
  void warn(const std::string& message);
  void masked(const std::string& path);

  // Returns its number.
  [[nodiscard]] std::uint64_t begin_step(const StepStart& start);
  void end_step(std::uint64_t step, const Ending& ending);
  [[nodiscard]] std::uint64_t steps();

  [[nodiscard]] std::int64_t elapsed_ms() const;
  void end_run(const Ending& ending, std::int64_t duration_ms, std::uint64_t undo_parts);
  // From now on, other processes take the run for over.
  void close();

  // Why the journal has gaps.
  [[nodiscard]] std::optional<Error> failure();

 private:
  [[nodiscard]] Json fields_of(const Ending& ending) const;

  StoredRun run_;
  std::string workspace_;
  Redactor redactor_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();

  std::recursive_mutex mutex_;  // For all below. Under it, only `on_gap_` takes a lock.
  ChainWriter writer_;
  std::optional<audit::AuditLink> audit_;
  OnFailure on_gap_;
  std::optional<Error> failure_;
  std::uint64_t steps_ = 0;
  std::size_t masks_ = 0;
};

}  // namespace licol::journal
