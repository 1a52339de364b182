#include "supervisor/gateway/server/outbound.h"

#include "policy/syntax/text.h"
#include "supervisor/gateway/server/http_relay.h"
#include "supervisor/gateway/wire/first_bytes.h"
#include "supervisor/gateway/wire/tokens.h"

namespace licol::gateway {
namespace {

// A fatal "access denied", which clients put in their message.
constexpr std::string_view kTlsDenial{"\x15\x03\x03\x00\x02\x02\x31", 7};

class Outbound {
 public:
  Outbound(Connection& connection, const Route& route)
      : connection_(connection), route_(route), client_(connection.client) {}

  Task<> serve() {
    const bool is_inspected =
        route_.connection_decision.checks_requests || has_secrets(false) || has_secrets(true);
    const bool takes_any_protocol = route_.connection_decision.names_port && !is_inspected;
    // Proxies seldom open a tunnel to port 80, so there the client's opening decides.
    if (takes_any_protocol &&
        (route_.endpoint.port != 80 || !connection_.services.dialer.proxy_for(route_.endpoint))) {
      co_await serve_any_protocol();
      co_return;
    }
    while (protocol_of(client_.input) == Protocol::undecided) {
      const bool has_more = co_await client_.read();
      if (!has_more) co_return;
    }
    const Protocol protocol = protocol_of(client_.input);
    if (protocol == Protocol::other && !takes_any_protocol) {
      refuse(is_inspected ? "only HTTP/1 can be checked against this host's rules and credentials"
                          : fmt::format("it is neither TLS nor HTTP/1; --net {} allows any protocol",
                                        route_.endpoint.text()));
    }
    if (protocol == Protocol::tls) co_await check_hello();
    if (protocol != Protocol::http) {
      if (!route_.connection_decision.checks_requests && !has_secrets(false)) {
        co_await connection_.dial(route_, false);
        co_await connection_.relay();
        co_return;
      }
      const std::string failure =
          co_await client_.start_tls(connection_.services.authority->accept_as(route_.endpoint.host));
      if (!failure.empty())
        refuse(fmt::format(
            "TLS with the gateway failed ({}); the client must speak HTTP/1 and trust $SSL_CERT_FILE",
            failure));
    }
    co_await relay_http(connection_, route_, protocol == Protocol::tls, keys(protocol == Protocol::http));
  }

 private:
  [[noreturn]] void refuse(std::string reason) const {
    throw Refused(refusal_of_form(route_.endpoint.text(), std::move(reason)));
  }

  [[nodiscard]] std::vector<Swap> keys(bool is_plain) const {
    std::vector<Swap> found;
    for (const Key& key : connection_.services.config.keys) {
      const auto is_this_host = [&](const auto& written) {
        return is_key_host(written.value, route_.endpoint, is_plain);
      };
      if (std::ranges::any_of(key.hosts, is_this_host)) found.push_back({key.real, key.stand_in});
    }
    return found;
  }

  [[nodiscard]] bool has_secrets(bool is_plain) const {
    return !keys(is_plain).empty() ||
           !ServersLogins(connection_.services.config.logins.kinds, route_.endpoint, is_plain).is_empty();
  }

  Task<> check_hello() {
    Hello hello = read_hello(client_.input);
    while (hello.state == Hello::State::incomplete) {
      const bool has_more = co_await client_.read();
      hello = has_more ? read_hello(client_.input) : Hello();
    }
    if (hello.state == Hello::State::malformed) refuse("its TLS hello is malformed");
    if (hello.server_name.empty() || policy::normal_host(hello.server_name) == route_.endpoint.host)
      co_return;
    co_await client_.write(std::string(kTlsDenial));
    refuse("TLS asks for another host, " + policy::excerpt(hello.server_name));
  }

  // The server may be the one to speak first, so it is dialled at once.
  Task<> serve_any_protocol() {
    co_await connection_.dial(route_, false);
    if (connection_.server.input.empty()) co_await await_either_end();
    if (has_sent_a_request_line()) {
      co_await relay_http(connection_, route_, false, keys(true));
    } else {
      co_await connection_.run_both(watch_client(), Connection::relay_one_way(connection_.server, client_));
    }
  }

  [[nodiscard]] bool has_sent_a_request_line() const {
    std::array<char, kLongestHead> block;
    const ssize_t size = recv(client_.socket().native_handle(), block.data(), block.size(), MSG_PEEK);
    return size > 0 && protocol_of({block.data(), static_cast<std::size_t>(size)}) == Protocol::http;
  }

  Task<> await_either_end() {
    Signal woken(client_.socket().get_executor());
    int waiting = 2;
    const auto on_ready = [&](boost::system::error_code ignored) {
      for (Stream* stream : {&client_, &connection_.server}) stream->socket().cancel(ignored);
      --waiting;
      woken.wake();
    };
    for (Stream* stream : {&client_, &connection_.server})
      stream->socket().async_wait(Socket::wait_read, on_ready);
    while (waiting > 0) co_await woken.wait();
  }

  // Text is passed on as it comes, since the client may wait for a reply. No server acts on half a request
  // line.
  Task<> watch_client() {
    std::string opening;
    while (protocol_of(opening) == Protocol::undecided) {
      const bool has_more = co_await client_.read();
      if (!has_more) break;
      const std::size_t passed = opening.size();
      opening += client_.input;
      const Protocol protocol = protocol_of(opening);
      if (protocol == Protocol::http) refuse("the first line of its HTTP request came in pieces");
      if (protocol == Protocol::tls) {
        client_.input = opening;
        co_await check_hello();
        client_.input.erase(0, passed);
      }
      co_await client_.pass_to(connection_.server, client_.input.size());
    }
    opening = std::string();
    co_await Connection::relay_one_way(client_, connection_.server);
  }

  Connection& connection_;
  const Route& route_;
  Stream& client_;
};

}  // namespace

Task<> serve_outbound(Connection& connection, const Route& route) {
  Outbound outbound(connection, route);
  co_await outbound.serve();
}

}  // namespace licol::gateway
