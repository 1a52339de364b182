// Which paths git ignores and does not track.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "policy/patterns/ignore_file.h"

namespace licol::undo {

// It reads a folder's rules when it first meets a path in there, and keeps them. So whoever asks about each
// path before it changes goes by the rules as they were at the start. Paths are absolute. For one thread.
class IgnoreRules {
 public:
  // Gives a file's contents, an empty text for a folder, and nothing for what is missing.
  using Reader = std::function<std::optional<std::string>(const std::string& path, std::size_t most_bytes)>;

  // The workspace's own lists count even if it is in no repository.
  IgnoreRules(std::string workspace, std::string users_list, Reader read)
      : workspace_(std::move(workspace)), users_list_(std::move(users_list)), read_(std::move(read)) {}

  // The length of the path's outermost ignored folder, or else its own. 0 if it is not ignored.
  [[nodiscard]] std::size_t ignored_length(const std::string& path, bool is_folder);
  // Whether the lists name this file or a folder above it, tracked or not.
  [[nodiscard]] bool names(const std::string& file);

 private:
  struct Repository {
    std::string top;
    policy::IgnoreFile excludes;
    std::optional<std::vector<std::size_t>> tracked;  // The hashes of its paths, in order.
  };

  struct Folder {
    const Folder* above = nullptr;  // Within its repository.
    std::shared_ptr<Repository> repository;
    std::optional<policy::IgnoreFile> list;
    std::size_t ignored_length = 0;
  };

  [[nodiscard]] const Folder& folder_at(const std::string& path);
  [[nodiscard]] static bool is_listed(const Folder& parent, const std::string& path, bool is_folder);
  [[nodiscard]] const std::vector<std::size_t>& tracked_in(Repository& repository);

  std::string workspace_;
  std::string users_list_;
  Reader read_;
  std::map<std::string, Folder> folders_;
};

}  // namespace licol::undo
