#include "supervisor/view/home.h"

#include <span>
#include <tuple>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/state.h"
#include "supervisor/view/system.h"

namespace licol::view {
namespace {

constexpr const char* kGitConfig = "/run/licol/gitconfig";

// Earlier jails wrote this home, so nothing here follows a link or replaces a name.
Result<Fd> make_folders(const Fd& home, std::span<const std::string_view> names) {
  Fd folder = TRY(open_at(home.get(), ".", O_PATH));
  for (const std::string_view part : names) {
    const std::string name(part);
    mkdirat(folder.get(), name.c_str(), 0700);
    folder = TRY(open_at(folder.get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  }
  return folder;
}

void link_into(const Fd& home, const std::string& relative, const std::string& target) {
  const std::vector<std::string_view> names = split(relative, "/");
  const auto folder = make_folders(home, std::span(names).first(names.size() - 1));
  if (folder) std::ignore = symlinkat(target.c_str(), folder->get(), std::string(names.back()).c_str());
}

Result<std::string> prepare_home(const Account& account, const std::string& git_folder,
                                 const std::vector<std::string>& installations) {
  const std::string path = TRY(state_subfolder(account, join("homes", key_for(git_folder))));
  // A jail can change the mode of its home, though not the name.
  TRY(sys(chmod(path.c_str(), 0700), "restrict {}", path));
  const Fd home = TRY(open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY));
  // An include, so that `git config --global` has a file of its own to write.
  std::ignore =
      create_file(home.get(), ".gitconfig", fmt::format("[include]\n\tpath = {}\n", kGitConfig), 0644);
  for (const std::string& installation : installations) {
    if (is_within(installation, account.home))
      link_into(home, relative_to(installation, account.home), installation);
  }
  return path;
}

}  // namespace

Result<> add_home(Layout& layout, const Account& account, const std::string& git_folder,
                  const std::vector<std::string>& installations) {
  const std::string home = TRY(prepare_home(account, git_folder, installations));
  layout.put(MountKind::writable, kJailHome, home);
  return {};
}

void add_git_settings(Layout& layout, const git::UserSettings& settings, const Findings& findings) {
  std::string ignored = git::read_ignore_list(settings);
  for (const auto& [path, top] : findings.repository_of) {
    if (findings.secrets.contains(path)) ignored += git::ignore_line(relative_to(path, top));
  }
  layout.put(MountKind::text, kGitConfig, git::jail_config(settings, kGitIgnore));
  layout.put(MountKind::text, kGitIgnore, std::move(ignored));
}

}  // namespace licol::view
