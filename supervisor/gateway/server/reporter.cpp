#include "supervisor/gateway/server/reporter.h"

#include <unistd.h>

namespace licol::gateway {
namespace {

// With nobody to journal it, no traffic may pass.
void send_or_exit(const Channel& supervisor, const Event& event) {
  for (auto sent = supervisor.send(event); !sent; sent = supervisor.send(event)) {
    if (sent.error().code != EAGAIN || !is_ready(supervisor.fd(), -1, POLLOUT)) _exit(1);
  }
}

Event event_of(Event::Kind kind, const Refusal& about) {
  const policy::Origin& origin = about.decision.origin;
  return {.kind = kind,
          .target = MessageText(about.target),
          .reason = MessageText(about.reason),
          .rule = MessageText(about.decision.rule),
          .file = MessageText(origin.file),
          .line = origin.line,
          .author = origin.author,
          .remedy_key = MessageText(about.remedy.key),
          .remedy = MessageText(about.remedy.entry)};
}

}  // namespace

void Reporter::allowed(const std::string& target, const policy::Decision& decision) const {
  send_or_exit(supervisor_, event_of(Event::Kind::allowed, {target, decision}));
}

void Reporter::refused(const Refusal& refusal) const {
  send_or_exit(supervisor_, event_of(Event::Kind::refused, refusal));
}

Task<std::optional<Refusal>> Reporter::await_decision(Refusal refusal, Client client) {
  // Nobody can agree to what is cut short.
  const bool is_whole = MessageText(refusal.target).str() == refusal.target &&
                        MessageText(refusal.remedy.entry).str() == refusal.remedy.entry;
  if (!is_whole) refusal.remedy = {};
  if (refusal.is_question() && (is_busy() || !is_whole)) {
    refusal.decision.verdict = policy::Verdict::deny;
    refusal.reason = is_whole ? "too many questions are waiting" : "it is too long to ask about";
  }
  if (is_busy()) {
    refused(refusal);
    co_return refusal;
  }
  Event event = event_of(refusal.is_question() ? Event::Kind::question : Event::Kind::refused, refusal);
  event.ticket = ++tickets_;
  event.client = client;
  const auto executor = co_await asio::this_coro::executor;
  Waiting waiting{Signal(executor)};
  waiting_[event.ticket] = &waiting;
  send_or_exit(supervisor_, event);
  while (!waiting.reply) co_await waiting.replied.wait();
  if (!refusal.is_question()) co_return refusal;
  if (waiting.reply->is_allowed) co_return std::nullopt;
  refusal.reason = waiting.reply->reason.str();
  co_return refusal;
}

void Reporter::take_reply(const GatewayOrder& reply) {
  const auto found = waiting_.extract(reply.ticket);
  if (!found) return;
  found.mapped()->reply = reply;
  found.mapped()->replied.wake();
}

void Reporter::unreachable(const std::string& target, const std::string& reason) const {
  send_or_exit(supervisor_, event_of(Event::Kind::unreachable, {target, {}, reason}));
}

void Reporter::count(const std::string& target, std::uint64_t connections, std::uint64_t sent,
                     std::uint64_t received) {
  Traffic& traffic = traffic_[target];
  traffic = {traffic.connections + connections, traffic.sent + sent, traffic.received + received};
}

void Reporter::flush() {
  for (const auto& [target, traffic] : std::exchange(traffic_, {})) {
    send_or_exit(supervisor_, {.kind = Event::Kind::traffic,
                               .target = MessageText(target),
                               .connections = traffic.connections,
                               .sent = traffic.sent,
                               .received = traffic.received});
  }
}

}  // namespace licol::gateway
