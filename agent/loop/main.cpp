// licol-agent: the one process of the agent jail. It reads what the model sends, and can only ask.
#include <clocale>

#include "agent/loop/editor.h"
#include "agent/loop/interrupt.h"
#include "agent/loop/loop.h"
#include "sandbox/os/shim_address.h"
#include "sandbox/os/thread.h"

namespace licol::agent {
namespace {

LoopRequest ending_of(const Result<>& work) {
  if (work) return {LoopRequest::Kind::rest};
  return {failed_with(work, EINTR) ? LoopRequest::Kind::interrupted : LoopRequest::Kind::gave_up,
          work.error().message};
}

Result<> obey_orders() {
  Fd socket = TRY(Fd::adopt(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "reach the supervisor"));
  TRY(sys(connect(socket.get(), sandbox::ShimAddress().generic(), sandbox::ShimAddress::kSize),
          "reach the supervisor"));
  protocol::Link link(std::move(socket));
  const LoopOrder first = TRY(link.receive_order());
  if (first.kind != LoopOrder::Kind::configure) return {};
  const LoopConfig& loop_config = first.loop_config;
  Screen screen(loop_config);
  Supervisor supervisor(link, screen, [] {
    // If it cannot start, the supervisor tells the model that the sub-agent did not.
    if (auto loop = Thread::start(obey_orders, [](const Error& /*error*/) {})) loop->detach();
  });
  Loop loop(loop_config, supervisor, screen);
  std::optional<Editor> editor;
  if (loop_config.is_interactive) catch_interrupts();
  while (true) {
    const LoopOrder order = TRY(supervisor.await_order());
    if (order.kind == LoopOrder::Kind::work || order.kind == LoopOrder::Kind::compact) {
      const Result<> work = order.kind == LoopOrder::Kind::work ? loop.work() : loop.compact();
      if (!failed_with(work, kOverruled)) TRY(link.send(ending_of(work)));
      continue;
    }
    screen.end_turn();
    if (order.kind != LoopOrder::Kind::read_prompt) return {};
    if (!editor) editor.emplace(loop_config.history);
    const std::optional<std::string> typed = editor->read();
    TRY(link.send(
        LoopRequest{typed ? LoopRequest::Kind::typed : LoopRequest::Kind::quit, typed.value_or("")}));
  }
}

}  // namespace
}  // namespace licol::agent

int main() try {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // Without the supervisor nobody is left to tell.
  const bool has_obeyed = licol::agent::obey_orders().has_value();
  std::_Exit(has_obeyed ? 0 : 125);  // A sub-agent's thread may still be using what exit would destroy.
} catch (const std::exception& error) {
  std::fprintf(stderr, "licol-agent: %s\n", error.what());
  return 125;
}
