#include "sandbox/jail.h"

#include <tuple>

#include "sandbox/os/files.h"

namespace licol::sandbox {

Result<> Jail::launch(const JailSpec& spec, const TerminalSpec& terminal, std::array<int, 3> streams,
                      std::span<const Fd> cgroup_doors, const Fd& lent) const {
  // A spec with many masks outgrows any socket buffer.
  const Fd encoded = TRY(memory_file(encode(spec)));
  std::vector<int> fds{encoded.get(), streams[0], streams[1], streams[2]};
  for (const Fd& door : cgroup_doors) fds.push_back(door.get());
  if (lent) fds.push_back(lent.get());
  auto sent = to_init_.send(Launch{terminal}, fds);
  // An init that has failed already left a report that says why.
  if (failed_with(sent, EPIPE) || failed_with(sent, ECONNRESET)) return {};
  return sent;
}

Result<std::vector<Fd>> Jail::await(Report::Kind kind, std::size_t fds) const {
  auto report = next_report();
  if (!report) return fail("the jail's init was killed");
  if (report->message.kind != kind || report->fds.size() < fds) return fail("{}", report->message.text.str());
  report->fds.resize(fds + 1);  // The last is optional.
  return std::move(report->fds);
}

Result<Confinement> Jail::await_view() const {
  std::vector<Fd> fds = TRY(await(Report::Kind::entered, 3));
  return Confinement{std::move(fds[0]), std::move(fds[1]), std::move(fds[2]), std::move(fds[3])};
}

Result<Fd> Jail::await_listener() {
  std::vector<Fd> fds = TRY(await(Report::Kind::confined, 1));
  shim_socket_ = std::move(fds[1]);
  return std::move(fds[0]);
}

// An order fails only if init is gone, which the next report shows.
void Jail::signal_command(int signal) const {
  std::ignore = to_init_.send(Order{Order::Kind::signal, signal});
}

void Jail::expire() const {
  std::ignore = to_init_.send(Order{Order::Kind::expire});
}

void Jail::set_tool_clock_running(bool runs) const {
  std::ignore = to_init_.send(Order{runs ? Order::Kind::resume : Order::Kind::pause});
}

Result<Channel> Jail::stand_by(std::uint64_t call, const Fd& cgroup_door) const {
  auto [ours, theirs] = TRY(Channel::make_pair());
  std::vector fds{theirs.fd()};
  if (cgroup_door) fds.push_back(cgroup_door.get());
  TRY(to_init_.send(Order{.kind = Order::Kind::stand_by, .call = call}, fds));
  return std::move(ours);
}

void Jail::signal_call(std::uint64_t call, int signal) const {
  std::ignore = to_init_.send(Order{Order::Kind::signal_call, signal, call});
}

void Jail::kill_call(std::uint64_t call) const {
  std::ignore = to_init_.send(Order{.kind = Order::Kind::kill_call, .call = call});
}

Report Jail::kill_all() const {
  std::ignore = to_init_.send(Order{Order::Kind::kill_all});
  const auto answer = next_report();
  return answer ? answer->message : Report{Report::Kind::broke, 0, MessageText("a jail's init was killed")};
}

void Jail::give_terminal() const {
  std::ignore = to_init_.send(Order{Order::Kind::foreground});
}

}  // namespace licol::sandbox
