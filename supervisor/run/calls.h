// Runs calls in a jail that serves them, each as a step in a cgroup of its own.
#pragma once

#include "supervisor/daemon/keeper_link.h"
#include "supervisor/guard/usher.h"

namespace licol {

struct Call {
  journal::StepStart start;  // Without a kind, it is no step.
  sandbox::CallSpec spec;
  sandbox::TerminalSpec terminal;
  std::vector<Fd> streams;  // Three.
  policy::commands::TypedRuling typed;
  std::optional<policy::Setting<std::chrono::milliseconds>> time_limit;  // It can only lower the policy's.
};

// Whoever waits for a call.
class Patron {
 public:
  virtual ~Patron() = default;
  // Once that is readable: the signal to pass on, or nothing if the call is no longer wanted.
  [[nodiscard]] virtual int fd() const = 0;
  [[nodiscard]] virtual std::optional<int> take_signal() { return std::nullopt; }
  // A pidfd, with whose end a question is withdrawn.
  [[nodiscard]] virtual Fd process() const { return {}; }
  virtual void give_terminal(const Fd& /*master*/) {}
  // Before the command rules. Returns a refusal, if there is one.
  [[nodiscard]] virtual Result<std::optional<journal::Decision>> admit(std::uint64_t /*step*/) {
    return std::nullopt;
  }
  // Before the journal has it.
  virtual void complete(journal::Ending& /*ending*/) {}
  virtual void tell(const journal::Ending& /*ending*/) {}
};

// Of a call that was refused, or could not be admitted.
[[nodiscard]] journal::Ending ending_of_refusal(const journal::DecisionLog& decisions,
                                                const Result<std::optional<journal::Decision>>& refusal);

// For many threads, but not the main one, which serves the desk.
class Calls {
 public:
  // Checks are not held to `[limits.tool]`.
  enum class Of : std::uint8_t { tools, checks };

  // `Run::calls_in` makes one.
  Calls(const sandbox::Jail& jail, Of whose, const policy::Limits& limits, daemon::KeeperLink& keeper,
        journal::Roster& roster, guard::Usher& usher, approvals::Desk& desk,
        const journal::DecisionLog& decisions)
      : jail_(jail),
        whose_(whose),
        limits_(limits),
        keeper_(keeper),
        roster_(roster),
        usher_(usher),
        desk_(desk),
        decisions_(decisions) {}

  journal::Ending run(Call call, Patron& patron);
  // Has a process wait for the next call, so that this need not wait for one.
  void prepare();

 private:
  struct Standby {
    std::uint64_t number = 0;
    Channel channel;
    Fd cgroup;
    Fd process;  // A pidfd.
    pid_t session = 0;
  };

  [[nodiscard]] Result<Standby> make_standby();
  [[nodiscard]] Result<Standby> fork_standby(std::uint64_t number);
  [[nodiscard]] Result<Standby> take_standby();
  [[nodiscard]] Result<journal::Ending> attend(const Standby& standby, Call call, Patron& patron);
  [[nodiscard]] policy::Setting<std::uint64_t> memory_limit() const;
  [[nodiscard]] policy::Setting<std::uint64_t> common_memory_limit() const;
  [[nodiscard]] std::string describe_kills(const sandbox::Usage& usage) const;

  const sandbox::Jail& jail_;
  Of whose_;
  const policy::Limits& limits_;
  daemon::KeeperLink& keeper_;
  journal::Roster& roster_;
  guard::Usher& usher_;
  approvals::Desk& desk_;
  const journal::DecisionLog& decisions_;
  std::mutex mutex_;
  std::optional<Standby> ready_;
};

}  // namespace licol
