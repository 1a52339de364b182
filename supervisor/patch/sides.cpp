#include "supervisor/patch/sides.h"

#include "supervisor/git/repository.h"
#include "supervisor/undo/store/git_paths.h"

namespace licol::patch {

std::optional<std::string> Sides::read(Side side, const std::string& path, std::size_t most_bytes) const {
  if (const auto known = changes.find(path); known != changes.end()) {
    const undo::Change& change = known->second;
    if (!(side == Side::before ? change.before : change.after).status.exists()) return std::nullopt;
    auto contents = side == Side::before ? versions.before(path, change.segments().front(), most_bytes)
                                         : versions.after(path, change.after, most_bytes);
    if (contents) return std::move(*contents);
  }
  const mode_t type = versions.tree().status_of(path).type();
  if (type == 0) return std::nullopt;
  return type == S_IFREG ? versions.tree().read(path, most_bytes).value_or("") : "";
}

std::string Sides::read_git_file(Side side, const std::string& path) const {
  return read(side, path, undo::kMostGitFileBytes).value_or("");
}

std::optional<git::Index> Sides::read_index(Side side, const std::string& git_folder) const {
  return undo::index_in(read_git_file(side, undo::path_in(git_folder, "index")), git_folder,
                        [&](const std::string& path) { return read_git_file(side, path); });
}

std::string Sides::git_folder_of(const std::string& top) const {
  const undo::Workspace& workspace = versions.tree().workspace();
  return undo::path_from(workspace.path(), git::own_folder_of(workspace.absolute(top)));
}

}  // namespace licol::patch
