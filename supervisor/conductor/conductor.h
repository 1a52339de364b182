// The supervisor's side of `licol agent`, on a thread of its own. All that comes from the loop is hostile.
#pragma once

#include "supervisor/conductor/agent_jails.h"
#include "supervisor/conductor/brief.h"
#include "supervisor/git/shell.h"
#include "supervisor/protocol/link.h"
#include "supervisor/run/run.h"

namespace licol::conductor {

// As the journal and `--json` tell of it.
[[nodiscard]] Json describe_agent(const policy::Loop& loop, const Brief& brief);

class Conductor {
 public:
  // `stand_in` is what the loop sends for the model's key.
  Conductor(Run& run, const AgentJails& jails, Brief& brief, Transcript& transcript, const Account& account,
            git::Shell& git, std::string stand_in);
  ~Conductor() { close(); }

  [[nodiscard]] Result<> start();

  // Ends the loop and the calls that still run. The desk must be served meanwhile.
  void close();
  // After that. `wait_status` is the loop's, and counts only if that has ended before the work.
  [[nodiscard]] journal::Ending verdict(int wait_status) const;

 private:
  void serve();
  [[nodiscard]] Result<> conduct(protocol::Link& link);
  [[nodiscard]] journal::Ending ending_of_work() const;

  Run& run_;
  const AgentJails& jails_;
  Brief& brief_;
  Transcript& transcript_;
  const Account& account_;
  git::Shell& git_;
  std::string stand_in_;
  Fd door_;
  std::optional<journal::Ending> verdict_;
  Thread thread_;
};

}  // namespace licol::conductor
