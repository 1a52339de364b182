// The supervisor's hold on the gateway. That starts when the jail first makes an internet socket, unless the
// policy needs something of it before.
#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "sandbox/os/process.h"
#include "supervisor/network/clerk.h"
#include "supervisor/network/credentials.h"

namespace licol::network {

// The host's roots, the policy's and the run's own, for the jail's clients.
struct TrustFiles {
  std::string system_path;  // Where the host has its PEM bundle.
  std::string bundle;
  std::string java_store;
};

class GatewayLink {
 public:
  [[nodiscard]] static Result<std::unique_ptr<GatewayLink>> create(const policy::Network& network,
                                                                   const Keys& keys, const Variables& host,
                                                                   bool can_ask,
                                                                   const policy::Endpoint& model_server = {});
  GatewayLink(gateway::Config config, Fd program)
      : config_(std::move(config)), program_(std::move(program)) {}
  ~GatewayLink() { stop(); }

  // Only if the host's own will not do.
  [[nodiscard]] const std::optional<TrustFiles>& trust_files() const { return trust_files_; }
  [[nodiscard]] bool is_needed_at_once() const { return !config_.network.publish.empty(); }

  // For any thread, any number of times. Returns once the jail has its network, or has been said to have
  // none.
  void open(const Fd& init, Clerk& clerk);
  [[nodiscard]] Result<> try_to_open(const Fd& init);
  // Once the jail is gone. Waits for the rest of what belongs in the journal.
  void finish();

 private:
  [[nodiscard]] Result<> start();
  [[nodiscard]] Result<> order(gateway::Order::Kind kind, std::span<const int> fds) const;
  void take_events(Clerk& clerk);
  void stop();

  gateway::Config config_;
  Fd program_;  // Opened before the jail ran, which may be able to replace it.
  std::optional<Channel> channel_;
  std::optional<Child> process_;
  std::optional<TrustFiles> trust_files_;
  std::once_flag opened_;
  std::thread listener_;
};

}  // namespace licol::network
