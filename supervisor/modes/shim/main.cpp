// licol-shim: stands in for each shell in the agent jail, and has the supervisor run the real one in the tool
// jail. It has no authority of its own.
#include <sys/resource.h>

#include "sandbox/os/files.h"
#include "sandbox/os/shim_address.h"
#include "sandbox/os/signals.h"
#include "supervisor/modes/shim/shim_streams.h"

namespace licol::wrap {
namespace {

constexpr int kExitShimFailed = 125;

Result<Fd> write_strings(std::span<char*> arguments) {
  std::string strings = TRY(read_link(AT_FDCWD, "/proc/self/exe"));
  const std::string folder = TRY(read_link(AT_FDCWD, "/proc/self/cwd"));
  strings.append(1, '\0').append(folder).append(1, '\0');
  for (const char* word : arguments) strings.append(word).append(1, '\0');
  for (char** variable = environ; *variable != nullptr; ++variable) strings.append(*variable).append(1, '\0');
  return memory_file(strings);
}

Result<Channel> ask(const ShimRequest& request, std::span<char*> arguments) {
  const Fd strings = TRY(write_strings(arguments));
  Fd socket = TRY(Fd::adopt(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "make a socket"));
  const sandbox::ShimAddress address;
  TRY(sys(connect(socket.get(), address.generic(), sandbox::ShimAddress::kSize), "reach licol"));
  std::array fds{strings.get(), STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  for (std::size_t stream = 0; stream < request.is_terminal.size(); ++stream) {
    if (request.is_terminal.at(stream) != 0) fds.at(stream + 1) = strings.get();
  }
  Channel supervisor(std::move(socket));
  std::ignore = supervisor.send(request, fds);  // If it has refused already, its reply says why.
  return supervisor;
}

// As the command did, so that the harness sees no difference.
int end_like(const ShimReply& reply) {
  std::ignore = write_all(STDERR_FILENO, reply.text.str());
  if (reply.value >= 0) return reply.value;
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(-reply.value, SIG_DFL);
  const sigset_t none = signal_set({});
  sigprocmask(SIG_SETMASK, &none, nullptr);
  raise(-reply.value);
  return 128 - reply.value;
}

Result<int> forward(std::span<char*> arguments) {
  TRY(fill_closed_streams());
  sigset_t inherited;
  sigprocmask(SIG_BLOCK, nullptr, &inherited);
  const Fd signals =
      TRY(watch_signals({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, SIGPIPE}));
  ShimRequest request{static_cast<std::uint32_t>(arguments.size()), umask(0)};
  umask(request.umask);
  ShimStreams streams(request);
  const Channel supervisor = TRY(ask(request, arguments));
  while (true) {
    std::vector<pollfd> watched;
    streams.add_poll_fds(watched);
    watched.insert(watched.end(), {{signals.get(), POLLIN, 0}, {supervisor.fd(), POLLIN, 0}});
    poll(watched.data(), watched.size(), -1);
    streams.relay(watched);
    while (const auto signal = next_signal(signals)) {
      if (signal->ssi_signo == SIGWINCH) {
        streams.copy_size();
      } else {
        std::ignore = supervisor.send(static_cast<int>(signal->ssi_signo));
      }
    }
    if (watched.back().revents == 0) continue;
    auto [reply, fds] = TRY(supervisor.receive<ShimReply>());
    if (reply.kind == ShimReply::Kind::sum_up) {
      streams.finish();
      const Fd tail = TRY(memory_file(streams.take_tail()));
      std::ignore = supervisor.send(0, std::array{tail.get()});
      continue;
    }
    if (reply.kind == ShimReply::Kind::ended || fds.empty()) {
      streams.finish();
      return end_like(reply);
    }
    if (reply.kind == ShimReply::Kind::run_here) {
      sigprocmask(SIG_SETMASK, &inherited, nullptr);
      TRY(sys(execveat(fds[0].get(), "", arguments.data(), environ, AT_EMPTY_PATH), "run the shell"));
    } else if (reply.kind == ShimReply::Kind::terminal) {
      streams.connect_terminal(std::move(fds[0]));
    } else {
      streams.clip(std::move(fds), static_cast<std::size_t>(reply.value));
    }
  }
}

}  // namespace
}  // namespace licol::wrap

int main(int argc, char** argv) {
  const auto status = licol::wrap::forward({argv, static_cast<std::size_t>(argc)});
  if (status) return *status;
  std::ignore = licol::write_all(STDERR_FILENO, "licol: " + status.error().message + '\n');
  return licol::wrap::kExitShimFailed;
}
