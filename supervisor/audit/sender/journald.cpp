// journald's native protocol. libsystemd would report success while journald is not there.
#include <sys/mman.h>

#include "sandbox/os/channel.h"
#include "sandbox/os/files.h"
#include "sandbox/os/sockets.h"
#include "supervisor/audit/sender/destination.h"
#include "supervisor/encoding/printable.h"

namespace licol::audit {
namespace {

constexpr const char* kJournaldSocket = "/run/systemd/journal/socket";

class Journald : public Destination {
 public:
  Result<> send(const User& user, std::span<const Entry>& entries) override {
    Fd socket = TRY(connect_local(kJournaldSocket, SOCK_DGRAM));
    const Channel journald(std::move(socket));
    for (; !entries.empty(); entries = entries.subspan(1)) {
      const Entry& entry = entries.front();
      // An entry in a sealed file can have any size, which one in the datagram cannot.
      const Fd file =
          TRY(Fd::adopt(memfd_create("entry", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make room for an entry"));
      TRY(write_all(
          file.get(),
          fmt::format("SYSLOG_IDENTIFIER=licol\nPRIORITY=6\nLICOL_UID={}\nLICOL_USER={}\nLICOL_RUN={}\n"
                      "LICOL_SEQ={}\nLICOL_TYPE={}\nLICOL_RECEIVED_USEC={}\nMESSAGE={}\n",
                      user.id, printable(user.name), entry.run, entry.sequence, entry.type,
                      entry.received / 1000, entry.line)));
      TRY(sys(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE),
              "seal an entry"));
      TRY(journald.send_bytes({}, std::array{file.get()}));
    }
    return {};
  }
};

}  // namespace

std::unique_ptr<Destination> make_journald() {
  return std::make_unique<Journald>();
}

}  // namespace licol::audit
