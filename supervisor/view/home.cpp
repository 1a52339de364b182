#include "supervisor/view/home.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"
#include "supervisor/host/state.h"
#include "supervisor/view/system.h"

namespace licol::view {
namespace {

constexpr const char* kSetAside = ".licol-aside";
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

Result<> rename_aside(const Fd& folder, const std::string& name) {
  for (const std::string& aside : {name + kSetAside, fmt::format("{}.{}.old", name, wall_clock_now())}) {
    if (renameat2(folder.get(), name.c_str(), folder.get(), aside.c_str(), RENAME_NOREPLACE) == 0 ||
        errno == ENOENT)
      return {};
  }
  return fail_with(errno, "set {} aside", name);
}

Result<Fd> open_parent(const Fd& home, const std::string& relative) {
  return open_without_links(home.get(), '.' + parent_of('/' + relative), O_PATH | O_DIRECTORY);
}

// A folder may hold the harness's own work, such as a skill that it was told to write, so it is set aside.
Result<Fd> clear_place(const Fd& home, const std::string& relative) {
  const std::size_t slash = relative.rfind('/');
  Fd folder = TRY(force_folder(home, slash == std::string::npos ? "" : relative.substr(0, slash)));
  const std::string name = name_of(relative);
  if (unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR) != 0 && (errno == ENOTEMPTY || errno == EEXIST))
    TRY(rename_aside(folder, name));
  return folder;
}

}  // namespace

Result<Fd> force_folder(const Fd& home, const std::string& relative) {
  Fd folder = TRY(open_at(home.get(), ".", O_PATH));
  for (const std::string_view part : split(relative, "/")) {
    const std::string name(part);
    if (const Status there = examine(folder.get(), name).value_or(Status{});
        there.type() == S_IFREG && there.size > 0)
      TRY(rename_aside(folder, name));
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

Result<> force_file(const Fd& home, const std::string& relative, std::string_view contents, mode_t mode) {
  const Fd folder = TRY(clear_place(home, relative));
  return replace_file(folder.get(), name_of(relative), mode, contents);
}

Result<> set_aside(const Fd& home, const std::string& relative) {
  const auto folder = open_parent(home, relative);
  return folder ? rename_aside(*folder, name_of(relative)) : Result<>{};
}

void restore_name(const Fd& home, const std::string& relative) {
  const std::string name = name_of(relative);
  if (const auto folder = open_parent(home, relative))
    renameat2(folder->get(), (name + kSetAside).c_str(), folder->get(), name.c_str(), RENAME_NOREPLACE);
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
  const auto folder = open_parent(home, relative);
  if (folder && unlinkat(folder->get(), name_of(relative).c_str(), 0) != 0)
    unlinkat(folder->get(), name_of(relative).c_str(), AT_REMOVEDIR);
}

std::string choose_home_path(const Layout& layout, const std::string& users_home,
                             const std::vector<std::string>& own_paths) {
  const Mount* over = layout.mount_over(users_home);
  const bool is_taken = over != nullptr && (over->kind != MountKind::scratch || over->path == users_home);
  const auto is_shown = [&](const std::string& relative) {
    return layout.is_visible(join(users_home, relative));
  };
  // The jail has its own of these, and /etc/passwd has no way to write the last two characters.
  const bool is_unfit = contains(std::array{"/", "/var", "/etc"}, users_home) ||
                        is_within(users_home, "/dev") || is_within(users_home, "/proc") ||
                        is_within(users_home, kOwnFolder) ||
                        users_home.find_first_of(":\n") != std::string::npos;
  return is_taken || is_unfit || std::ranges::any_of(own_paths, is_shown) ? kSpareHome : users_home;
}

Result<std::string> prepare_home(const Account& account, const std::string& name) {
  const std::string path = TRY(state_subfolder(account, join(account.homes_folder, name)));
  // A jail can change the mode of its home, though not the name.
  TRY(sys(chmod(path.c_str(), 0700), "restrict {}", path));
  return path;
}

Result<std::string> prepare_repository_home(const Account& account, const std::string& git_folder) {
  std::string path = TRY(prepare_home(account, join(kHomesFolder, key_for(git_folder))));
  std::ignore = symlink(git_folder.c_str(), (path + kRepositoryLink).c_str());
  return path;
}

Result<std::string> prepare_harness_home(const Account& account, const std::string& repositorys_home,
                                         const std::string& harness) {
  return prepare_home(account, join(join(kHomesFolder, name_of(repositorys_home) + kHarnessHomes), harness));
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

std::set<std::string> visible_names_in(const std::string& home) {
  std::set<std::string> names;
  for (FolderEntry& entry : entries_in(AT_FDCWD, home)) {
    if (!entry.name.starts_with('.')) names.insert(std::move(entry.name));
  }
  return names;
}

bool has_home(const Account& account, const std::string& git_folder) {
  return exists(home_of(account, git_folder));
}

void move_home(const Account& account, const std::string& former, const std::string& git_folder) {
  const std::string from = home_of(account, former);
  const std::string to = home_of(account, git_folder);
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0) return;
  for (const char* ending : {kHarnessHomes, kPlacedList, kLayersFolder})
    renameat2(AT_FDCWD, (from + ending).c_str(), AT_FDCWD, (to + ending).c_str(), RENAME_NOREPLACE);
  unlink((from + kRepositoryLink).c_str());
  std::ignore = symlink(git_folder.c_str(), (to + kRepositoryLink).c_str());
}

Result<> remove_home(const Account& account, const std::string& git_folder) {
  const std::string path = home_of(account, git_folder);
  chmod(path.c_str(), S_IRWXU);
  TRY(remove_what_jails_left(path));
  for (const char* ending : {kHarnessHomes, kLayersFolder}) {
    if (exists(path + ending)) TRY(remove_what_jails_left(path + ending));
  }
  unlink((path + kPlacedList).c_str());
  unlink((path + kRepositoryLink).c_str());
  return {};
}

}  // namespace licol::view
