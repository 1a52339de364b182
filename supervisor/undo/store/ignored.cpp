#include "supervisor/undo/store/ignored.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/index.h"
#include "supervisor/git/repository.h"

namespace licol::undo {

bool IgnoreRules::is_listed(const Folder& parent, const std::string& path, bool is_folder) {
  // The innermost list that speaks of it decides.
  for (const Folder* folder = &parent; folder != nullptr; folder = folder->above) {
    if (const auto verdict = folder->list ? folder->list->ignores(path, is_folder) : std::nullopt)
      return *verdict;
  }
  return parent.repository && parent.repository->excludes.ignores(path, is_folder).value_or(false);
}

const IgnoreRules::Folder& IgnoreRules::folder_at(const std::string& path) {
  if (const auto known = folders_.find(path); known != folders_.end()) return known->second;
  Folder folder;
  if (path != "/" && path != workspace_) {
    const Folder& above = folder_at(parent_of(path));
    if (above.ignored_length > 0) return above;
    folder = {&above, above.repository, std::nullopt, is_listed(above, path, true) ? path.size() : 0};
  }
  // A repository in an ignored folder is most likely one that a build has fetched. A granted folder below a
  // repository of dotfiles that ignores everything is no build's.
  const bool may_be_top = folder.ignored_length == 0 && !is_within(workspace_, path);
  if (path == workspace_ || (may_be_top && read_(join(path, ".git"), kSmallFileBytes))) {
    const std::string excludes =
        read_(join(git::common_folder_of(git::own_folder_of(path)), "info/exclude"), kSmallFileBytes)
            .value_or("");
    folder = {nullptr, std::make_shared<Repository>(Repository{path, {users_list_ + excludes, path}})};
  }
  if (folder.repository && folder.ignored_length == 0) {
    if (const auto text = read_(join(path, ".gitignore"), kSmallFileBytes)) folder.list.emplace(*text, path);
  }
  return folders_.emplace(path, std::move(folder)).first->second;
}

const std::vector<std::size_t>& IgnoreRules::tracked_in(Repository& repository) {
  if (repository.tracked) return *repository.tracked;
  const std::string git_folder = git::own_folder_of(repository.top);
  const auto read = [&](const std::string& name) {
    return read_(join(git_folder, name), git::kReadingBudget).value_or("");
  };
  const auto index = git::parse_index(
      read("index"), git::uses_sha256(repository.top) ? git::kSha256Bytes : git::kSha1Bytes, read);
  std::vector<std::size_t>& tracked = repository.tracked.emplace();
  if (!index) return tracked;
  for (const git::IndexEntry& entry : index->entries) tracked.push_back(std::hash<std::string>{}(entry.path));
  std::ranges::sort(tracked);
  return tracked;
}

bool IgnoreRules::names(const std::string& file) {
  const Folder& folder = folder_at(parent_of(file));
  return folder.ignored_length > 0 || is_listed(folder, file, false);
}

std::size_t IgnoreRules::ignored_length(const std::string& path, bool is_folder) {
  const std::shared_ptr<Repository>& own = folder_at(workspace_).repository;
  if (path.ends_with("/index") && path == join(git::own_folder_of(workspace_), "index"))
    std::ignore = tracked_in(*own);
  if (path == workspace_ || path == "/") return 0;
  const std::size_t git_folder =
      (path + '/').find("/.git/", is_within(path, workspace_) ? workspace_.size() : 0);
  const Folder& folder = folder_at(
      git_folder == std::string::npos ? parent_of(path) : parent_of(path.substr(0, git_folder + 2)));
  if (git_folder != std::string::npos) return folder.ignored_length;
  const std::size_t length = folder.ignored_length > 0            ? folder.ignored_length
                             : is_listed(folder, path, is_folder) ? path.size()
                                                                  : 0;
  if (length == 0 || is_folder) return length;
  const std::size_t hash = std::hash<std::string>{}(relative_to(path, folder.repository->top));
  return std::ranges::binary_search(tracked_in(*folder.repository), hash) ? 0 : length;
}

}  // namespace licol::undo
