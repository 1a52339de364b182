// A jail can take every right from the files that it owns. licol has no capability, so it lends them back.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sandbox/os/fd.h"
#include "sandbox/os/status.h"

namespace licol {

// A file or folder on which its owner has some rights for as long as this lives.
class Unlocked {
 public:
  // Follows no link. `rights` are among S_IRWXU.
  static Result<Unlocked> open(int folder, const std::string& name, mode_t rights);
  Unlocked(Unlocked&&) = default;
  Unlocked& operator=(Unlocked&&) = delete;
  ~Unlocked();

  [[nodiscard]] const Fd& fd() const { return file_; }  // O_PATH

 private:
  explicit Unlocked(Fd file) : file_(std::move(file)) {}

  Fd file_;
  std::optional<mode_t> locked_mode_;
};

// Opens a regular file, whatever its mode. Never blocks, and follows no link.
Result<Fd> open_to_read(int folder, const std::string& name);

using Visit = std::function<Result<>(const std::string& path, const Status& status)>;

// Visits all that lies below one name, parents first. Each path starts with `path`.
Result<> walk_below(int folder, const std::string& name, const std::string& path, const Visit& visit);

}  // namespace licol
