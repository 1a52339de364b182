// Deals with what the gateway reports: journals it, puts its questions, and explains its refusals to the
// process whose socket they are about.
#pragma once

#include <deque>

#include "sandbox/broker/zones.h"
#include "supervisor/gateway/protocol.h"
#include "supervisor/guard/usher.h"
#include "supervisor/journal/ration.h"

namespace licol::network {

class Clerk {
 public:
  using Reply = std::function<void(const gateway::Order&)>;

  // `usual_actor` is taken for the actor if the socket's holder is not known.
  Clerk(journal::Record& record, approvals::Desk& desk, guard::Usher& usher,
        std::function<journal::Actor()> usual_actor)
      : record_(record), desk_(desk), usher_(usher), usual_actor_(std::move(usual_actor)) {}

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

  journal::Record& record_;
  approvals::Desk& desk_;
  guard::Usher& usher_;
  std::function<journal::Actor()> usual_actor_;
  journal::Ration lookups_;
  journal::Ration searches_;
  journal::Ration explanations_;

  std::mutex mutex_;          // For the two below.
  Fd tables_;                 // The jail's /proc/net.
  std::deque<pid_t> makers_;  // Of the latest sockets, newest first.
};

}  // namespace licol::network
