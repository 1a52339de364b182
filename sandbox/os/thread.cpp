#include "sandbox/os/thread.h"

#include <sys/eventfd.h>

#include "sandbox/os/process.h"

namespace licol {

Error error_of(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception) == nullptr) return {exception.what()};
  return fail_for_resources(ENOMEM, "go on").value();
}

Result<> catching(const std::function<Result<>()>& work) try {
  return work();
} catch (const std::exception& exception) {
  return tl::unexpected(error_of(exception));
}

Thread::AllSignalsBlocked::AllSignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
}

Thread::AllSignalsBlocked::~AllSignalsBlocked() {
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

tl::unexpected<Error> Thread::cannot_start(int code) {
  return fail_for_resources(code, "start a thread");
}

Result<> PollingThread::start(std::function<Result<>()> body, const OnFailure& on_failure) {
  stop_ = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare a thread"));
  const auto report_error = [run = std::move(body), on_failure] {
    if (const Result<> done = run(); !done) on_failure(done.error());
  };
  thread_ = TRY(Thread::start(report_error, on_failure));
  return {};
}

void PollingThread::stop() {
  if (!thread_) return;
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

}  // namespace licol
