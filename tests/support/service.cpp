#include "support/service.h"

#include <csignal>

#include "sandbox/os/sockets.h"
#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "support/installation.h"

namespace licol::test {

Service::Service(Start base, const Words& options)
    : cgroups_(name_of(scratch_.path()), std::nullopt), start_(std::move(base)) {
  start_.command = Words{installation() + "/libexec/licol/licold", "--serve", "--socket", socket()} + options;
  start_.folder = "/";
  start_.variables["STATE_DIRECTORY"] = scratch_ / "state";
  start_.steps.emplace_back([this] { cgroups_.enter(); });
  start();
}

Service::~Service() {
  if (!process_) return;
  kill(pid(), SIGTERM);
  std::ignore = catching([this] {
    process_->finish();
    return Result<>{};
  });
}

void Service::start() {
  process_ = std::make_unique<Process>(start_);
  // As root, so that it counts against no user of the test.
  wait_until([&] { return connect_local(socket(), SOCK_SEQPACKET).has_value(); }, "the service to listen");
}

Outcome Service::stop(int signal) {
  kill(pid(), signal);
  return std::exchange(process_, nullptr)->finish();
}

}  // namespace licol::test
