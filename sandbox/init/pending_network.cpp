#include "sandbox/init/pending_network.h"

#include <sched.h>

#include "sandbox/links.h"
#include "sandbox/namespaces.h"
#include "sandbox/os/files.h"
#include "sandbox/os/thread.h"

namespace licol::sandbox {
namespace {

// The host's /proc and the jail's both show this thread, so it does not matter which root init has by now.
Result<Fd> make_network() {
  TRY(enter_namespaces(CLONE_NEWNET));
  TRY(bring_up_loopback());
  return open_own_network();
}

}  // namespace

PendingNetwork::PendingNetwork() : maker_(quiet_thread([this] { made_ = make_network(); })) {
  move_away(maker_.native_handle());
}

PendingNetwork::~PendingNetwork() {
  if (maker_.joinable()) maker_.join();
}

Result<> PendingNetwork::enter() {
  maker_.join();
  const Fd made = TRY(std::move(made_));
  TRY(sys(setns(made.get(), CLONE_NEWNET), "enter the new net namespace"));
  const Fd entered = TRY(open_own_network());
  const struct stat wanted = TRY(status_of(made.get()));
  const struct stat found = TRY(status_of(entered.get()));
  if (!same_file(found, wanted)) return fail("the new net namespace did not take effect");
  return {};
}

}  // namespace licol::sandbox
