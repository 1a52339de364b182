// What the recorders of one run share. It costs nothing until the first of them begins.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "supervisor/undo/store.h"

namespace licol::undo {

// For many threads.
class Vault {
 public:
  Vault(std::string workspace, std::string run_folder, bool keeps_contents, Caps caps = {})
      : workspace_(std::move(workspace)),
        run_folder_(std::move(run_folder)),
        keeps_contents_(keeps_contents),
        caps_(caps) {}
  ~Vault() { close(); }

  [[nodiscard]] const std::string& workspace() const { return workspace_; }
  [[nodiscard]] const std::string& run_folder() const { return run_folder_; }
  [[nodiscard]] bool keeps_contents() const { return keeps_contents_; }

  // The log's time is kept fresh. If we are killed, it tells the run's changes from the user's later ones.
  [[nodiscard]] Result<Fd> open_log(const std::string& name);
  void close_log(Fd log);
  // Once no log is open. Lets others work on the run's undo data.
  void close();

  // These two need an open log.
  [[nodiscard]] const Fd& above() const { return above_; }
  [[nodiscard]] Store& store() const { return *store_; }

  std::atomic<std::uint64_t> numbers = 0;  // Given to files so far.
  std::atomic<std::size_t> bytes = 0;      // Of memory, in the recorders.

 private:
  std::string workspace_;
  std::string run_folder_;
  bool keeps_contents_;
  Caps caps_;

  std::mutex mutex_;
  Fd above_;
  Fd lock_;
  std::unique_ptr<Store> store_;
  std::set<int> logs_;
  std::condition_variable wake_heartbeat_;
  bool is_stopping_ = false;
  std::thread heartbeat_;
};

}  // namespace licol::undo
