#include "sandbox/launcher_client/service_client.h"

#include "sandbox/os/sockets.h"

namespace licol::launcher {
namespace {

constexpr long kSecondsForTheService = 10;

tl::unexpected<Error> declined(std::string reason) {
  return tl::unexpected(Error{std::move(reason), kDeclined});
}

Result<Admission> await_admission(const Channel& service) {
  const auto answer = service.receive<Admission>();
  if (failed_with(answer, EBADMSG)) return declined("it belongs to another version of licol");
  if (!answer) return fail("it does not answer");
  const Admission& admission = answer->message;
  if (admission.kind == Admission::Kind::declined) return declined(admission.reason.str());
  if (admission.kind != Admission::Kind::go_on) return fail("{}", admission.reason.str());
  return admission;
}

}  // namespace

Result<Channel> connect_to_service(const std::string& path, Hello hello, std::span<const int> fds) {
  const std::string place = path.empty() ? kServiceSocket : path;
  auto socket = connect_local(place, SOCK_SEQPACKET, kSecondsForTheService);
  if (failed_with(socket, ENOENT)) return tl::unexpected(socket.error());
  if (failed_with(socket, EAGAIN)) return fail("it does not answer");
  if (!socket) return declined(socket.error().message);
  Channel service(std::move(*socket));
  const ucred peer = TRY(peer_of(service.fd()));
  if (peer.uid != 0) return declined(fmt::format("{} is not root's", place));
  hello.challenge = TRY(await_admission(service)).challenge;
  std::ignore = service.send(hello, fds);  // If it has failed already, its answer says why.
  TRY(await_admission(service));
  return service;
}

}  // namespace licol::launcher
