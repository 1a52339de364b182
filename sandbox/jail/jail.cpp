#include "sandbox/jail/jail.h"

#include "sandbox/os/files.h"

namespace licol::sandbox {

Result<> Jail::launch(const JailSpec& spec, const TerminalSpec& terminal, std::array<int, 3> streams,
                      std::span<const Fd> cgroup_procs_files, std::span<const Fd> borrowed) const {
  // A spec with many masks outgrows any socket buffer.
  const Fd encoded = TRY(memory_file(encode(spec)));
  std::vector<int> fds{encoded.get(), streams[0], streams[1], streams[2]};
  for (const Fd& procs_file : cgroup_procs_files) fds.push_back(procs_file.get());
  for (const Fd& mount : borrowed) fds.push_back(mount.get());
  auto sent = to_init_.send(Launch{terminal}, fds);
  // An init that has failed already left a report that says why.
  if (failed_with(sent, EPIPE) || failed_with(sent, ECONNRESET)) return {};
  return sent;
}

Result<std::vector<Fd>> Jail::await(InitReport::Kind kind, std::size_t fds) const {
  auto report = next_report();
  if (!report) return fail("the jail's init was killed");
  if (report->message.kind != kind || report->fds.size() < fds) return fail("{}", report->message.text.str());
  return std::move(report->fds);
}

Result<Confinement> Jail::await_view() const {
  std::vector<Fd> fds = TRY(await(InitReport::Kind::entered, 3));
  return Confinement{std::move(fds[0]),
                     std::move(fds[1]),
                     std::move(fds[2]),
                     {std::make_move_iterator(fds.begin() + 3), std::make_move_iterator(fds.end())}};
}

Result<Fd> Jail::await_listener() {
  std::vector<Fd> fds = TRY(await(InitReport::Kind::confined, 1));
  if (fds.size() > 1) shim_socket_ = std::move(fds[1]);
  return std::move(fds[0]);
}

// An order fails only if init is gone, which the next report shows.
void Jail::signal_command(int signal) const {
  std::ignore = to_init_.send(InitOrder{InitOrder::Kind::signal, signal});
}

void Jail::expire() const {
  std::ignore = to_init_.send(InitOrder{InitOrder::Kind::expire});
}

void Jail::set_tool_clock_running(bool runs) const {
  std::ignore = to_init_.send(InitOrder{runs ? InitOrder::Kind::resume : InitOrder::Kind::pause});
}

Result<Channel> Jail::stand_by(std::uint64_t call, const Fd& cgroup_procs_file) const {
  auto [ours, theirs] = TRY(Channel::make_pair());
  std::vector fds{theirs.fd()};
  if (cgroup_procs_file) fds.push_back(cgroup_procs_file.get());
  TRY(to_init_.send(InitOrder{.kind = InitOrder::Kind::stand_by, .call = call}, fds));
  return std::move(ours);
}

void Jail::signal_call(std::uint64_t call, int signal) const {
  std::ignore = to_init_.send(InitOrder{InitOrder::Kind::signal_call, signal, call});
}

void Jail::kill_call(std::uint64_t call) const {
  std::ignore = to_init_.send(InitOrder{.kind = InitOrder::Kind::kill_call, .call = call});
}

InitReport Jail::kill_all() const {
  std::ignore = to_init_.send(InitOrder{InitOrder::Kind::kill_all});
  const auto answer = next_report();
  return answer ? answer->message
                : InitReport{InitReport::Kind::broke, 0, MessageText("a jail's init was killed")};
}

void Jail::give_terminal() const {
  std::ignore = to_init_.send(InitOrder{InitOrder::Kind::foreground});
}

}  // namespace licol::sandbox
