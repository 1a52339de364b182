// Saves what undo needs before each change to the workspace. It costs nothing until the first.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "supervisor/undo/store.h"

namespace licol::undo {

// For many threads, if no two work on one path or one file at a time. Paths are absolute, and those outside
// the workspace are passed over. After an error the change must not be made.
class Recorder {
 public:
  Recorder(std::string workspace, std::string run_folder, bool keeps_contents, Caps caps = {})
      : workspace_(std::move(workspace)),
        run_folder_(std::move(run_folder)),
        keeps_contents_(keeps_contents),
        caps_(caps) {}
  ~Recorder() { stop_heartbeat(); }

  // Before a name is made or moved, or attributes change.
  [[nodiscard]] Result<> note(const std::string& path, bool may_exist);
  [[nodiscard]] Result<> before_write(const std::string& path, const Status& status);
  // `act` takes the name from whatever has it.
  [[nodiscard]] Result<> replace(const std::string& path, const Status& status,
                                 const std::function<Result<>()>& act);
  // Lets a temporary name be forgotten.
  void gone(const std::string& path);

  // Starts from where a killed run started, in place of from now.
  [[nodiscard]] Result<> continue_from(const Changes& changes, const Store& store);

  // Once nothing writes any more.
  [[nodiscard]] Result<Changes> finish();

 private:
  // A file that was there before the run.
  struct Original {
    std::uint64_t number = 0;
    std::uint32_t links = 0;
    bool is_settled = false;  // Saved, or given up.
  };

  [[nodiscard]] Result<> begin();
  [[nodiscard]] Result<> add(const std::string& relative, Image image);
  [[nodiscard]] std::optional<Original> unsaved(const Status& status);
  void settle(const Status& status, bool is_settled);
  [[nodiscard]] Result<> copy(const Original& original, const Name& file);
  void stop_heartbeat();

  std::string workspace_;
  std::string run_folder_;
  bool keeps_contents_;
  Caps caps_;

  std::mutex mutex_;
  Fd above_;
  Fd lock_;
  Fd log_;
  off_t log_size_ = 0;
  std::unique_ptr<Store> store_;
  Images before_;
  std::size_t bytes_ = 0;
  std::map<Inode, Original> originals_;
  std::uint64_t numbers_ = 0;

  std::condition_variable wake_heartbeat_;
  bool is_stopping_ = false;
  std::thread heartbeat_;
};

}  // namespace licol::undo
