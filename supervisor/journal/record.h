// All that is kept of one run while it goes on: its journal, and what undo needs.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "supervisor/journal/decision.h"
#include "supervisor/journal/journal.h"
#include "supervisor/journal/redactor.h"
#include "supervisor/journal/runs.h"
#include "supervisor/undo/recorder.h"

namespace licol::journal {

// Past this many different ones, refusals, masks and hosts are only counted.
constexpr std::size_t kMostRefusals = 200;

struct Opening {
  std::string workspace;
  std::vector<std::string> command;  // Empty for an undo.
  std::string folder;
  std::string undoes;  // The id of a run, for an undo.
  std::string policy_hash;
  std::vector<std::string> waived;
  bool keeps_contents = true;
};

struct Traffic {
  std::uint64_t connections = 0;
  std::uint64_t sent = 0;  // Bytes, by the jail.
  std::uint64_t received = 0;
};

struct Ending {
  std::string status;
  int exit_code = 0;
  std::vector<std::string> notes;  // What licol told the user about it.
  bool explains_refusal = false;   // Then the summary need not.
  std::int64_t processor_ms = 0;
  std::uint64_t peak_memory = 0;
  std::uint64_t peak_processes = 0;
};

// For many threads.
class Record {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Record>> open(const Account& account, const Opening& opening,
                                                            Redactor redactor);
  Record(Run run, Writer writer, const Opening& opening, Redactor redactor);

  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] undo::Recorder& recorder() { return recorder_; }

  void refused(const Decision& refusal);
  // These two are journaled once for each target.
  void allowed(const Decision& decision);
  void unreachable(const std::string& target, const std::string& reason);
  void asked(const std::string& id, const Decision& about);
  void answered(const std::string& id, const Decision& about, std::string_view answer, std::string_view by);
  void count_traffic(const std::string& target, const Traffic& more);
  void masked(const std::string& path);
  void warn(const std::string& message);

  // Each is without secrets, and safe to print.
  [[nodiscard]] std::string shown(const Decision& decision) const;  // Its target, in short.
  [[nodiscard]] std::string describe_refusal(const Decision& refusal) const;
  [[nodiscard]] std::string explanation_of(const Decision& refusal) const;  // A whole line, for the jail.

  [[nodiscard]] bool holds_secret(const Decision& decision) const;

  // Returns the lines that sum the run up: none if it changed nothing and was refused nothing.
  [[nodiscard]] std::vector<std::string> finish(const Ending& ending);

 private:
  struct Repeated {
    std::string target;
    std::string description;
    std::uint64_t count = 0;
  };

  [[nodiscard]] std::string clean(std::string_view text) const;
  void append(std::string_view type, const Json& fields);
  [[nodiscard]] std::string clean_target(const Decision& decision) const;
  [[nodiscard]] Json fields_of(const Decision& decision, std::string_view verdict) const;
  void append_traffic();
  void append_changes(const undo::Changes& changes);
  void append_folded();
  [[nodiscard]] std::string describe_refusals() const;

  Run run_;
  std::string workspace_;
  bool keeps_contents_;
  Redactor redactor_;
  undo::Recorder recorder_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();

  std::mutex mutex_;
  Writer writer_;
  std::string failure_;  // Why the journal has gaps.
  std::vector<Repeated> refusals_;
  std::map<std::string, std::size_t> refusal_of_target_;
  std::uint64_t unlisted_refusals_ = 0;
  std::size_t masks_ = 0;
  std::set<std::string> allowed_;
  std::map<std::string, std::string> unreachable_;
  std::map<std::string, Traffic> traffic_;
};

}  // namespace licol::journal
