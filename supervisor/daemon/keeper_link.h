// The supervisor's end of the conversation with its keeper.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "sandbox/jail.h"
#include "sandbox/os/process.h"
#include "sandbox/os/thread.h"
#include "supervisor/daemon/protocol.h"

namespace licol::daemon {

// The walls that `--without` names.
struct Waived {
  bool cgroups = false;
  bool open_guard = false;
};

class KeeperLink {
 public:
  // Starts licold if this process is root, else a thread. Jails will belong to `user`.
  [[nodiscard]] static Result<std::unique_ptr<KeeperLink>> start(uid_t user, Waived waived);

  explicit KeeperLink(Channel channel) : channel_(std::move(channel)) {}
  KeeperLink(const KeeperLink&) = delete;
  KeeperLink& operator=(const KeeperLink&) = delete;
  // Ends the jail, and waits until the keeper has cleaned up.
  ~KeeperLink();

  // For the next `start_jail` to return. Its namespaces are then made while the caller reads the policy.
  void start_first_jail();

  // Neither of these two waits. `prepared` gives their outcome.
  [[nodiscard]] Result<sandbox::Jail> start_jail();
  void limit_jail(const sandbox::Limits& limits);
  [[nodiscard]] Result<Received<Prepared>> prepared() const;

  // For the open guard. `jail` is its place in the order of starting. `seal` gives the outcome.
  void guard_mounts(std::size_t jail, std::span<const Fd> mounts) const;
  // Before any command starts.
  [[nodiscard]] Result<> seal();
  // For any thread. The first returns the door and the folder of the call's cgroup, which may be empty.
  [[nodiscard]] Result<std::pair<Fd, Fd>> open_call(std::uint64_t call, sandbox::CallMemory memory);
  void close_call(std::uint64_t call) const;

  [[nodiscard]] Result<sandbox::Usage> end_jail() const;

  [[nodiscard]] bool has_open_guard() const { return judge_.has_value(); }

  // To the open guard's relay. It stays open to the last, as the relay lets our own opens pass only until
  // then.
  [[nodiscard]] const Channel& judge() const {
    return judge_.value();  // NOLINT(bugprone-unchecked-optional-access)
  }

  // licold then ends the jail.
  void kill_relay() const;

  [[nodiscard]] bool is_privileged() const { return licold_.has_value(); }

 private:
  void ask(const Request& request, std::span<const int> fds = {}) const;

  Channel channel_;
  std::mutex calls_mutex_;
  std::optional<Child> licold_;
  Thread thread_;
  std::optional<sandbox::Jail> first_jail_;
  std::optional<Channel> judge_;
  Fd relays_end_;  // Of that channel, until licold gets it.
  Fd relay_;       // A pidfd.
};

// One of the programs in this installation's libexec folder.
[[nodiscard]] Result<Fd> open_helper(std::string_view name);

}  // namespace licol::daemon
