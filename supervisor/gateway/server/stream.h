// One end of a connection, with or without TLS. All of the gateway's traffic is on one thread, and a failure
// of input or output is an exception that ends the connection.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "supervisor/gateway/server/authority.h"

namespace licol::gateway {

namespace asio = boost::asio;
using Socket = asio::ip::tcp::socket;
using Clock = std::chrono::steady_clock;
template <typename T = void>
using Task = asio::awaitable<T>;

constexpr std::uint64_t kUntilEnd = std::numeric_limits<std::uint64_t>::max();

class Stream {
 public:
  explicit Stream(const asio::any_io_executor& executor) : socket_(executor) {}

  void adopt(Socket socket);
  [[nodiscard]] Socket& socket() { return socket_; }
  [[nodiscard]] bool is_open() const { return socket_.is_open(); }

  // Adds to `input`. Returns false at the end of the stream. It holds no buffer while it waits.
  Task<bool> read();
  Task<> write(std::string bytes);
  // Passes on `count` bytes, or with kUntilEnd all that come, starting with what is in `input`.
  Task<> pass_to(Stream& other, std::uint64_t count);
  // Tells the peer that nothing more comes. It may still send.
  Task<> end_output();
  // Tells the peer that the connection has failed, and ends every wait on it.
  void reset();

  // What is in `input` counts as the start of the handshake. Returns why it failed, or nothing.
  Task<std::string> start_tls(TlsSession session);

  std::string input;        // Read, and not yet used.
  std::uint64_t taken = 0;  // Bytes read, and written, in all.
  std::uint64_t given = 0;

 private:
  // Waits for what OpenSSL wants. Returns false if it wants nothing, since the call has failed for good.
  Task<bool> await_tls(int returned);
  Task<> take_turns(std::size_t bytes);
  Task<> await_room_in(Stream& other);
  Task<> await_batch(std::uint64_t most);
  Task<std::uint64_t> splice_to(Stream& other, std::uint64_t most);

  Socket socket_;
  TlsSession tls_;
  std::size_t since_pause_ = 0;
  ssize_t last_batch_ = 0;
};

// Lets one task wait until another has changed something.
class Signal {
 public:
  explicit Signal(const asio::any_io_executor& executor) : timer_(executor, Clock::time_point::max()) {}
  Task<> wait();
  void wake() { timer_.cancel(); }

 private:
  asio::steady_timer timer_;
};

}  // namespace licol::gateway
