// The supervisor's hold on the gateway. That starts when the jail first makes an internet socket, unless the
// policy needs something of it before.
#pragma once

#include <mutex>
#include <optional>
#include <semaphore>

#include "sandbox/host_job/host_job.h"
#include "sandbox/ns_helper/ns_helper.h"
#include "sandbox/os/process.h"
#include "supervisor/network/network_events.h"
#include "supervisor/secrets/stand_ins/credentials.h"

namespace licol::network {

// The host's roots, the policy's and the run's own, for the jail's clients.
struct TrustFiles {
  std::string system_path;  // Where the host has its PEM bundle.
  std::string bundle;
  std::string java_store;
};

[[nodiscard]] bool is_system_bundle(const std::string& path);

using SocketMaker = std::function<Result<Fd>(int family)>;

class GatewayLink {
 public:
  // It adds the keys, and the host's proxy and roots, to `config`.
  static Result<std::unique_ptr<GatewayLink>> create(gateway::Config config, const Keys& keys,
                                                     const Variables& host);
  GatewayLink(gateway::Config config, Fd program);
  ~GatewayLink() { stop(); }

  // Only if the host's own will not do.
  [[nodiscard]] const std::optional<TrustFiles>& trust_files() const { return trust_files_; }
  [[nodiscard]] bool is_needed_at_once() const { return !config_.network.publish.empty(); }

  // For any thread, any number of times. Returns once the jail has its network, or has been said to have
  // none.
  void open(const Fd& init, NetworkEvents& network_events);
  Result<> try_to_open(const Fd& init);
  // Returns once the hosts of that step of the plan, and of no other, are open.
  Result<> enter_step(std::uint64_t step, const Fd& init, NetworkEvents& network_events);
  // Returns once the jail has these further hosts and ports.
  Result<> widen(const policy::Network& added, const Fd& init, NetworkEvents& network_events,
                 const sandbox::NamespaceHelper& ns_helper, const SocketMaker& on_host);
  // Once the jail is gone. Waits for the rest of what belongs in the journal.
  void finish();

 private:
  Result<> start();
  Result<> await_new_rules(const gateway::GatewayOrder& order, std::span<const int> fds = {});
  void take_events(NetworkEvents& network_events);
  void send_host_files();
  void stop();

  // Starts the gateway with the whole of its settings, once. Returns its channel and its pidfd, and the files
  // that `prepare` fills.
  HostJob<Nothing, std::string> starter_;
  gateway::Config config_;  // Without the keys and the proxy.
  std::optional<Channel> channel_;
  std::optional<Child> process_;
  std::optional<TrustFiles> trust_files_;
  std::once_flag opened_;
  Fd sink_;  // The network namespace in which outbound connections end.
  std::counting_semaphore<> changed_rules_{0};
  Thread listener_;
  std::mutex host_files_mutex_;
  std::string host_files_;  // What tells the versions that the gateway has.
};

}  // namespace licol::network
