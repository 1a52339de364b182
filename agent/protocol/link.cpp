#include "agent/protocol/link.h"

#include <sys/socket.h>

#include <limits>

namespace licol::protocol {
namespace {

constexpr std::size_t kPacketBytes = 32 << 10;
constexpr std::size_t kLongestRequestLine = 32 << 20;

}  // namespace

Result<> Link::send_json(const Json& message) {
  const std::string line = to_text(message) + '\n';
  const std::scoped_lock lock(sending_);
  for (std::size_t sent = 0; sent < line.size(); sent += kPacketBytes) {
    if (TEMP_FAILURE_RETRY(
            ::send(fd(), &line[sent], std::min(kPacketBytes, line.size() - sent), MSG_NOSIGNAL)) < 0)
      return fail_with(EPIPE, "go on with the conversation");
  }
  return {};
}

Result<std::string> Link::receive_line(std::size_t most_bytes) const {
  std::string line;
  std::array<char, kPacketBytes> packet;
  while (!line.ends_with('\n')) {
    const ssize_t size = TEMP_FAILURE_RETRY(recv(fd(), packet.data(), packet.size(), 0));
    if (size <= 0) return fail_with(EPIPE, "go on with the conversation");
    line.append(packet.data(), static_cast<std::size_t>(size));
    if (line.size() > most_bytes) return fail_with(EMSGSIZE, "read the loop's request");
  }
  return line;
}

Result<LoopOrder> Link::receive_order() const {
  const std::string line = TRY(receive_line(std::numeric_limits<std::size_t>::max()));
  return Json::parse(line).get<LoopOrder>();
}

Result<Json> Link::receive_json() const {
  const std::string line = TRY(receive_line(kLongestRequestLine));
  std::optional<Json> message = parse_hostile(line);
  if (!message || !message->is_object()) return fail_with(EBADMSG, "read a jail's message");
  return std::move(*message);
}

Result<LoopRequest> Link::receive_request() const try {
  const Json request = TRY(receive_json());
  return request.get<LoopRequest>();
} catch (const Json::exception&) {
  return fail_with(EBADMSG, "read the loop's request");
}

}  // namespace licol::protocol
