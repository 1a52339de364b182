// Runs the commands of `licol agent` in their jails, and takes their output.
#pragma once

#include <list>

#include "supervisor/conductor/agent_jails.h"
#include "supervisor/conductor/capture.h"
#include "supervisor/run/run.h"
#include "supervisor/view/renew.h"

namespace licol::conductor {

// Starts a script that runs git unasked. The model can write the settings in its home, and the repository's
// may name programs too.
constexpr std::string_view kInertGit =
    "export GIT_CONFIG_GLOBAL=/dev/null GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL= GIT_OPTIONAL_LOCKS=0\n"
    "git() { command git -c core.fsmonitor=false -c core.quotePath=false \"$@\"; }\n";

struct Outcome {
  std::uint64_t step = 0;
  journal::Ending ending;
  std::string output;
  std::string errors;  // If they are kept apart.

  // The output, what licol has to say, and perhaps the exit code.
  [[nodiscard]] std::string report(bool gives_exit_code) const;
};

// The jail of a job.
enum class Bench : std::uint8_t { tools, checks, hooks, readers };

struct Job {
  journal::StepStart start;        // Without a kind, it is no step.
  std::vector<std::string> words;  // The first is the program's path.
  Bench bench = Bench::tools;
  bool keeps_errors_apart = false;
  std::string input;
  Excerpt::Size excerpt;
  policy::commands::TypedRuling typed;
  std::optional<journal::Decision> question;  // Beside those of the command rules.
  std::optional<policy::Setting<std::chrono::milliseconds>> time_limit;
  std::function<Result<>(std::uint64_t step)> before;  // After an error it does not run.
  std::function<void(Outcome&)> after;                 // Before the journal learns of its end.
};

// For many threads. All that runs or waits is ended as soon as `interrupt` is readable.
class Workshop {
 public:
  Workshop(Run& run, const AgentJails& jails, int interrupt, std::uint64_t context_tokens);
  ~Workshop();

  [[nodiscard]] Job shell_job(StepKind kind, const std::string& line, const std::string& folder) const;
  // For one of licol-tool's own.
  [[nodiscard]] Job tool_job(const std::string& tool, journal::Json arguments) const;
  Outcome run(Job job);
  // Each returns the refusal, if there is one.
  [[nodiscard]] Result<std::optional<journal::Decision>> admit(const Job& job, std::uint64_t step) const;
  [[nodiscard]] std::optional<journal::Decision> ask(const journal::Decision& about,
                                                     const std::string& folder) const;

  // The rest is for when no job runs.
  void prepare() { calls_.at(Bench::tools)->prepare(); }
  // With all that calls and hooks have left in the background, and the servers.
  [[nodiscard]] Result<> end_tools() const;
  // Also leaves the checks' home and /tmp as they were at the start.
  [[nodiscard]] Result<> end_checks() const;
  // 0 closes those of the last step.
  [[nodiscard]] Result<> open_hosts_of_step(std::size_t number) const;
  [[nodiscard]] Result<> check_is_standing() const;

  [[nodiscard]] bool is_interrupted() const;
  [[nodiscard]] int interrupt() const { return interrupt_; }
  [[nodiscard]] const std::string& workspace() const { return run_.policy().workspace; }
  [[nodiscard]] std::size_t most_bytes() const { return most_bytes_; }
  [[nodiscard]] const std::string& start_folder() const {
    return benches_.at(Bench::tools)->spec.command.folder;
  }

 private:
  class Errand;

  [[nodiscard]] Result<std::shared_ptr<Capture>> capture(Fd pipe, Excerpt::Size size);

  Run& run_;
  int interrupt_;
  std::size_t most_bytes_;  // Of one result.
  std::map<Bench, Cell*> benches_;
  std::map<Bench, std::unique_ptr<Calls>> calls_;
  Result<view::Scratch> checks_scratch_;
  std::atomic<std::int64_t> room_for_output_;
  Fd closing_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Capture>> captures_;
};

}  // namespace licol::conductor
