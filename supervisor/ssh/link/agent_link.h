// The ssh-agent that jails see. Each connection gets a licol-ssh-filter, which asks here before it passes a
// request on to the user's agent.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "sandbox/host_job/host_job.h"
#include "sandbox/jail/zones.h"
#include "sandbox/os/process.h"
#include "sandbox/os/thread.h"
#include "supervisor/approvals/approval_queue.h"
#include "supervisor/journal/record/step_tracker.h"
#include "supervisor/ssh/common/protocol.h"
#include "supervisor/ssh/link/hosts.h"
#include "supervisor/view/layout.h"

namespace licol::ssh {

// In the jail.
[[nodiscard]] std::string agent_socket();
// Leads the jail's ssh to the hosts' settings.
void add_client_settings(view::Layout& layout);

class AgentLink {
 public:
  struct Jail {
    const sandbox::JailRoot& root;
    const Fd& mask_store;
  };

  // `agent` connects to the user's.
  AgentLink(HostJob<Nothing> agent, policy::Setting<bool> signs, approvals::ApprovalQueue& approval_queue,
            journal::DecisionLog& decisions, journal::StepTracker& step_tracker)
      : agent_(agent),
        signs_(std::move(signs)),
        approval_queue_(approval_queue),
        decisions_(decisions),
        step_tracker_(step_tracker) {}

  Result<> start(const std::vector<Jail>& jails, const OnFailure& abort);
  // After the start, from any thread.
  Result<> add_hosts(const std::vector<Host>& hosts);

 private:
  struct Listener {
    const sandbox::JailRoot& root;
    Fd folder;
    Fd socket;
  };
  struct Connection {
    Connection(Child started, Channel to_filter, Fd held, journal::Actor of_client)
        : filter(std::move(started)),
          channel(std::move(to_filter)),
          client(std::move(held)),
          actor(of_client) {}
    ~Connection();  // NOLINT(bugprone-exception-escape): only if memory has run out.

    Child filter;
    Channel channel;
    Fd client;  // A pidfd.
    journal::Actor actor;
  };

  Result<> serve();
  Result<> accept(const Listener& listener);
  void judge(const std::shared_ptr<Connection>& connection, const Request& request);
  [[nodiscard]] std::pair<bool, journal::Decision> judge_log_in(const Request& request);
  void explain(const Fd& client, const journal::Decision& refusal) const;

  HostJob<Nothing> agent_;
  policy::Setting<bool> signs_;
  approvals::ApprovalQueue& approval_queue_;
  journal::DecisionLog& decisions_;
  journal::StepTracker& step_tracker_;
  Fd program_;  // Opened before a jail ran, which may be able to replace it.
  std::vector<Listener> listeners_;
  std::list<std::shared_ptr<Connection>> connections_;

  std::mutex mutex_;
  std::vector<Host> hosts_;
  PollingThread thread_;
};

}  // namespace licol::ssh
