#include "sandbox/os/channel.h"

#include <sys/socket.h>

namespace licol {
namespace {

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(Channel::kMaxFds * sizeof(int))> bytes{};
};

std::vector<Fd> adopt_fds(msghdr& header, pid_t* sender) {
  std::vector<Fd> fds;
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (sender != nullptr && part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_CREDENTIALS &&
        part->cmsg_len == CMSG_LEN(sizeof(ucred)))
      std::memcpy(sender, CMSG_DATA(part) + offsetof(ucred, pid), sizeof *sender);
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t offset = 0; CMSG_LEN(offset) < part->cmsg_len; offset += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + offset, sizeof number);
      fds.emplace_back(number);
    }
  }
  return fds;
}

}  // namespace

Result<std::pair<Channel, Channel>> Channel::make_pair() {
  std::array<int, 2> ends{};
  TRY(sys(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make a channel"));
  return std::pair(Channel(Fd(ends[0])), Channel(Fd(ends[1])));
}

Result<> Channel::send_bytes(std::span<const std::byte> bytes, std::span<const int> fds) const {
  if (fds.size() > kMaxFds) return fail_with(EMSGSIZE, "send {} descriptors", fds.size());
  iovec data{const_cast<std::byte*>(bytes.data()), bytes.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  ControlBuffer control;
  if (!fds.empty()) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(fds.size_bytes());
    cmsghdr* part = CMSG_FIRSTHDR(&header);
    part->cmsg_len = CMSG_LEN(fds.size_bytes());
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(part), fds.data(), fds.size_bytes());
  }
  TRY(sys(TEMP_FAILURE_RETRY(sendmsg(fd(), &header, MSG_NOSIGNAL)), "send a message"));
  return {};
}

Result<std::vector<Fd>> Channel::receive_bytes(std::span<std::byte> bytes, pid_t* sender) const {
  iovec data{bytes.data(), bytes.size()};
  ControlBuffer control;
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.bytes.data(),
                .msg_controllen = control.bytes.size()};
  ssize_t size = -1;
  // A peer that left with our messages unread causes one ECONNRESET, ahead of its own last words.
  do {
    size = recvmsg(fd(), &header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  TRY(sys(size, "receive a message"));
  std::vector<Fd> fds = adopt_fds(header, sender);
  if (size == 0) return fail_with(EPIPE, "receive a message");
  if (static_cast<std::size_t>(size) != bytes.size() || (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0)
    return fail_with(EBADMSG, "receive a message");
  return fds;
}

Result<> Channel::set_names_senders(bool names) const {
  const int value = names ? 1 : 0;
  TRY(sys(setsockopt(fd(), SOL_SOCKET, SO_PASSCRED, &value, sizeof value), "ask who sends"));
  return {};
}

std::vector<int> numbers_of(std::span<const Fd> fds) {
  std::vector<int> numbers;
  for (const Fd& fd : fds) numbers.push_back(fd.get());
  return numbers;
}

}  // namespace licol
