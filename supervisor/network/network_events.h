// Deals with what the gateway reports: journals it, puts its questions, and explains its refusals to the
// process whose socket they are about.
#pragma once

#include <deque>

#include "sandbox/jail/zones.h"
#include "supervisor/enforce/exec_policy.h"
#include "supervisor/gateway/common/protocol.h"
#include "supervisor/journal/log/rate_limiter.h"
#include "supervisor/journal/record/run_record.h"

namespace licol::network {

class NetworkEvents {
 public:
  using Reply = std::function<void(const gateway::GatewayOrder&)>;

  NetworkEvents(journal::RunRecord& record, journal::StepTracker& step_tracker,
                approvals::ApprovalQueue& approval_queue, enforce::ExecPolicy& exec_policy, bool is_main_jail,
                Notify notify)
      : journal_(record.journal),
        decisions_(record.decisions),
        traffic_(record.traffic),
        step_tracker_(step_tracker),
        approval_queue_(approval_queue),
        exec_policy_(exec_policy),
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
  journal::StepTracker& step_tracker_;
  approvals::ApprovalQueue& approval_queue_;
  enforce::ExecPolicy& exec_policy_;
  bool is_main_jail_;
  Notify notify_;
  journal::RateLimiter lookups_;
  journal::RateLimiter searches_;
  journal::RateLimiter explanations_;

  std::mutex mutex_;          // For the two below.
  Fd tables_;                 // The jail's /proc/net.
  std::deque<pid_t> makers_;  // Of the latest sockets, newest first.
};

}  // namespace licol::network
