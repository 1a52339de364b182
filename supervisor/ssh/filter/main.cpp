// licol-ssh-filter: stands between one connection of a jail and the user's ssh-agent. It confines itself
// before it reads a byte, and passes on only what the supervisor has agreed to.
#include <openssl/crypto.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sandbox/os/files.h"
#include "sandbox/seccomp/filter.h"
#include "supervisor/ssh/filter/session.h"
#include "supervisor/ssh/filter/signatures.h"
#include "supervisor/ssh/filter/wire.h"

namespace licol::ssh {
namespace {

constexpr std::size_t kLongestMessage = 256 << 10;  // As in OpenSSH's own agent.
constexpr std::string_view kFailure = "\x05";
constexpr std::string_view kSuccess = "\x06";
constexpr std::string_view kNoKeys{"\x0c\0\0\0\0", 5};

Result<std::string> read_exactly(const Fd& peer, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t got = 0; got < size;) {
    const ssize_t more = read(peer.get(), bytes.data() + got, size - got);
    if (more <= 0) return fail("the connection has ended");
    got += static_cast<std::size_t>(more);
  }
  return bytes;
}

Result<std::string> read_message(const Fd& peer) {
  const std::string length = TRY(read_exactly(peer, 4));
  const std::size_t size = WireReader(length).number();
  if (size > kLongestMessage) return fail("the message is too long");
  return read_exactly(peer, size);
}

Result<std::string> answer_to(const std::string& message, Session& session, const Channel& supervisor,
                              const Fd& agent) {
  const auto [request, is_binding] = session.take(message);
  if (request) TRY(supervisor.send(*request));
  const Received<bool> verdict = TRY(request ? supervisor.receive<bool>() : Received<bool>{});
  if (!verdict.message && !is_binding) return std::string(message == "\x0b" ? kNoKeys : kFailure);
  // The agent gets the binding too, since the user may have tied a key to certain hosts there.
  TRY(write_all(agent.get(), as_wire_string(message)));
  const std::string reply = TRY(read_message(agent));
  return is_binding ? std::string(kSuccess) : reply;
}

Result<> serve() {
  const Channel supervisor{Fd(kChannelFd)};
  const std::vector<Fd> fds = TRY(supervisor.receive<int>()).fds;
  if (fds.size() != 3) return fail("the supervisor has sent too little");
  std::string payload = TRY(read_all(fds[2].get(), kLargestCommit));
  // Nothing can be loaded later, and the host's settings could load further code.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  if (digest_of("sha256", "").empty()) return fail("OpenSSL has no SHA-256");
  TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide the filter"));
  TRY(sys(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "confine the filter"));
  TRY(sandbox::load_own_filter(sandbox::crypto_program()));

  for (Session session(std::move(payload));;) {
    const std::string message = TRY(read_message(fds[0]));
    const std::string reply = TRY(answer_to(message, session, supervisor, fds[1]));
    TRY(write_all(fds[0].get(), as_wire_string(reply)));
  }
}

}  // namespace
}  // namespace licol::ssh

int main() {
  _exit(licol::ssh::serve() ? 0 : 1);
}
