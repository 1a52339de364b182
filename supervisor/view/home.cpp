#include "supervisor/view/home.h"

#include <filesystem>
#include <span>

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/state.h"
#include "supervisor/view/system.h"

namespace licol::view {
namespace {

constexpr const char* kGitConfig = "/run/licol/gitconfig";
constexpr const char* kHomesFolder = "homes";
constexpr const char* kRepositoryLink = ".repository";  // Beside a home, where no jail can change it.
constexpr const char* kHarnessHomes = ".harnesses";     // Beside it too.

std::string home_of(const Account& account, const std::string& git_folder) {
  return join(join(account.state_folder, kHomesFolder), key_for(git_folder));
}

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

std::string git_config() {
  // An include, so that `git config --global` has a file of its own to write.
  return fmt::format("[include]\n\tpath = {}\n", kGitConfig);
}

// A folder may hold the harness's own work, such as a skill that it was told to write, so it is set aside.
Result<Fd> clear_place(const Fd& home, const std::string& relative) {
  const std::size_t slash = relative.rfind('/');
  Fd folder = TRY(force_folder(home, slash == std::string::npos ? "" : relative.substr(0, slash)));
  const std::string name = name_of(relative);
  if (unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR) != 0 && (errno == ENOTEMPTY || errno == EEXIST)) {
    const std::string aside = fmt::format("{}.{}.old", name, wall_clock_now());
    TRY(sys(renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()), "set {} aside", relative));
  }
  return folder;
}

}  // namespace

Result<Fd> force_folder(const Fd& home, const std::string& relative) {
  Fd folder = TRY(open_at(home.get(), ".", O_PATH));
  for (const std::string_view part : split(relative, "/")) {
    const std::string name(part);
    unlinkat(folder.get(), name.c_str(), 0);
    mkdirat(folder.get(), name.c_str(), 0700);
    folder = TRY(open_at(folder.get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW));
    chmod(proc_path(folder.get()).c_str(), 0700);
  }
  return folder;
}

Result<> force_link(const Fd& home, const std::string& relative, const std::string& target) {
  const Fd folder = TRY(clear_place(home, relative));
  const std::string name = name_of(relative);
  // Another run may be using it, or making it too.
  const auto is_there = [&] { return read_link(folder.get(), name).value_or("") == target; };
  if (is_there()) return {};
  unlinkat(folder.get(), name.c_str(), 0);
  if (symlinkat(target.c_str(), folder.get(), name.c_str()) == 0 || is_there()) return {};
  return fail_with(errno, "link {} into the jail's home", relative);
}

Result<> force_file(const Fd& home, const std::string& relative, std::string_view contents) {
  const Fd folder = TRY(clear_place(home, relative));
  return replace_file(folder.get(), name_of(relative), 0600, contents);
}

Result<std::string> read_in_home(const Fd& home, const std::string& relative) {
  constexpr std::size_t kLargestSettings = 256 << 20;
  const Fd file = TRY(open_without_links(home.get(), relative, O_PATH));
  return read_file(AT_FDCWD, proc_path(file.get()), kLargestSettings);
}

void add_folder(const Fd& home, const std::string& relative) {
  std::ignore = make_folders(home, split(relative, "/"));
}

void remove_from_home(const Fd& home, const std::string& relative) {
  if (const auto folder =
          open_without_links(home.get(), '.' + parent_of('/' + relative), O_PATH | O_DIRECTORY))
    unlinkat(folder->get(), name_of(relative).c_str(), 0);
}

void add_fresh_home(Layout& layout, const Account& account, const std::vector<std::string>& installations) {
  layout.put(MountKind::scratch, kJailHome);
  layout.put(MountKind::text, join(kJailHome, ".gitconfig"), git_config());
  for (const std::string& installation : installations) {
    if (is_within(installation, account.home))
      layout.put(MountKind::link, join(kJailHome, relative_to(installation, account.home)), installation);
  }
}

Result<std::string> prepare_home(const Account& account, const std::string& name,
                                 const std::vector<std::string>& installations) {
  const std::string path = TRY(state_subfolder(account, join(account.homes_folder, name)));
  // A jail can change the mode of its home, though not the name.
  TRY(sys(chmod(path.c_str(), 0700), "restrict {}", path));
  const Fd home = TRY(open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY));
  std::ignore = create_file(home.get(), ".gitconfig", git_config(), 0644);
  for (const std::string& installation : installations) {
    if (is_within(installation, account.home))
      link_into(home, relative_to(installation, account.home), installation);
  }
  return path;
}

Result<std::string> prepare_repository_home(const Account& account, const std::string& git_folder,
                                            const std::vector<std::string>& installations) {
  std::string path = TRY(prepare_home(account, join(kHomesFolder, key_for(git_folder)), installations));
  std::ignore = symlink(git_folder.c_str(), (path + kRepositoryLink).c_str());
  return path;
}

Result<std::string> prepare_harness_home(const Account& account, const std::string& repositorys_home,
                                         const std::string& harness,
                                         const std::vector<std::string>& installations) {
  return prepare_home(account, join(join(kHomesFolder, name_of(repositorys_home) + kHarnessHomes), harness),
                      installations);
}

std::set<std::string> repositories_with_homes(const Account& account) {
  std::set<std::string> git_folders;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(join(account.state_folder, kHomesFolder), missing)) {
    if (const auto target = read_link(AT_FDCWD, entry.path());
        target && entry.path().extension() == kRepositoryLink)
      git_folders.insert(*target);
  }
  return git_folders;
}

bool has_home(const Account& account, const std::string& git_folder) {
  return exists(home_of(account, git_folder));
}

void move_home(const Account& account, const std::string& former, const std::string& git_folder) {
  const std::string from = home_of(account, former);
  const std::string to = home_of(account, git_folder);
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0) return;
  renameat2(AT_FDCWD, (from + kHarnessHomes).c_str(), AT_FDCWD, (to + kHarnessHomes).c_str(),
            RENAME_NOREPLACE);
  unlink((from + kRepositoryLink).c_str());
  std::ignore = symlink(git_folder.c_str(), (to + kRepositoryLink).c_str());
}

Result<> remove_home(const Account& account, const std::string& git_folder) {
  const std::string path = home_of(account, git_folder);
  chmod(path.c_str(), S_IRWXU);
  TRY(remove_what_jails_left(path));
  if (exists(path + kHarnessHomes)) TRY(remove_what_jails_left(path + kHarnessHomes));
  unlink((path + kRepositoryLink).c_str());
  return {};
}

void add_git_settings(Layout& layout, const git::UserSettings& settings, std::string ignored,
                      const Findings& findings, bool has_other_worktrees) {
  for (const auto& [path, top] : findings.repository_of) {
    if (findings.secrets.contains(path)) ignored += git::ignore_line(relative_to(path, top));
  }
  layout.put(MountKind::text, kGitConfig, git::jail_config(settings, kGitIgnore, has_other_worktrees));
  layout.put(MountKind::text, kGitIgnore, std::move(ignored));
}

}  // namespace licol::view
