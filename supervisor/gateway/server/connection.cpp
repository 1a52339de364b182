#include "supervisor/gateway/server/connection.h"

#include <boost/asio/co_spawn.hpp>

namespace licol::gateway {

Connection::Connection(const Services& shared, Socket accepted, std::string target)
    : services(shared),
      client(accepted.get_executor()),
      server(accepted.get_executor()),
      target_(std::move(target)) {
  client.adopt(std::move(accepted));
}

Task<std::optional<policy::Proxy>> Connection::dial(const Route& route, bool is_plain_http) {
  Refusal question;
  try {
    auto proxy = co_await services.dialer.dial(server, route, is_plain_http);
    services.reporter.allowed(target_, route.connection_decision);
    mark_open();
    co_return proxy;
  } catch (const Refused& refused) {
    if (!refused.refusal.is_question()) throw;
    question = refused.refusal;
  } catch (const std::exception& error) {
    services.reporter.unreachable(target_, error.what());
    throw;
  }
  std::optional<Refusal> confirmed = co_await await_decision(question);
  if (confirmed) {
    confirmed->decision.verdict = policy::Verdict::deny;
    throw Refused(*confirmed);
  }
  Route approved = route;
  approved.approved_address = question.remedy.entry.substr(question.remedy.entry.find(' ') + 1);
  co_return co_await dial(approved, is_plain_http);
}

Task<> Connection::run_both(Task<> one, Task<> other) {
  const auto executor = co_await asio::this_coro::executor;
  Signal ended(executor);
  int running = 2;
  std::exception_ptr first_failure;
  const auto on_end = [&](const std::exception_ptr& failure) {
    if (failure && !first_failure) first_failure = failure;
    if (failure) reset();
    --running;
    ended.wake();
  };
  asio::co_spawn(executor, std::move(one), on_end);
  asio::co_spawn(executor, std::move(other), on_end);
  while (running > 0) co_await ended.wait();
  if (first_failure) std::rethrow_exception(first_failure);
}

Task<> Connection::relay_one_way(Stream& from, Stream& to) {
  co_await from.pass_to(to, kUntilEnd);
  co_await to.end_output();
}

Task<> Connection::relay() {
  mark_open();
  return run_both(relay_one_way(client, server), relay_one_way(server, client));
}

Task<std::optional<Refusal>> Connection::await_decision(Refusal refusal) {
  boost::system::error_code gone;
  const Client asker{client_is_host ? std::uint16_t{0} : client.socket().remote_endpoint(gone).port()};
  ++pending_decisions_;
  std::optional<Refusal> confirmed = co_await services.reporter.await_decision(std::move(refusal), asker);
  --pending_decisions_;
  last_active_ = Clock::now();
  co_return confirmed;
}

void Connection::reset() {
  client.reset();
  server.reset();
}

void Connection::tick() {
  if (server.given != reported_sent_ || server.taken != reported_received_) last_active_ = Clock::now();
  report_traffic();
  if (pending_decisions_ == 0 && Clock::now() - last_active_ > timeout_) reset();
}

void Connection::report_traffic() {
  const std::uint64_t sent = server.given - std::exchange(reported_sent_, server.given);
  const std::uint64_t received = server.taken - std::exchange(reported_received_, server.taken);
  if (sent + received == 0 && (is_counted_ || !server.is_open())) return;
  services.reporter.count(target_, std::exchange(is_counted_, true) ? 0 : 1, client_is_host ? received : sent,
                          client_is_host ? sent : received);
}

}  // namespace licol::gateway
