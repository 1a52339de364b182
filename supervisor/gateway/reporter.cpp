#include "supervisor/gateway/reporter.h"

#include <poll.h>
#include <unistd.h>

namespace licol::gateway {
namespace {

// With nobody to journal it, no traffic may pass.
void send_or_exit(const Channel& supervisor, const Event& event) {
  for (auto sent = supervisor.send(event); !sent; sent = supervisor.send(event)) {
    pollfd room{supervisor.fd(), POLLOUT, 0};
    if (sent.error().code != EAGAIN || poll(&room, 1, -1) < 0) _exit(1);
  }
}

}  // namespace

void Reporter::send(Event::Kind kind, const std::string& target, const policy::Decision& decision,
                    const std::string& reason) const {
  send_or_exit(supervisor_, {kind, MessageText(target), MessageText(reason), MessageText(decision.rule),
                             MessageText(decision.origin.file), decision.origin.line});
}

void Reporter::allowed(const std::string& target, const policy::Decision& decision) {
  if (announced_.insert(target).second) send(Event::Kind::allowed, target, decision, "");
}

void Reporter::refused(const Refusal& refusal) const {
  send(Event::Kind::refused, refusal.target, refusal.decision, refusal.reason);
}

void Reporter::unreachable(const std::string& target, const std::string& reason) const {
  send(Event::Kind::unreachable, target, {}, reason);
}

void Reporter::count(const std::string& target, std::uint64_t connections, std::uint64_t sent,
                     std::uint64_t received) {
  Traffic& traffic = traffic_[target];
  traffic = {traffic.connections + connections, traffic.sent + sent, traffic.received + received};
}

void Reporter::flush() {
  announced_.clear();
  for (const auto& [target, traffic] : std::exchange(traffic_, {})) {
    send_or_exit(supervisor_, {.kind = Event::Kind::traffic,
                               .target = MessageText(target),
                               .connections = traffic.connections,
                               .sent = traffic.sent,
                               .received = traffic.received});
  }
}

}  // namespace licol::gateway
