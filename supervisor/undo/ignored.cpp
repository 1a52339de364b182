#include "supervisor/undo/ignored.h"

#include "policy/ignore_file.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"

namespace licol::undo {
namespace {

class Ignorer {
 public:
  Ignorer(Tree& tree, const std::string& workspace, const std::string& outer_list)
      : tree_(tree), workspace_(workspace), outer_(outer_list, workspace) {}

  bool ignores(const std::string& path, bool is_folder) {
    if (path.empty()) return false;
    if (ignores_folder(folder_of(path))) return true;
    const std::string absolute = join(workspace_, path);
    // The innermost list that speaks of it decides.
    for (std::string folder = folder_of(path);; folder = folder_of(folder)) {
      if (const auto verdict = list_in(folder).ignores(absolute, is_folder)) return *verdict;
      if (folder.empty()) return outer_.ignores(absolute, is_folder).value_or(false);
    }
  }

 private:
  bool ignores_folder(const std::string& folder) {
    if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
    const bool verdict = ignores(folder, true);
    return folders_[folder] = verdict;
  }

  const policy::IgnoreFile& list_in(const std::string& folder) {
    if (const auto known = lists_.find(folder); known != lists_.end()) return known->second;
    const auto text = tree_.open_to_read(folder.empty() ? ".gitignore" : join(folder, ".gitignore"))
                          .and_then([](const Fd& file) { return read_all(file.get(), kSmallFileBytes); });
    return lists_.try_emplace(folder, text.value_or(""), join(workspace_, folder)).first->second;
  }

  Tree& tree_;
  const std::string& workspace_;
  policy::IgnoreFile outer_;
  std::map<std::string, policy::IgnoreFile> lists_;
  std::map<std::string, bool> folders_;
};

}  // namespace

std::set<std::string> hidden_from_git(Tree& tree, const std::string& workspace, const Changes& changes,
                                      const std::string& users_ignore_list) {
  const std::string git_folder =
      git::outside_git_folder(workspace).value_or(std::nullopt).value_or(join(workspace, ".git"));
  Ignorer ignorer(tree, workspace,
                  users_ignore_list + read_file(AT_FDCWD, join(git_folder, "info/exclude")).value_or(""));
  std::set<std::string> ignored;
  std::set<std::string> hidden;
  for (const auto& [path, change] : changes) {
    if (contains(split(path, "/"), ".git")) {
      hidden.insert(path);
    } else if (ignorer.ignores(path, false)) {
      ignored.insert(path);
    }
  }
  std::size_t budget = git::kReadingBudget;
  for (const auto& [tracked, id] : git::ids_in_index(workspace, ignored, budget)) ignored.erase(tracked);
  hidden.merge(ignored);
  return hidden;
}

}  // namespace licol::undo
