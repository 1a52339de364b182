// licol-attest: the only process that holds the signing key. It confines itself before it reads the key, and
// signs or opens one envelope.
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <sys/prctl.h>

#include "sandbox/os/files.h"
#include "sandbox/seccomp/filter.h"
#include "supervisor/attest/common/protocol.h"
#include "supervisor/attest/signer/envelope.h"

namespace licol::attest {
namespace {

Result<> confine() {
  // Nothing can be loaded later, and the host's settings could load further code.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  if (RAND_status() != 1) return fail("OpenSSL has no random numbers");
  TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide licol-attest"));
  TRY(sys(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "confine licol-attest"));
  return sandbox::load_own_filter(sandbox::crypto_program());
}

Result<> serve(const Channel& supervisor) {
  TRY(confine());
  Received<Job> first = TRY(supervisor.receive<Job>());
  const bool signs = first.message == Job::sign;
  const auto pem = read_all(first.fds.at(0).get(), kSmallFileBytes);
  first.fds.clear();
  if (!pem) return fail("cannot be read: {}", std::strerror(pem.error().code));
  const Key key = TRY(signs ? read_private_key(*pem) : read_public_key(*pem));
  TRY(supervisor.send(Answer{}));

  const std::vector<Fd> files = TRY(supervisor.receive<Job>()).fds;
  const std::string text = TRY(read_all(files.at(0).get(), kLargestEnvelope));
  const std::string answer = TRY(signs ? sign_statement(key, text) : open_envelope(key, text));
  if (answer.size() > kLargestEnvelope) return fail("it would be larger than {} MiB", kLargestEnvelope >> 20);
  return write_all(files.at(1).get(), answer);
}

}  // namespace
}  // namespace licol::attest

int main() {
  using namespace licol;
  const Channel supervisor{Fd(kChannelFd)};
  const auto served = attest::serve(supervisor);
  std::ignore = supervisor.send(attest::Answer{MessageText(served ? "" : served.error().message)});
  _exit(0);
}
