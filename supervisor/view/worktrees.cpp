#include "supervisor/view/worktrees.h"

#include <filesystem>

#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"
#include "supervisor/view/system.h"

namespace licol::view {
namespace {

constexpr std::size_t kMostWorktreesShown = 256;

bool is_main_worktree_elsewhere(const Layout& layout, const std::string& git_folder) {
  return name_of(git_folder) == ".git" && !layout.is_writable(parent_of(git_folder));
}

}  // namespace

bool add_other_worktrees(Layout& layout, const std::string& git_folder) {
  std::size_t others = 0;
  std::error_code missing;
  for (const auto& record : std::filesystem::directory_iterator(join(git_folder, "worktrees"), missing)) {
    const std::optional<std::string> link_file = git::link_file_of(record.path());
    if (!link_file || layout.is_writable(*link_file) || ++others > kMostWorktreesShown) continue;
    if (!layout.is_visible(*link_file) && !is_within(*link_file, kSpareHome))
      layout.put(MountKind::text, *link_file, "gitdir: " + record.path().string() + '\n');
  }
  return others > 0 || is_main_worktree_elsewhere(layout, git_folder);
}

bool is_other_worktrees(const Layout& layout, const std::string& shared_git_folder, const std::string& path) {
  constexpr std::string_view kRecords = "/worktrees/";
  for (std::size_t at = path.find(kRecords); at != std::string::npos; at = path.find(kRecords, at + 1)) {
    const auto link_file = git::link_file_of(path.substr(0, path.find('/', at + kRecords.size())));
    if (link_file && !layout.is_writable(*link_file)) return true;
  }
  if (shared_git_folder.empty() || !is_within(path, shared_git_folder)) return false;
  // The main worktree's state lies among what all of them share.
  const std::string name = relative_to(path, shared_git_folder);
  const std::string first = name.substr(0, name.find_first_of("/."));
  const bool is_state = first.ends_with("HEAD") || first.starts_with("MERGE_") ||
                        first.starts_with("rebase-") || first == "index" || first == "sequencer" ||
                        name == "logs/HEAD";
  return is_state && is_main_worktree_elsewhere(layout, shared_git_folder);
}

}  // namespace licol::view
