// All that is kept of one run while it goes on: its journal, and what undo needs.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "supervisor/journal/decision.h"
#include "supervisor/journal/journal.h"
#include "supervisor/journal/leftovers.h"
#include "supervisor/journal/redactor.h"
#include "supervisor/journal/runs.h"
#include "supervisor/undo/ledger.h"

namespace licol::journal {

// Past this many different ones, refusals, masks and hosts are only counted. Each step has its own refusals.
constexpr std::size_t kMostRefusals = 200;
constexpr std::size_t kMostRefusalsOfRun = 20 * kMostRefusals;

struct Opening {
  std::string workspace;
  std::vector<std::string> command;  // Empty for an undo.
  std::string folder;
  std::string undoes;  // The id of a run, for an undo.
  undo::StepRange undone_steps;
  std::string harness;                 // The profile, for `licol wrap`.
  std::vector<std::string> arguments;  // What the user gave that harness, such as a prompt.
  std::string policy_hash;
  std::vector<std::string> waived;
  bool keeps_contents = true;
  undo::Caps caps;
};

struct StepStart {
  // "command", "edits" by the harness itself, its own "chore", "check", a file "tool", or "undo".
  std::string kind;
  std::vector<std::string> command;
  std::string line;  // What was typed, if the command only wraps that.
  std::string folder;
  std::string call;  // The model's id for it.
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
  std::int64_t duration_ms = 0;       // Of a step.
  int signal = 0;                     // That ended the command.
  std::optional<std::string> output;  // As much as the model was given, or its last lines.
  std::string artifact;               // All of it: a path from the run's folder.
};

// As much of it as a message has room for.
[[nodiscard]] std::string end_of_path(const std::string& path);

// For many threads.
class Record {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Record>> open(const Account& account, const Opening& opening,
                                                            Redactor redactor);
  Record(const Account& account, Run run, Writer writer, const Opening& opening, Redactor redactor);

  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] undo::Ledger& ledger() { return ledger_; }

  // Returns its number.
  [[nodiscard]] std::uint64_t begin_step(const StepStart& start);
  // Journals its changes first. Edits have no ending.
  void end_step(std::uint64_t step, const std::optional<Ending>& ending);
  [[nodiscard]] std::uint64_t steps();
  // Before any jail runs. Without it, no process has a step.
  void know_actors_by(std::function<Actor(pid_t)> actor_of) { actor_of_ = std::move(actor_of); }
  [[nodiscard]] Actor actor_of(pid_t thread) const { return actor_of_ ? actor_of_(thread) : Actor{}; }

  void refused(const Decision& refusal);
  // These two are journaled once for each target, and the first again in each step.
  void allowed(const Decision& decision);
  void unreachable(const std::string& target, const std::string& reason);
  void asked(const std::string& id, const Decision& about);
  void answered(const std::string& id, const Decision& about, std::string_view answer, std::string_view by);
  void count_traffic(const std::string& target, const Traffic& more);
  void masked(const std::string& path);
  // A change was refused, as undo could not save what it needs.
  void could_not_save(const Error& cause);
  // A record of any other type. Every text in it is redacted.
  void note(std::string_view type, const Json& fields);
  [[nodiscard]] bool has_refused_a_command(std::uint64_t step);
  [[nodiscard]] std::uint64_t count_refusals();
  void warn(const std::string& message);

  // Each is without secrets, and safe to print.
  [[nodiscard]] std::string shown(const Decision& decision) const;  // Its target, in short.
  [[nodiscard]] std::string describe_refusal(const Decision& refusal) const;
  [[nodiscard]] std::string explanation_of(const Decision& refusal) const;  // A whole line, for the jail.

  [[nodiscard]] bool holds_secret(const Decision& decision) const;

  // Returns the lines that sum the run up: none if it changed nothing and was refused nothing.
  [[nodiscard]] std::vector<std::string> finish(const Ending& ending, const StandInUrls& stand_in_urls = {});

 private:
  struct Repeated {
    std::string target;
    std::string description;
    std::uint64_t count = 0;
  };

  // record.cpp
  [[nodiscard]] std::string clean(std::string_view text) const;
  [[nodiscard]] Json clean(const std::vector<std::string>& words) const;
  [[nodiscard]] Json fields_of(const Ending& ending) const;
  void append(std::string_view type, const Json& fields);
  void append_traffic();
  void take_part(std::uint64_t step, const Result<std::vector<undo::PathChange>>& changes);
  [[nodiscard]] std::vector<std::string> describe_changes(undo::Ledger::Totals& totals,
                                                          const StandInUrls& stand_in_urls);

  // decisions.cpp
  [[nodiscard]] std::string clean_target(const Decision& decision) const;
  [[nodiscard]] Json fields_of(const Decision& decision, std::string_view verdict) const;
  void append_folded();
  [[nodiscard]] std::string describe_refusals() const;

  const Account& account_;
  Run run_;
  std::string workspace_;
  bool keeps_contents_;
  bool is_undo_;
  Redactor redactor_;
  undo::Ledger ledger_;
  std::function<Actor(pid_t)> actor_of_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();

  std::mutex mutex_;  // For all below.
  Writer writer_;
  std::string failure_;  // Why the journal has gaps.
  Error first_unsaved_;
  std::uint64_t unsaved_changes_ = 0;
  std::vector<Repeated> refusals_;
  std::map<std::string, std::size_t> refusal_of_target_;
  std::map<std::uint64_t, std::size_t> refusals_of_step_;
  std::uint64_t steps_ = 0;
  std::set<std::uint64_t> steps_with_refused_commands_;
  std::uint64_t unlisted_refusals_ = 0;
  std::size_t masks_ = 0;
  std::set<std::pair<std::uint64_t, std::string>> allowed_;
  std::map<std::string, std::string> unreachable_;
  std::map<std::string, Traffic> traffic_;
};

}  // namespace licol::journal
