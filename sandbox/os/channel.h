// Fixed-size messages, with descriptors, between two of licol's processes.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol {

// Where a helper program finds its end of the channel.
constexpr int kChannelFd = 3;

// Text inside a fixed-size message. What does not fit is cut.
class MessageText {
 public:
  MessageText() = default;
  explicit MessageText(const std::string& text) { text.copy(bytes_.data(), bytes_.size()); }
  [[nodiscard]] std::string str() const { return {bytes_.data(), strnlen(bytes_.data(), bytes_.size())}; }

 private:
  std::array<char, 1024> bytes_{};
};

template <typename Message>
struct Received {
  Message message{};
  std::vector<Fd> fds;
};

class Channel {
 public:
  static constexpr std::size_t kMaxFds = 12;

  explicit Channel(Fd socket) : socket_(std::move(socket)) {}
  static Result<std::pair<Channel, Channel>> make_pair();

  template <typename Message>
  requires std::is_trivially_copyable_v<Message> Result<> send(const Message& message,
                                                               std::span<const int> fds = {})
  const { return send_bytes(std::as_bytes(std::span(&message, 1)), fds); }

  Result<> send_bytes(std::span<const std::byte> bytes, std::span<const int> fds) const;

  // Fails with EPIPE once the peer is gone, and refuses a message of any other size.
  template <typename Message>
  requires std::is_trivially_copyable_v<Message> Result<Received<Message>> receive(pid_t* sender = nullptr)
  const {
    Received<Message> received;
    received.fds = TRY(receive_bytes(std::as_writable_bytes(std::span(&received.message, 1)), sender));
    return received;
  }

  // Then `receive` gives the process that has sent each message, by the kernel's word.
  Result<> set_names_senders(bool names) const;

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] Fd release() { return std::move(socket_); }

 private:
  Result<std::vector<Fd>> receive_bytes(std::span<std::byte> bytes, pid_t* sender) const;

  Fd socket_;
};

[[nodiscard]] std::vector<int> numbers_of(std::span<const Fd> fds);

}  // namespace licol
