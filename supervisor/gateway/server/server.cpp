#include "supervisor/gateway/server/server.h"

#include <netinet/ip.h>
#include <sched.h>
#include <sys/prctl.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <list>

#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/sockets.h"
#include "supervisor/gateway/server/name_table.h"
#include "supervisor/gateway/server/outbound.h"
#include "supervisor/gateway/wire/dns.h"

namespace licol::gateway {
namespace {

constexpr std::size_t kMostConnections = 4096;
constexpr std::size_t kDescriptorsPerConnection = 4;
constexpr int kPacketsPerTurn = 512;
// For what the jail sent just before it ended.
constexpr std::chrono::milliseconds kLastBytesTimeout{500};

class Server {
 public:
  Server(const Channel& supervisor, GatewayState& state)
      : supervisor_(supervisor),
        state_(state),
        rules_(state.config.network),
        reporter_(supervisor),
        dialer_(state.config, rules_),
        names_(rules_, state.config.can_ask),
        services_{state.config, rules_, dialer_, reporter_, state.authority, state.logins} {}

  Result<> run(Fd init) {
    // The user owns the jail's user namespace, and so may enter it. That gives no power over the host.
    TRY(sys(setns(init.get(), CLONE_NEWUSER), "enter the jail"));
    auto [socket_factory, listeners] = TRY(JailSocketFactory::start(init, ports_, state_.config.network));
    init.reset();
    socket_factory_.emplace(std::move(socket_factory));
    listeners_ = std::move(listeners);
    for (Listener& listener : listeners_.outbound) start(accept_at(std::move(listener), Way::outbound));
    for (Listener& listener : listeners_.host_ports) start(accept_at(std::move(listener), Way::to_host_port));
    for (Listener& listener : state_.published) start(accept_at(std::move(listener), Way::published));
    start(whenever_readable(listeners_.questions.get(), &Server::answer_questions));
    for (const Fd* raw : {&listeners_.tcp_attempts, &listeners_.udp_attempts})
      start(whenever_readable(raw->get(), &Server::note_attempts));
    start(keep_time());
    start(await_end());
    TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide the gateway"));
    TRY(confine_thread());
    TRY(supervisor_.send(Event{Event::Kind::done}, std::array{listeners_.sink.get()}));
    listeners_.sink.reset();
    context_.run();
    return fail("the gateway has nothing left to do");
  }

 private:
  // These never end, and the gateway cannot do without one.
  void start(Task<> task) {
    asio::co_spawn(context_, std::move(task), [](const std::exception_ptr& /*failure*/) { _exit(1); });
  }

  Task<> whenever_readable(int source, void (Server::*take)()) {
    asio::posix::stream_descriptor watched(context_, source);
    while (true) {
      co_await watched.async_wait(asio::posix::stream_descriptor::wait_read, asio::use_awaitable);
      (this->*take)();
    }
  }

  void answer_questions() {
    std::array<char, 1500> message;
    for (int turn = 0; turn < kPacketsPerTurn; ++turn) {
      sockaddr_in asker{};
      socklen_t asker_size = sizeof asker;
      auto* generic = reinterpret_cast<sockaddr*>(&asker);
      const ssize_t size =
          recvfrom(listeners_.questions.get(), message.data(), message.size(), 0, generic, &asker_size);
      if (size < 0) return;
      std::optional<Refusal> refusal;
      std::string reply = answer_question(
          {message.data(), static_cast<std::size_t>(size)},
          [&](const std::string& name) -> std::optional<in_addr_t> {
            auto address = names_.address_of(name);
            if (address) return *address;
            refusal = std::move(address.error());
            return std::nullopt;
          },
          [&](const std::string& name) {
            refusal = refusal_of_form(name, "SRV records are not looked up; name the host itself");
          });
      if (refusal) {
        asio::co_spawn(context_, refuse_name(std::move(*refusal), std::move(reply), asker), asio::detached);
      } else {
        send_reply(reply, asker);
      }
    }
  }

  Task<> refuse_name(Refusal refusal, std::string reply, sockaddr_in asker) {
    const Client client{ntohs(asker.sin_port), true};
    co_await reporter_.await_decision(std::move(refusal), client);
    send_reply(reply, asker);
  }

  void send_reply(const std::string& reply, const sockaddr_in& asker) const {
    if (reply.empty()) return;
    sendto(listeners_.questions.get(), reply.data(), reply.size(), 0,
           reinterpret_cast<const sockaddr*>(&asker), sizeof asker);
  }

  // The kernel has refused these already. Both protocols start with two ports.
  void note_attempts() {
    for (const Fd* raw : {&listeners_.tcp_attempts, &listeners_.udp_attempts}) {
      std::array<std::uint8_t, 64> packet{};  // The longest IP header, and the ports.
      for (int turn = 0; turn < kPacketsPerTurn && recv(raw->get(), packet.data(), packet.size(), 0) > 0;
           ++turn) {
        iphdr header{};
        std::memcpy(&header, packet.data(), sizeof header);
        const std::size_t at = header.ihl * 4U + 2;
        const policy::Endpoint endpoint{names_.host_at(ntohl(header.daddr)),
                                        static_cast<std::uint16_t>(packet.at(at) << 8 | packet.at(at + 1))};
        if (header.protocol == IPPROTO_UDP) {
          reporter_.refused(refusal_of_form(endpoint.text() + "/udp", "only TCP is relayed"));
        } else if (!ports_.contains(endpoint.port)) {
          policy::Decision decision = rules_.judge_connection(endpoint);
          decision.verdict = policy::Verdict::deny;  // Had there been anyone to ask, the port would be open.
          reporter_.refused(refusal_by_rule(endpoint.text(), decision, entry_for(endpoint)));
        }
      }
    }
  }

  Task<> accept_at(Listener listener, Way way) {
    asio::ip::tcp::acceptor acceptor(context_, protocol_for(listener.family), listener.socket.release());
    asio::steady_timer rest(context_);
    while (true) {
      boost::system::error_code error;
      Socket accepted = co_await acceptor.async_accept(asio::redirect_error(asio::use_awaitable, error));
      if (!error) {
        asio::co_spawn(context_, serve_one(std::move(accepted), way, listener.ports),
                       [](const std::exception_ptr& /*broken*/) {});
        continue;
      }
      rest.expires_after(std::chrono::milliseconds(10));  // Until a descriptor is free.
      co_await rest.async_wait(asio::use_awaitable);
    }
  }

  static asio::ip::tcp protocol_for(int family) {
    return family == AF_INET ? asio::ip::tcp::v4() : asio::ip::tcp::v6();
  }

  Task<> serve_one(Socket accepted, Way way, policy::PortPair ports) {
    Route route;
    route.endpoint.port = ports.on_host;
    route.endpoint.host = way == Way::outbound
                              ? names_.host_at(accepted.local_endpoint().address().to_v4().to_uint())
                          : way == Way::published ? "published"
                                                  : "localhost";
    const policy::Endpoint& named_server = state_.config.named_server;
    if (way == Way::to_host_port && ports.on_host == named_server.port &&
        policy::is_loopback(named_server.host)) {
      way = Way::outbound;
      route.endpoint = named_server;
    }
    const std::string target = route.endpoint.text();
    const auto connection = connections_.emplace(connections_.end(), services_, std::move(accepted), target);
    std::optional<Refusal> refusal;
    try {
      if (connections_.size() > most_connections_)
        throw Refused(
            refusal_of_form(target, fmt::format("a run may have {} connections open", most_connections_)));
      if (way == Way::outbound) {
        route.connection_decision = rules_.judge_connection(route.endpoint);
        if (route.endpoint == named_server) route.connection_decision.names_address = true;
        co_await admit_and_serve(*connection, route);
      } else {
        co_await bridge(*connection, way, ports);
      }
    } catch (const Refused& refused) {
      refusal = refused.refusal;
    } catch (const std::exception&) {
      connection->reset();
    }
    if (refusal) {
      co_await connection->await_decision(std::move(*refusal));
      connection->reset();
    }
    connections_.erase(connection);
  }

  static Task<> admit_and_serve(Connection& connection, Route& route) {
    if (route.connection_decision.verdict != policy::Verdict::allow) {
      const Refusal pending =
          refusal_by_rule(route.endpoint.text(), route.connection_decision, entry_for(route.endpoint));
      const std::optional<Refusal> confirmed = co_await connection.await_decision(pending);
      if (confirmed) {
        connection.reset();
        co_return;
      }
      route.is_approved = true;
    }
    co_await serve_outbound(connection, route);
  }

  // From one loopback to the other.
  Task<> bridge(Connection& connection, Way way, policy::PortPair ports) {
    connection.client_is_host = way == Way::published;
    boost::system::error_code error;
    for (const int family : kLoopbackFamilies) {
      Socket socket(context_);
      if (way == Way::published) {
        Result<Fd> inside = socket_factory_->make_socket(family);
        if (!inside) continue;
        socket.assign(protocol_for(family), inside->release());
      }
      const asio::ip::tcp::endpoint far(asio::ip::make_address(family == AF_INET ? "127.0.0.1" : "::1"),
                                        way == Way::published ? ports.in_jail : ports.on_host);
      co_await socket.async_connect(far, asio::redirect_error(asio::use_awaitable, error));
      if (error) continue;
      connection.server.adopt(std::move(socket));
      co_await connection.relay();
      co_return;
    }
    if (way == Way::to_host_port)
      reporter_.unreachable(fmt::format("localhost:{}", ports.on_host), "nothing listens there on the host");
    connection.reset();
  }

  Task<> keep_time() {
    asio::steady_timer second(context_);
    while (true) {
      second.expires_after(std::chrono::seconds(1));
      co_await second.async_wait(asio::use_awaitable);
      for (Connection& connection : connections_) connection.tick();
      reporter_.flush();
    }
  }

  // A step begins in an empty jail, so no connection is left that the earlier rules have let through.
  void change_rules() {
    rules_ = policy::NetRules(network_of_step(state_.config, step_));
    while (failed_with(supervisor_.send(Event{Event::Kind::changed_rules}), EAGAIN))
      is_ready(supervisor_.fd(), -1, POLLOUT);
  }

  // Returns false when it is time to finish.
  bool take_orders() {
    while (is_ready(supervisor_.fd())) {
      auto order = supervisor_.receive<GatewayOrder>();
      if (!order) _exit(1);
      if (order->message.kind == GatewayOrder::Kind::enter_step) {
        step_ = order->message.ticket;
        change_rules();
      } else if (order->message.kind == GatewayOrder::Kind::widen && order->fds.size() == 1) {
        const auto encoded = read_all(order->fds[0].get(), std::numeric_limits<std::size_t>::max());
        policy::Network wider = decode_config(encoded.value()).network;
        wider.proxy = state_.config.network.proxy;
        state_.config.network = std::move(wider);
        change_rules();
      } else if (order->message.kind == GatewayOrder::Kind::listen && order->fds.size() == 1) {
        const GatewayOrder& added = order->message;
        if (added.way == Way::outbound) ports_.insert(added.ports.on_host);
        const int family = socket_option(order->fds[0], SO_DOMAIN);
        start(accept_at({std::move(order->fds[0]), family, added.ports}, added.way));
      } else if (order->message.kind == GatewayOrder::Kind::host_files && order->fds.size() == 2) {
        dialer_.resolver().follow(read_all(order->fds[0].get(), kLargestHostsFile).value_or(""),
                                  read_all(order->fds[1].get(), kLargestHostsFile).value_or(""));
      } else if (order->message.kind == GatewayOrder::Kind::reply) {
        reporter_.take_reply(order->message);
      } else {
        return false;
      }
    }
    return true;
  }

  Task<> await_end() {
    asio::posix::stream_descriptor watched(context_, supervisor_.fd());
    for (bool goes_on = true; goes_on;) {
      co_await watched.async_wait(asio::posix::stream_descriptor::wait_read, asio::use_awaitable);
      goes_on = take_orders();
    }
    watched.native_non_blocking(false);  // The wait has changed that, and no report may be lost.
    const auto ended = Clock::now();
    const auto is_renewing = [&] { return state_.logins && state_.logins->is_locked(); };
    asio::steady_timer moment(context_);
    do {
      moment.expires_after(std::chrono::milliseconds(1));
      co_await moment.async_wait(asio::use_awaitable);
    } while (!connections_.empty() &&
             Clock::now() - ended < (is_renewing() ? gateway::kRenewalTimeout : kLastBytesTimeout));
    for (Connection& connection : connections_) connection.report_traffic();
    reporter_.flush();
    _exit(supervisor_.send(Event{Event::Kind::done}) ? 0 : 1);
  }

  static constexpr std::array kLoopbackFamilies{AF_INET, AF_INET6};

  const Channel& supervisor_;
  GatewayState& state_;
  policy::NetRules rules_;
  std::uint64_t step_ = 0;
  std::set<std::uint16_t> ports_ =
      policy::NetRules(network_of_any_step(state_.config)).ports(state_.config.can_ask);
  std::size_t most_connections_ =
      std::min<std::size_t>(kMostConnections, raise_descriptor_limit() / kDescriptorsPerConnection);
  Reporter reporter_;
  Dialer dialer_;
  NameTable names_;
  Services services_;
  asio::io_context context_{1};
  asio::steady_timer primer_{context_};  // Has Asio make its descriptors while that is still allowed.
  std::optional<JailSocketFactory> socket_factory_;
  JailListeners listeners_;
  std::list<Connection> connections_;
};

}  // namespace

Result<> serve(const Channel& supervisor, GatewayState& state, Fd init) {
  return Server(supervisor, state).run(std::move(init));
}

}  // namespace licol::gateway
