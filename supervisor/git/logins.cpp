#include "supervisor/git/logins.h"

#include "policy/files/name_rules.h"
#include "policy/syntax/paths.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"

namespace licol::git {
namespace {

constexpr std::size_t kMostSettingsFiles = 10'000;
constexpr int kDeepestRepository = 32;
constexpr std::size_t kLongestUserName = 19;  // A token in the user's place is longer.

// A submodule's name may have slashes, so its folder lies at any depth.
void add_git_folders(const std::string& path, int depth, std::vector<std::string>& files) {
  if (depth > kDeepestRepository) return;
  if (access(join(path, "HEAD").c_str(), F_OK) == 0) {
    files.insert(files.end(), {join(path, "config"), join(path, "config.worktree")});
    return add_git_folders(join(path, "modules"), depth + 1, files);
  }
  for (const FolderEntry& entry : entries_in(AT_FDCWD, path, O_NOFOLLOW)) {
    if (entry.type == S_IFDIR) add_git_folders(join(path, entry.name), depth + 1, files);
  }
}

// A job may check repositories out anywhere below its workspace.
void add_repositories(const std::string& path, int depth, std::vector<std::string>& files) {
  if (depth > kDeepestRepository) return;
  for (const FolderEntry& entry : entries_in(AT_FDCWD, path, O_NOFOLLOW)) {
    if (entry.name == ".git") {
      for (const auto& git : {git_folder_of(path), outside_git_folder(path).value_or(std::nullopt)}) {
        if (git) add_git_folders(*git, 0, files);
      }
    } else if (entry.name == "HEAD" && access(join(path, "objects").c_str(), F_OK) == 0) {
      add_git_folders(path, 0, files);  // A bare one. Anybody can commit these names, so the search goes on.
    }
    if (entry.name != ".git" && entry.type == S_IFDIR && !contains(policy::kDependencyFolders, entry.name))
      add_repositories(join(path, entry.name), depth + 1, files);
  }
}

bool has_login_in_url(std::string_view text) {
  const std::size_t scheme = std::min(text.find("https://"), text.find("http://"));
  if (scheme == std::string_view::npos) return false;
  text.remove_prefix(text.find("//", scheme) + 2);
  const std::size_t at = text.substr(0, text.find('/')).rfind('@');
  return at != std::string_view::npos && (at > kLongestUserName || text.find(':') < at);
}

bool is_login_header(std::string header) {
  std::ranges::transform(header, header.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::string name = header.substr(0, header.find(':'));
  return contains(name, "authorization") || contains(name, "token");
}

}  // namespace

std::vector<std::string> settings_files(const std::string& top) {
  std::vector<std::string> files;
  add_repositories(top, 0, files);
  std::set<std::string> known(files.begin(), files.end());
  for (std::size_t index = 0; index < std::min(files.size(), kMostSettingsFiles); ++index) {
    for (const auto& [key, value] : read_config(files[index])) {
      if (!value || !key.starts_with("include") || !key.ends_with(".path")) continue;
      std::string included = policy::absolute_path(parent_of(files[index]), *value);
      if (known.insert(included).second) files.push_back(std::move(included));
    }
  }
  return files;
}

std::optional<std::string> find_login(const Config& config, const std::vector<std::string>& tokens) {
  for (const auto& [key, value] : config) {
    const std::string text = value.value_or("");
    if (key.empty()) continue;
    if (has_login_in_url(key)) return key.substr(0, key.find('.')) + ".*" + key.substr(key.rfind('.'));
    const bool has_token =
        std::ranges::any_of(tokens, [&](const std::string& token) { return contains(text, token); });
    if (has_token || has_login_in_url(text) || (key.ends_with(".extraheader") && is_login_header(text)))
      return key;
  }
  return std::nullopt;
}

}  // namespace licol::git
