#include "supervisor/view/home.h"

#include <span>
#include <tuple>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/user_settings.h"
#include "supervisor/host/messages.h"
#include "supervisor/host/state.h"
#include "supervisor/view/system.h"

namespace licol::view {
namespace {

constexpr const char* kGitConfig = "/run/licol/gitconfig";
constexpr const char* kGitIgnore = "/run/licol/gitignore";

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

// With --workspace ~, a jail could have pointed this at any file.
std::string users_ignore_list(const Layout& layout, const Account& account, const std::string& path) {
  const auto resolved = resolve(path);
  if (!resolved || layout.is_writable(join(account.home, ".gitconfig")) ||
      layout.is_writable(parent_of(account.config_folder)))
    return "";
  const auto is_writable = [&](const Link& link) { return layout.is_writable(link.path); };
  if (std::ranges::any_of(resolved->links, is_writable)) return "";
  const auto file = open_without_links(AT_FDCWD, resolved->path, O_RDONLY | O_NONBLOCK);
  return file ? read_all(file->get(), kSmallFileBytes).value_or("") + "\n" : "";
}

}  // namespace

void add_home(Layout& layout, const Account& account, const std::string& git_folder,
              const std::vector<std::string>& installations) {
  const auto home = prepare_home(account, git_folder, installations);
  if (home) return layout.put(MountKind::writable, kJailHome, *home);
  say("{}; the jail's home will not be kept", home.error().message);
  layout.put(MountKind::link, join(kJailHome, ".gitconfig"), kGitConfig);
  for (const std::string& installation : installations) {
    if (!is_within(installation, account.home)) continue;
    layout.put(MountKind::link, join(kJailHome, relative_to(installation, account.home)), installation);
  }
}

void add_git_settings(Layout& layout, const Account& account, const std::string& git_folder,
                      const Findings& findings) {
  const git::UserSettings settings =
      git::read_user_settings(account.home, parent_of(account.config_folder), git_folder);
  std::string ignored = users_ignore_list(layout, account, settings.ignore_file);
  for (const auto& [path, top] : findings.repository_of) {
    if (findings.secrets.contains(path)) ignored += git::ignore_line(relative_to(path, top));
  }
  layout.put(MountKind::text, kGitConfig, git::jail_config(settings, kGitIgnore));
  layout.put(MountKind::text, kGitIgnore, std::move(ignored));
}

}  // namespace licol::view
