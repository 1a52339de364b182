#include "supervisor/network/network_events.h"

#include "sandbox/broker/explain.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/host/process_info.h"

namespace licol::network {
namespace {

using gateway::Event;
using gateway::GatewayOrder;

constexpr std::size_t kMostMakers = 32;
constexpr std::size_t kMostDescriptorsSearched = 4096;

// As /proc/PID/fd spells them. IPv6 sockets reach IPv4 addresses too.
std::set<std::string> sockets_on(const Fd& tables, const gateway::Client& client) {
  constexpr std::size_t kLocalAddress = 1;
  constexpr std::size_t kInode = 9;
  std::set<std::string> sockets;
  const std::string port = fmt::format(":{:04X}", client.port);
  for (const char* family : {"", "6"}) {
    const std::string table =
        read_file(tables.get(), std::string(client.is_udp ? "udp" : "tcp") + family).value_or("");
    for (const std::string_view line : split(table, "\n")) {
      const std::vector<std::string_view> fields = split(line, " ");
      if (fields.size() > kInode && fields[kLocalAddress].ends_with(port))
        sockets.insert(fmt::format("socket:[{}]", fields[kInode]));
    }
  }
  return sockets;
}

bool holds_any(pid_t thread, const std::set<std::string>& sockets) {
  const auto folder = open_at(AT_FDCWD, fmt::format("/proc/{}/fd", thread), O_RDONLY | O_DIRECTORY);
  if (!folder) return false;
  auto entries = entries_in(folder->get());
  entries.resize(std::min(entries.size(), kMostDescriptorsSearched));
  return std::ranges::any_of(entries, [&](const FolderEntry& entry) {
    return sockets.contains(read_link(folder->get(), entry.name).value_or(""));
  });
}

}  // namespace

void NetworkEvents::note_socket(pid_t thread, const sandbox::JailRoot& root) {
  const std::scoped_lock lock(mutex_);
  if (!tables_) tables_ = root.open("/proc/1/net", O_PATH | O_DIRECTORY).value_or(Fd());
  std::erase(makers_, thread);
  makers_.push_front(thread);
  if (makers_.size() > kMostMakers) makers_.pop_back();
}

pid_t NetworkEvents::holder_of(const gateway::Client& client) {
  std::unique_lock lock(mutex_);
  const std::deque<pid_t> makers = makers_;
  if (!tables_) return 0;
  lock.unlock();
  const std::set<std::string> sockets = sockets_on(tables_, client);
  if (sockets.empty()) return 0;
  const auto found = std::ranges::find_if(makers, [&](pid_t thread) { return holds_any(thread, sockets); });
  return found == makers.end() ? 0 : process_of(*found);
}

void NetworkEvents::explain(const gateway::Client& client, const journal::Decision& refusal) {
  if (refusal.actor.owns_screen || !searches_.allows(client.port, refusal.target)) return;
  const pid_t holder = holder_of(client);
  if (holder == 0 || !explanations_.allows(holder, refusal.target)) return;
  sandbox::explain_to(hold_process(holder), decisions_.explanation_of(refusal));
}

void NetworkEvents::take_question(const Event& event, const journal::Decision& about, const Reply& reply) {
  const bool is_request = contains(about.target, ' ');
  if (is_request && event.author == policy::Author::stock && about.rule != "network.default" &&
      exec_policy_.is_within_stock_approval(holder_of(event.client))) {
    decisions_.allowed({about.action, about.target, about.rule, about.origin, "its command was approved"});
    return reply({GatewayOrder::Kind::reply, event.ticket, true});
  }
  const approvals::Question question{.about = about, .is_shared = !is_request};
  approval_queue_.ask(
      question, approval_queue_.would_wait(question) ? hold_process(holder_of(event.client)) : Fd(),
      [this, reply, ticket = event.ticket, client = event.client](const auto& refusal) {
        if (refusal) explain(client, *refusal);
        reply({GatewayOrder::Kind::reply, ticket, !refusal, MessageText(refusal ? refusal->reason : "")});
      });
}

void NetworkEvents::take(const Event& event, const Reply& reply) {
  journal::Decision decision{Action::net,        event.target.str(),
                             event.rule.str(),   {event.file.str(), event.line},
                             event.reason.str(), {event.remedy_key.str(), event.remedy.str()}};
  // The gateway reads hostile bytes, and "always" writes this into a policy.
  if (!decision.remedy.key.starts_with("network.")) decision.remedy = {};
  if (decision.remedy.key == "network.allow" && decision.target.ends_with(":22")) {
    const std::string host = decision.target.substr(0, decision.target.rfind(':'));
    decision.reason = fmt::format("not allowed; `licol allow --ssh git@{}` lets git log in there", host);
    decision.remedy = {"ssh.allow", "git@" + host};
  }
  decision.actor = is_main_jail_ ? step_tracker_.main_actor() : journal::Actor{step_tracker_.step_of_tool(0)};
  if (decision.actor.is_harness && decision.remedy.key == "network.allow") {
    decision.remedy.key = "agent.allow";
    decision.reason = "it is none of the harness's hosts; allow under [agent] adds one";
  }
  // Another call may be the one. Its socket is still open only if the gateway waits for us.
  if (decision.actor.step != 0 && event.ticket != 0 && lookups_.allows(event.client.port, decision.target)) {
    if (const pid_t holder = holder_of(event.client); holder != 0)
      decision.actor = step_tracker_.actor_of(holder);
  }
  switch (event.kind) {
    case Event::Kind::allowed: return decisions_.allowed(decision);
    case Event::Kind::question: return take_question(event, decision, reply);
    case Event::Kind::unreachable: return traffic_.unreachable(decision.target, decision.reason);
    case Event::Kind::traffic:
      return traffic_.count(decision.target, {event.connections, event.sent, event.received});
    case Event::Kind::refused:
      decisions_.refused(decision);
      if (event.ticket == 0) return;
      explain(event.client, decision);
      return reply({GatewayOrder::Kind::reply, event.ticket});
    case Event::Kind::done:
    case Event::Kind::changed_rules:
    case Event::Kind::failed: return;
  }
}

void NetworkEvents::report_loss(const std::string& reason) {
  const std::string message = "the jail has no network: " + reason;
  notify_(message);
  journal_.warn(message);
}

}  // namespace licol::network
