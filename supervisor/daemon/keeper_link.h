// The supervisor's end of the conversation with its keeper.
#pragma once

#include <memory>
#include <optional>
#include <thread>

#include "sandbox/jail.h"
#include "sandbox/os/process.h"
#include "supervisor/daemon/protocol.h"

namespace licol::daemon {

enum class Cgroups : std::uint8_t { wanted, waived };

class KeeperLink {
 public:
  // Starts licold if this process is root, else a thread. Jails will belong to `user`.
  [[nodiscard]] static Result<std::unique_ptr<KeeperLink>> start(uid_t user, Cgroups cgroups);

  explicit KeeperLink(Channel channel) : channel_(std::move(channel)) {}
  KeeperLink(const KeeperLink&) = delete;
  KeeperLink& operator=(const KeeperLink&) = delete;
  // Ends the jail, and waits until the keeper has cleaned up.
  ~KeeperLink();

  // Neither of these two waits. `prepared` gives their outcome.
  [[nodiscard]] Result<sandbox::Jail> start_jail() const;
  void limit_jail(const sandbox::Limits& limits) const;
  [[nodiscard]] Result<Received<Prepared>> prepared() const;

  [[nodiscard]] Result<sandbox::Usage> end_jail() const;

  [[nodiscard]] bool is_privileged() const { return licold_.has_value(); }

 private:
  void ask(const Request& request, std::span<const int> fds = {}) const;

  Channel channel_;
  std::optional<Child> licold_;
  std::thread thread_;
};

// One of the programs in this installation's libexec folder.
[[nodiscard]] Result<Fd> open_helper(std::string_view name);

}  // namespace licol::daemon
