// Deals with what the gateway reports: journals it, puts its questions, and explains its refusals to the
// process whose socket they are about.
#pragma once

#include <deque>

#include "sandbox/broker/zones.h"
#include "supervisor/gateway/protocol.h"
#include "supervisor/guard/usher.h"
#include "supervisor/journal/ration.h"
#include "supervisor/journal/record.h"

namespace licol::network {

class Clerk {
 public:
  using Reply = std::function<void(const gateway::Order&)>;

  Clerk(journal::Record& record, journal::Roster& roster, approvals::Desk& desk, guard::Usher& usher,
        bool is_main_jail, Notify notify)
      : journal_(record.journal),
        decisions_(record.decisions),
        traffic_(record.traffic),
        roster_(roster),
        desk_(desk),
        usher_(usher),
        is_main_jail_(is_main_jail),
        notify_(std::move(notify)) {}

  // For the broker's threads: this one of the jail's makes an internet socket.
  void note_socket(pid_t thread, const sandbox::JailRoot& root);

  // `reply` may be called later, on another thread.
  void take(const gateway::Event& event, const Reply& reply);

  void report_loss(const std::string& reason);

 private:
  // The process that holds the socket, or 0.
  [[nodiscard]] pid_t holder_of(const gateway::Client& client);
  void take_question(const gateway::Event& event, const journal::Decision& about, const Reply& reply);
  void explain(const gateway::Client& client, const journal::Decision& refusal);

  journal::Journal& journal_;
  journal::DecisionLog& decisions_;
  journal::TrafficLog& traffic_;
  journal::Roster& roster_;
  approvals::Desk& desk_;
  guard::Usher& usher_;
  bool is_main_jail_;
  Notify notify_;
  journal::Ration lookups_;
  journal::Ration searches_;
  journal::Ration explanations_;

  std::mutex mutex_;          // For the two below.
  Fd tables_;                 // The jail's /proc/net.
  std::deque<pid_t> makers_;  // Of the latest sockets, newest first.
};

}  // namespace licol::network
