// The write broker. Landlock gives a jail no right to write in a guarded tree, and seccomp sends each call
// that could to this process, which asks a write handler and then makes the call itself. If it dies, writing
// stops.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "sandbox/broker/syscall_handler.h"
#include "sandbox/jail/jail.h"
#include "sandbox/os/thread.h"

namespace licol::sandbox {

class Broker {
 public:
  // `on_failure` must end the jail.
  static Result<std::unique_ptr<Broker>> start(Jail& jail, const JailRoot& root, const View& view,
                                               WriteHandler& write_handler, ExecHandler& exec_handler,
                                               const NamespaceHelper& ns_helper,
                                               SharedBrokerState& shared_state, OnFailure on_failure);

  Broker(const JailRoot& root, Zones zones, bool writes_natively, WriteHandler& write_handler,
         ExecHandler& exec_handler, const NamespaceHelper& ns_helper, SharedBrokerState& shared_state,
         OnFailure on_failure)
      : state_{root, std::move(zones), write_handler, exec_handler, ns_helper, shared_state, writes_natively},
        on_failure_(std::move(on_failure)) {}
  // Waits for the calls that are under way.
  ~Broker();

  [[nodiscard]] Zones& zones() { return state_.zones; }

 private:
  struct Worker {
    std::atomic<bool> ended = false;
    Thread thread;
  };

  Result<> add_worker(void (Broker::*work)());
  void receive_calls();
  void retry_parked_calls();
  [[nodiscard]] bool wait_for_turn_to_receive();
  void pass_turn_on(std::uint32_t caller);
  std::list<Caller> take_caller(pid_t thread);
  // Nothing if the call has to be tried again later.
  std::optional<Result<Reply>> serve(Caller& caller, KnownPrograms& programs,
                                     const seccomp_notif& notification);
  void send(const seccomp_notif& notification, Result<Reply> reply) const;

  Fd listener_;
  BrokerState state_;
  OnFailure on_failure_;
  std::uint32_t last_caller_ = 0;  // For whoever has the turn to receive.

  std::mutex mutex_;  // For all below.
  std::condition_variable wake_worker_;
  std::condition_variable wake_retrier_;
  std::list<Worker> workers_;
  std::list<Caller> idle_callers_;  // The latest comes first.
  std::vector<seccomp_notif> parked_;
  bool has_retrier_ = false;
  bool stopping_ = false;
  bool is_receiving_ = true;  // Until there is a listener.
  std::uint64_t calls_ = 0;
  unsigned receivers_ = 0;
  unsigned waiting_ = 0;
  unsigned alert_ = 0;  // Those of the waiting that look up now and then.
};

}  // namespace licol::sandbox
