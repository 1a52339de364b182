#include "supervisor/journal/history/file_list.h"

#include "policy/files/name_rules.h"
#include "sandbox/os/text.h"

namespace licol::journal {

std::optional<std::string> folded_folder_of(std::string_view path, std::string_view ignored) {
  // A runner takes any file under .github for its own, whatever folder it is in.
  if (ignored.empty() && path.starts_with(".github/")) return std::nullopt;
  for (std::size_t start = 0, end = 0; (end = path.find('/', start)) != std::string::npos; start = end + 1) {
    const std::string_view name = path.substr(start, end - start);
    // A linked worktree's git folder may be a bare one, outside the workspace.
    const bool is_git = name == ".git" || (path.starts_with('/') && name.ends_with(".git"));
    if (is_git || contains(policy::kDependencyFolders, name) || (end == ignored.size() && end > 0))
      return std::string(path.substr(0, end + 1));
  }
  return ignored.empty() ? std::nullopt : std::optional<std::string>("");
}

bool is_gits_own(std::string_view folded_folder) {
  return folded_folder.ends_with(".git/");
}

std::string describe_folded(const std::string& folder, std::size_t count) {
  return folder.empty() ? count_of(count, "ignored file")
                        : fmt::format("{} ({})", folder, count_of(count, "file"));
}

void FileList::add(ListedFile file, std::string_view ignored) {
  const std::optional<std::string> folder = folded_folder_of(file.path, ignored);
  if (!folder) return sources.push_back(std::move(file));
  FoldedFiles& files = folded[*folder];
  if (files.count++ == 0) files.first = file;
  if (files.first.change != file.change) files.first.change = "modified";
  files.first.is_undoable = files.first.is_undoable && file.is_undoable;
}

}  // namespace licol::journal
