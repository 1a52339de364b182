#include "supervisor/gateway/server/stream.h"

#include <fcntl.h>
#include <openssl/err.h>

#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>

#include "sandbox/os/files.h"

namespace licol::gateway {
namespace {

constexpr std::size_t kReadBytes = 64 << 10;
constexpr int kPipeBytes = 1 << 20;
constexpr int kLargestBatch = 4 << 20;  // A pipe counts pieces, and a socket's may be larger than a page.
constexpr int kTorrentBytes = 256 << 10;
constexpr int kGatheredBytes = 2 << 20;
constexpr std::chrono::milliseconds kLongestGathering{4};
constexpr std::size_t kMostIdlePipes = 4;
constexpr std::size_t kBytesPerTurn = 1 << 20;

// A connection has a pipe only while bytes are on their way through it.
std::vector<Pipe> idle_pipes;

[[noreturn]] void throw_errno() {
  throw std::system_error(errno, std::generic_category());
}

Pipe borrow_pipe() {
  if (!idle_pipes.empty()) {
    Pipe pipe = std::move(idle_pipes.back());
    idle_pipes.pop_back();
    return pipe;
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw_errno();
  fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes);  // A smaller one is only slower.
  return {Fd(ends[0]), Fd(ends[1])};
}

void give_back(Pipe pipe) {
  if (idle_pipes.size() < kMostIdlePipes) idle_pipes.push_back(std::move(pipe));
}

}  // namespace

void Stream::adopt(Socket socket) {
  socket_ = std::move(socket);
  socket_.non_blocking(true);
  socket_.set_option(asio::ip::tcp::no_delay(true));  // The sender has already gathered what it wanted to.
}

// A stream that never has to wait must not starve the others.
Task<> Stream::take_turns(std::size_t bytes) {
  taken += bytes;
  since_pause_ += bytes;
  if (since_pause_ < kBytesPerTurn) co_return;
  since_pause_ = 0;
  co_await asio::post(socket_.get_executor(), asio::use_awaitable);
}

Task<bool> Stream::await_tls(int returned) {
  const int wish = SSL_get_error(tls_.get(), returned);
  if (wish != SSL_ERROR_WANT_READ && wish != SSL_ERROR_WANT_WRITE) co_return false;
  if (wish == SSL_ERROR_WANT_READ && SSL_get_rbio(tls_.get()) != SSL_get_wbio(tls_.get())) {
    BIO_up_ref(SSL_get_wbio(tls_.get()));  // What was read before the handshake is used up.
    SSL_set0_rbio(tls_.get(), SSL_get_wbio(tls_.get()));
    co_return true;
  }
  co_await socket_.async_wait(wish == SSL_ERROR_WANT_READ ? Socket::wait_read : Socket::wait_write,
                              asio::use_awaitable);
  co_return true;
}

Task<std::string> Stream::start_tls(TlsSession session) {
  tls_ = std::move(session);
  BIO* early = BIO_new(BIO_s_mem());
  BIO_write(early, input.data(), static_cast<int>(input.size()));
  input = std::string();
  SSL_set_bio(tls_.get(), early, BIO_new_socket(socket_.native_handle(), BIO_NOCLOSE));
  while (is_open()) {
    ERR_clear_error();
    const int returned = SSL_do_handshake(tls_.get());
    if (returned == 1) co_return "";
    const bool goes_on = co_await await_tls(returned);
    if (!goes_on) break;
  }
  const long verdict = SSL_get_verify_result(tls_.get());
  const char* reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                            : ERR_reason_error_string(ERR_peek_error());
  co_return reason != nullptr ? reason : "the connection ended";
}

Task<bool> Stream::read() {
  static std::array<char, kReadBytes> block;
  // After a reset, the number that OpenSSL holds may be another connection's.
  while (is_open()) {
    if (tls_) ERR_clear_error();
    const ssize_t size = tls_ ? SSL_read(tls_.get(), block.data(), block.size())
                              : recv(socket_.native_handle(), block.data(), block.size(), 0);
    if (size > 0) {
      input.append(block.data(), static_cast<std::size_t>(size));
      co_await take_turns(static_cast<std::size_t>(size));
      co_return true;
    }
    if (tls_ ? SSL_get_error(tls_.get(), static_cast<int>(size)) == SSL_ERROR_ZERO_RETURN : size == 0)
      co_return false;
    if (!tls_ && errno != EAGAIN) throw_errno();
    input.shrink_to_fit();
    if (tls_) {
      const bool goes_on = co_await await_tls(static_cast<int>(size));
      if (!goes_on) break;
    } else {
      co_await socket_.async_wait(Socket::wait_read, asio::use_awaitable);
    }
  }
  throw std::runtime_error("the connection broke");
}

Task<> Stream::write(
    std::string bytes) {  // NOLINT(performance-unnecessary-value-param): it outlives the call.
  for (std::string_view rest = bytes; !rest.empty();) {
    if (!is_open()) throw std::runtime_error("the connection broke");
    if (tls_) ERR_clear_error();
    const ssize_t size = tls_ ? SSL_write(tls_.get(), rest.data(), static_cast<int>(rest.size()))
                              : send(socket_.native_handle(), rest.data(), rest.size(), 0);
    if (size > 0) {
      rest.remove_prefix(static_cast<std::size_t>(size));
      given += static_cast<std::uint64_t>(size);
    } else if (tls_) {
      const bool goes_on = co_await await_tls(static_cast<int>(size));
      if (!goes_on) throw std::runtime_error("the connection broke");
    } else {
      if (errno != EAGAIN) throw_errno();
      co_await socket_.async_wait(Socket::wait_write, asio::use_awaitable);
    }
  }
}

Task<> Stream::await_room_in(Stream& other) {
  // Or each packet that arrives here meanwhile would wake the gateway for nothing.
  socket_.set_option(Socket::receive_low_watermark(kGatheredBytes));
  co_await other.socket_.async_wait(Socket::wait_write, asio::use_awaitable);
  socket_.set_option(Socket::receive_low_watermark(1));
}

// A fast stream is left to gather for a moment, as each waking of the gateway takes a CPU from its ends.
Task<> Stream::await_batch(std::uint64_t most) {
  if (last_batch_ < kTorrentBytes) {
    co_await socket_.async_wait(Socket::wait_read, asio::use_awaitable);
    co_return;
  }
  const auto timeout = std::make_shared<asio::steady_timer>(socket_.get_executor(), kLongestGathering);
  timeout->async_wait([this, waiting = std::weak_ptr(timeout)](boost::system::error_code ignored) {
    // The kernel then reports whatever has arrived.
    if (!waiting.expired()) socket_.set_option(Socket::receive_low_watermark(1), ignored);
  });
  const auto wanted = static_cast<int>(std::min<std::uint64_t>(most, kGatheredBytes));
  socket_.set_option(Socket::receive_low_watermark(wanted));
  co_await socket_.async_wait(Socket::wait_read, asio::use_awaitable);
  socket_.set_option(Socket::receive_low_watermark(1));
}

// Moves one batch within the kernel, and returns its size. That is 0 at the end, or if it went to `input`.
Task<std::uint64_t> Stream::splice_to(Stream& other, std::uint64_t most) {
  for (bool has_waited = false;;) {
    Pipe pipe = borrow_pipe();
    const ssize_t size = splice(socket_.native_handle(), nullptr, pipe.writer.get(), nullptr,
                                std::min<std::uint64_t>(most, kLargestBatch), SPLICE_F_NONBLOCK);
    if (size < 0 && errno != EAGAIN) throw_errno();
    for (ssize_t left = size; left > 0;) {
      const ssize_t moved = splice(pipe.reader.get(), nullptr, other.socket_.native_handle(), nullptr,
                                   static_cast<std::size_t>(left), SPLICE_F_NONBLOCK);
      if (moved < 0 && errno != EAGAIN) throw_errno();
      if (moved < 0) co_await await_room_in(other);
      left -= std::max<ssize_t>(moved, 0);
      other.given += static_cast<std::uint64_t>(std::max<ssize_t>(moved, 0));
    }
    give_back(std::move(pipe));
    if (size >= 0) {
      // What trickled in while the last batch was being passed on says nothing of the pace.
      last_batch_ = has_waited ? size : std::max(last_batch_, size);
      co_await take_turns(static_cast<std::size_t>(size));
      co_return static_cast<std::uint64_t>(size);
    }
    // splice stops at urgent data, which only a plain read gets past.
    if (std::exchange(has_waited, true)) {
      co_await read();
      co_return 0;
    }
    co_await await_batch(most);
  }
}

Task<> Stream::pass_to(Stream& other, std::uint64_t count) {
  for (std::uint64_t left = count; left > 0;) {
    std::uint64_t size = 0;
    if (input.empty() && !tls_ && !other.tls_) {
      size = co_await splice_to(other, left);
    } else if (input.empty()) {
      co_await read();
    }
    if (!input.empty()) {
      size = std::min<std::uint64_t>(left, input.size());
      std::string piece = input.substr(0, size);
      input.erase(0, size);
      co_await other.write(std::move(piece));
    }
    if (size == 0 && count == kUntilEnd) co_return;
    if (size == 0) throw std::runtime_error("the body was cut short");
    left -= size;
  }
}

Task<> Stream::end_output() {
  while (tls_ && is_open()) {
    ERR_clear_error();
    const int returned = SSL_shutdown(tls_.get());
    if (returned >= 0 || SSL_get_error(tls_.get(), returned) != SSL_ERROR_WANT_WRITE) break;
    co_await socket_.async_wait(Socket::wait_write, asio::use_awaitable);
  }
  shutdown(socket_.native_handle(), SHUT_WR);
}

void Stream::reset() {
  boost::system::error_code ignored;
  socket_.set_option(Socket::linger(true, 0), ignored);
  socket_.close(ignored);
}

Task<> Signal::wait() {
  boost::system::error_code woken;
  co_await timer_.async_wait(asio::redirect_error(asio::use_awaitable, woken));
}

}  // namespace licol::gateway
