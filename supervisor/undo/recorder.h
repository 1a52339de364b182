// Saves what undo needs before each change to the workspace. It costs nothing until the first.
#pragma once

#include <functional>
#include <mutex>

#include "supervisor/undo/changes.h"
#include "supervisor/undo/vault.h"

namespace licol::undo {

// For many threads, if no two work on one path or one file at a time. Paths are absolute, and those outside
// the workspace are passed over. After an error the change must not be made.
class Recorder {
 public:
  Recorder(Vault& vault, Part part) : vault_(vault), part_(part), workspace_(vault.workspace()) {}
  ~Recorder();

  // Before a name is made or moved, or attributes change.
  [[nodiscard]] Result<> note(const std::string& path, bool may_exist);
  [[nodiscard]] Result<> before_write(const std::string& path, const Status& status,
                                      Occasion occasion = Occasion::before_a_call);
  // `act` takes the name from whatever has it.
  [[nodiscard]] Result<> replace(const std::string& path, const Status& status,
                                 const std::function<Result<>()>& act);
  // Lets a temporary name be forgotten.
  void gone(const std::string& path);

  // Starts from where a killed run started, in place of from now.
  [[nodiscard]] Result<> continue_from(const Changes& changes, const Store& store);

  // Whether it has this path, or one below it.
  [[nodiscard]] bool has(const std::string& path);
  // Its files that a process holds open to write, and so may change with no further call.
  [[nodiscard]] std::vector<std::pair<std::string, Status>> held_files();

  // Once nothing writes any more. `order` is its place among the parts of a run with steps.
  [[nodiscard]] Result<Changes> finish(std::uint64_t order = 0);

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
  [[nodiscard]] Result<> copy(const Original& original, const Name& file, Occasion occasion);

  Vault& vault_;
  Part part_;
  const std::string& workspace_;

  std::mutex mutex_;
  Fd log_;
  off_t log_size_ = 0;
  Images before_;
  std::map<Inode, Original> originals_;
};

}  // namespace licol::undo
