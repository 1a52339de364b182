#include "supervisor/view/mount_points.h"

#include <fcntl.h>
#include <sys/file.h>

#include "sandbox/jail/zones.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/state.h"
#include "supervisor/view/home.h"

namespace licol::view {
namespace {

constexpr std::size_t kLargestPlacedList = 16 << 20;
constexpr std::string_view kFolder = "folder";

// For each path in the home, what licol has put there: kFolder, or the result of one of the next two.
using Placed = std::map<std::string, std::string>;

std::string as_file(std::string_view text) {
  return "file " + sha256_of(text);
}
std::string as_link(const std::string& target) {
  return "link " + target;
}

std::string entry_of(const std::string& relative, std::string_view what) {
  return relative + '\0' + std::string(what) + '\0';
}

Placed read_placed(const Fd& list) {
  const std::string text = read_all(list.get(), kLargestPlacedList).value_or("");
  const std::vector<std::string_view> words = split(text, {"\0", 1});
  Placed placed;
  for (std::size_t index = 0; index + 1 < words.size(); index += 2)
    placed[std::string(words[index])] = words[index + 1];
  return placed;
}

Status status_in(const Fd& home, const std::string& relative) {
  return open_without_links(home.get(), relative, O_PATH | O_NOFOLLOW)
      .and_then([](const Fd& file) { return examine(file.get()); })
      .value_or(Status{});
}

bool is_as_placed(const Fd& home, const std::string& relative, const std::string& what) {
  const auto file = open_without_links(home.get(), relative, O_PATH | O_NOFOLLOW);
  const Status status = status_in(home, relative);
  if (!file || status.type() == S_IFDIR) return file && what == kFolder;
  if (status.type() == S_IFLNK) return what == as_link(read_link(file->get(), "").value_or(""));
  return status.type() == S_IFREG && status.size <= kSmallFileBytes &&
         what == as_file(read_in_home(home, relative).value_or("?"));
}

bool lies_in(const Layout& layout, const Mount& mount, const Mount& home) {
  const Mount* over = mount.path == home.path ? nullptr : layout.mount_over(parent_of(mount.path));
  return over != nullptr && over->path == home.path;
}

class HomeFiller {
 public:
  static Result<HomeFiller> open(const Mount& home) {
    Fd folder = TRY(open_without_links(AT_FDCWD, home.source, O_PATH | O_DIRECTORY));
    Fd list = TRY(open_at(AT_FDCWD, home.source + kPlacedList, O_RDWR | O_CREAT | O_APPEND, 0600));
    return HomeFiller(std::move(folder), std::move(list));
  }

  // Removing a mount point would take the mount from another run's jail.
  Result<> remove_unwanted(const std::set<std::string>& wanted) {
    if (flock(list_.get(), LOCK_EX | LOCK_NB) == 0) {
      std::string kept;
      bool is_stale = false;
      for (auto entry = placed_.rbegin(); entry != placed_.rend(); ++entry) {
        const auto& [relative, what] = *entry;
        const auto below = wanted.lower_bound(relative + '/');
        if (wanted.contains(relative) || (below != wanted.end() && is_within(*below, relative))) {
          kept += entry_of(relative, what);
          continue;
        }
        is_stale = true;
        if (is_as_placed(home_, relative, what)) remove_from_home(home_, relative);
        restore_name(home_, relative);
      }
      if (is_stale && ftruncate(list_.get(), 0) == 0) TRY(write_all(list_.get(), kept));
    }
    TRY(sys(TEMP_FAILURE_RETRY(flock(list_.get(), LOCK_SH)), "lock the jail's home"));
    return {};
  }

  Result<> add_folder(const std::string& relative) {
    if (relative.empty() || status_in(home_, relative).type() == S_IFDIR) return {};
    TRY(add_way_to(relative));
    if (status_in(home_, relative).type() != S_IFDIR) TRY(note(relative, kFolder));
    return force_folder(home_, relative).map([](const Fd& /*folder*/) {});
  }

  Result<> add_mount_point(const std::string& relative, bool is_folder) {
    if (is_folder) return add_folder(relative);
    if (status_in(home_, relative).type() == S_IFREG) return {};
    TRY(add_way_to(relative));
    TRY(note(relative, as_file("")));
    return force_file(home_, relative, "");
  }

  Result<> add_link(const std::string& relative, const std::string& target) {
    if (is_as_placed(home_, relative, as_link(target))) return {};
    TRY(clear(relative));
    TRY(note(relative, as_link(target)));
    return force_link(home_, relative, target);
  }

  // What a jail has added or changed stays for as long as the text is the same.
  Result<> add_text(const std::string& relative, const Mount& text) {
    const std::string what = as_file(text.source);
    const Status status = status_in(home_, relative);
    if (status.type() == S_IFREG && (value_of(placed_, relative) == what ||
                                     (!placed_.contains(relative) && status.size <= kSmallFileBytes &&
                                      contains(read_in_home(home_, relative).value_or(""), text.source))))
      return {};
    TRY(clear(relative));
    TRY(note(relative, what));
    return force_file(home_, relative, text.source, mode_of_text(text));
  }

  // A jail may have made one unreadable, and then the watcher of mounts is the only guard.
  void lock(const std::string& relative) {
    for (std::string path = '/' + relative; path != "/" && locked_.insert(path).second;
         path = parent_of(path)) {
      if (auto held = sandbox::lock_mount_point(home_.get(), '.' + path)) locks_.push_back(std::move(*held));
    }
  }

  std::vector<Fd> take_locks() {
    locks_.push_back(std::move(list_));
    return std::move(locks_);
  }

 private:
  HomeFiller(Fd home, Fd list)
      : home_(std::move(home)), list_(std::move(list)), placed_(read_placed(list_)) {}

  Result<> add_way_to(const std::string& relative) { return add_folder(parent_of('/' + relative).substr(1)); }

  Result<> clear(const std::string& relative) {
    TRY(add_way_to(relative));
    const Status status = status_in(home_, relative);
    const bool is_jails = status.type() == S_IFREG && status.size > 0 &&
                          !is_as_placed(home_, relative, value_of(placed_, relative));
    return is_jails ? set_aside(home_, relative) : Result<>{};
  }

  Result<> note(const std::string& relative, std::string_view what) {
    return write_all(list_.get(), entry_of(relative, what));
  }

  Fd home_;
  Fd list_;
  Placed placed_;
  std::set<std::string> locked_;
  std::vector<Fd> locks_;
};

}  // namespace

Result<std::vector<Fd>> fill_home(const Layout& layout, const Mount& home) {
  std::vector<Mount> mounts = layout.mounts();
  std::erase_if(mounts, [&](const Mount& mount) { return !lies_in(layout, mount, home); });
  std::set<std::string> wanted;
  for (const Mount& mount : mounts) wanted.insert(relative_to(mount.path, home.path));

  HomeFiller filler = TRY(HomeFiller::open(home));
  TRY(filler.remove_unwanted(wanted));
  for (const Mount& mount : mounts) {
    const std::string relative = relative_to(mount.path, home.path);
    if (mount.kind == MountKind::link) {
      TRY(filler.add_link(relative, mount.source));
    } else if (mount.kind == MountKind::text) {
      TRY(filler.add_text(relative, mount));
    } else {
      const bool is_folder =
          mount.source.empty() || examine(AT_FDCWD, mount.source).value_or(Status{}).type() == S_IFDIR;
      TRY(filler.add_mount_point(relative, is_folder));
      filler.lock(relative);
    }
  }
  return filler.take_locks();
}

Result<std::vector<Fd>> add_mount_point(const Mount& home, const std::string& path, bool is_folder) {
  HomeFiller filler = TRY(HomeFiller::open(home));
  TRY(filler.add_mount_point(relative_to(path, home.path), is_folder));
  filler.lock(relative_to(path, home.path));
  return filler.take_locks();
}

Result<> add_link(const Mount& home, const Link& link) {
  HomeFiller filler = TRY(HomeFiller::open(home));
  return filler.add_link(relative_to(link.path, home.path), link.target);
}

Result<std::vector<Fd>> add_layers(Layout& layout, const Mount& home, const std::set<std::string>& paths) {
  std::vector<Fd> locks;
  for (const std::string& path : paths) {
    for (int number = 0;; ++number) {
      const std::string layer = fmt::format("{}{}/{}-{}", home.source, kLayersFolder, key_for(path), number);
      for (const char* part : {"upper", "work"}) TRY(make_private_folders(join(layer, part)));
      auto lock = lock_folder(layer, LOCK_EX | LOCK_NB);
      if (failed_with(lock, EWOULDBLOCK)) continue;
      locks.emplace_back() = TRY(std::move(lock));
      TRY(clear_work_folder(join(layer, "work")));
      layout.put({MountKind::layered, path, path, {{path}, join(layer, "upper"), join(layer, "work")}});
      break;
    }
  }
  return locks;
}

Result<> clear_work_folder(const std::string& work) {
  const std::string marked = join(work, "work");
  return chmod(marked.c_str(), S_IRWXU) == 0 ? remove_what_jails_left(marked) : Result<>{};
}

std::vector<Mount> mounts_for_init(const Layout& layout) {
  std::vector<Mount> mounts = layout.mounts();
  std::erase_if(mounts, [&](const Mount& mount) {
    const Mount* over = mount.kind == MountKind::link || mount.kind == MountKind::text
                            ? layout.mount_over(mount.path)
                            : nullptr;
    return over != nullptr && over->kind == MountKind::writable;
  });
  return mounts;
}

}  // namespace licol::view
