// The supervisor's hold on a jail. The jail ends when this is destroyed, or when the supervisor dies.
#pragma once

#include <span>

#include "sandbox/jail/init_protocol.h"

namespace licol::sandbox {

// What init hands over once the view stands, so that the broker gets ready while the other walls go up.
struct Confinement {
  Fd root;
  Fd mask_store;
  Fd init;               // A pidfd.
  std::vector<Fd> lent;  // The mounts that the view lends. They are attached nowhere.
};

class Jail {
 public:
  explicit Jail(Channel to_init) : to_init_(std::move(to_init)) {}

  // Has init build every wall and then start the command on these standard streams.
  Result<> launch(const JailSpec& spec, const TerminalSpec& terminal, std::array<int, 3> streams,
                  std::span<const Fd> cgroup_procs_files, std::span<const Fd> borrowed = {}) const;
  // These fail with init's reason if a wall could not be built. Init starts the command when a broker answers
  // on the listener.
  Result<Confinement> await_view() const;
  Result<Fd> await_listener();
  // Once the listener has come.
  [[nodiscard]] Fd take_shim_socket() { return std::move(shim_socket_); }

  void signal_command(int signal) const;
  void give_terminal() const;
  void expire() const;
  void set_tool_clock_running(bool runs) const;

  // For a jail that serves calls, from any thread. The first returns the call's channel.
  Result<Channel> stand_by(std::uint64_t call, const Fd& cgroup_procs_file) const;
  void signal_call(std::uint64_t call, int signal) const;
  void kill_call(std::uint64_t call) const;
  // Returns init's answer once nothing else runs in there.
  [[nodiscard]] InitReport kill_all() const;

  // Fails with EPIPE if init was killed.
  Result<Received<InitReport>> next_report() const { return to_init_.receive<InitReport>(); }
  [[nodiscard]] int report_fd() const { return to_init_.fd(); }

 private:
  Result<std::vector<Fd>> await(InitReport::Kind kind, std::size_t fds) const;

  Channel to_init_;
  Fd shim_socket_;
};

}  // namespace licol::sandbox
