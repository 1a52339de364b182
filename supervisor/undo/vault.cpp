#include "supervisor/undo/vault.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "supervisor/undo/changes.h"

namespace licol::undo {

Result<Fd> Vault::open_log(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (!store_) {
    above_ = TRY(open_above(workspace_));
    if (!lock_) lock_ = TRY(lock_run(run_folder_));
    if (keeps_contents_) TRY(Store::create(run_folder_));
    store_ = std::make_unique<Store>(run_folder_, caps_);
    heartbeat_ = quiet_thread([this] {
      for (std::unique_lock beating(mutex_); !is_stopping_;) {
        wake_heartbeat_.wait(beating, [&] { return is_stopping_ || !logs_.empty(); });
        wake_heartbeat_.wait_for(beating, kHeartbeat, [&] { return is_stopping_; });
        for (const int log : logs_) futimens(log, nullptr);
      }
    });
  }
  Fd log = TRY(open_at(AT_FDCWD, join(run_folder_, name), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600));
  TRY(write_all(log.get(), kImagesHeader));
  logs_.insert(log.get());
  wake_heartbeat_.notify_one();
  return log;
}

void Vault::close_log(Fd log) {
  const std::scoped_lock lock(mutex_);
  logs_.erase(log.get());
}

void Vault::close() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_heartbeat_.notify_one();
  if (heartbeat_.joinable()) heartbeat_.join();
  lock_.reset();
}

}  // namespace licol::undo
