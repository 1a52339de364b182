#include "supervisor/gateway/server/resolver.h"

#include <boost/asio/redirect_error.hpp>

#include "policy/network/host_name.h"
#include "sandbox/os/files.h"
#include "supervisor/gateway/common/protocol.h"
#include "supervisor/gateway/wire/dns.h"

namespace licol::gateway {
namespace {

constexpr std::size_t kMostServers = 3;
constexpr int kRounds = 2;
constexpr std::chrono::seconds kAnswerTimeout{2};
constexpr std::uint32_t kLongestKeptSeconds = 60;
constexpr std::size_t kMostKnown = 1024;

std::string text_of_host_file(const char* path) {
  return read_file(AT_FDCWD, path, kLargestHostsFile).value_or("");
}

}  // namespace

Resolver::Resolver() {
  follow(text_of_host_file("/etc/hosts"), text_of_host_file("/etc/resolv.conf"));
}

void Resolver::follow(const std::string& hosts, const std::string& resolv_conf) {
  listed_ = read_hosts(hosts);
  known_.clear();
  servers_.clear();
  for (const std::string& server : read_name_servers(resolv_conf)) {
    boost::system::error_code malformed;
    const auto address = asio::ip::make_address(server, malformed);
    if (!malformed && servers_.size() < kMostServers) servers_.emplace_back(address, 53);
  }
  if (servers_.empty()) servers_.emplace_back(asio::ip::address_v4::loopback(), 53);
}

Task<std::optional<Resolver::Known>> Resolver::ask(
    asio::ip::udp::endpoint server, std::string host) {  // NOLINT(performance-unnecessary-value-param)
  const auto executor = co_await asio::this_coro::executor;
  const auto socket = std::make_shared<asio::ip::udp::socket>(executor);
  const std::array questions{make_question(host, AF_INET), make_question(host, AF_INET6)};
  boost::system::error_code error;
  socket->connect(server, error);
  for (const std::string& question : questions) {
    if (!error) socket->send(asio::buffer(question), 0, error);
  }
  asio::steady_timer timeout(executor, kAnswerTimeout);
  timeout.async_wait([socket](boost::system::error_code ignored) { socket->close(ignored); });

  std::array<std::optional<DnsAnswer>, 2> answers;
  std::string message(4096, '\0');
  while (!error && !(answers[0] && answers[1])) {
    const std::size_t size = co_await socket->async_receive(asio::buffer(message),
                                                            asio::redirect_error(asio::use_awaitable, error));
    for (std::size_t index = 0; index < answers.size(); ++index) {
      if (!answers.at(index)) answers.at(index) = read_answer(message.substr(0, size), questions.at(index));
    }
  }
  Known known;
  std::uint32_t seconds = kLongestKeptSeconds;
  bool is_certain = true;
  for (const std::optional<DnsAnswer>& answer : answers) {
    is_certain = is_certain && answer && !answer->has_failed;
    if (!answer) continue;
    known.addresses.insert(known.addresses.end(), answer->addresses.begin(), answer->addresses.end());
    seconds = std::min(seconds, answer->seconds);
  }
  known.until = Clock::now() + std::chrono::seconds(seconds);
  if (known.addresses.empty() && !is_certain) co_return std::nullopt;
  co_return known;
}

Task<Addresses> Resolver::resolve(std::string host) {  // NOLINT(performance-unnecessary-value-param)
  if (policy::class_of_address(host)) co_return Addresses(1, host);
  if (is_listed(host)) co_return listed_.at(host);
  if (const auto known = known_.find(host); known != known_.end() && Clock::now() < known->second.until)
    co_return known->second.addresses;
  for (std::size_t attempt = 0; attempt < kRounds * servers_.size(); ++attempt) {
    const std::optional<Known> answer = co_await ask(servers_[attempt % servers_.size()], host);
    if (!answer) continue;
    if (answer->addresses.empty()) throw std::runtime_error("the name does not exist");
    if (known_.size() == kMostKnown) known_.clear();
    known_[host] = *answer;
    co_return answer->addresses;
  }
  throw std::runtime_error("no name server answers");
}

}  // namespace licol::gateway
