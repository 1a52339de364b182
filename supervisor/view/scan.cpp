#include "supervisor/view/scan.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "policy/decide.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"

namespace licol::view {
namespace {

using policy::Entry;
using policy::EntryKind;
using policy::Guard;

EntryKind kind_of(mode_t type) {
  if (type == S_IFDIR) return EntryKind::folder;
  return type == S_IFREG ? EntryKind::regular : EntryKind::other;
}

// Connecting a datagram socket sends nothing, and is refused only if nobody is bound there. A dead socket can
// never be bound again, and a server in the jail must be able to remove its old one.
bool may_be_listening(int folder, const std::string& name) {
  const auto file = open_at(folder, name, O_PATH | O_NOFOLLOW);
  const Fd probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!file || !probe) return true;
  sockaddr_un address{.sun_family = AF_UNIX};
  proc_path(file->get()).copy(address.sun_path, sizeof address.sun_path - 1);
  return connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
         errno != ECONNREFUSED;
}

// Hashed names, by the thousand.
bool is_git_object_store(int parent, const std::string& known_path) {
  return known_path.ends_with("/objects") && known_path.find("/.git/") != std::string::npos &&
         faccessat(parent, "HEAD", F_OK, 0) == 0;
}

class Scanner {
 public:
  Scanner(const policy::Policy& policy, const Layout& layout, const std::vector<Tree>& trees)
      : policy_(policy), layout_(layout), trees_(trees) {}

  Result<Findings> run() {
    for (const Tree& tree : trees_) TRY(scan_tree(tree));
    settle_secret_files();
    return std::move(findings_);
  }

 private:
  // Where the walk is: the real path, and the one that the rules see.
  struct Place {
    std::string path;
    std::string known_path;
    int depth = 0;
    bool is_protected = false;
  };

  Result<> scan_tree(const Tree& tree) {
    tree_ = &tree;
    const bool is_workspace = tree.path == policy_.workspace;
    // A granted tree's own name counts, as `~/.ssh` or one key file may be granted. The workspace's does not.
    rules_root_ = is_workspace ? tree.path : parent_of(tree.known_as);
    const Fd top = TRY(open_without_links(AT_FDCWD, tree.path, O_PATH));
    const struct stat status = TRY(status_of(top.get()));
    Place place{tree.path, tree.known_as};
    if (!is_workspace && !judge(place, status.st_mode & S_IFMT)) return {};
    return S_ISDIR(status.st_mode) ? descend(top.get(), ".", place) : Result<>{};
  }

  [[nodiscard]] Entry entry_at(const Place& place, mode_t type) const {
    return {place.known_path, rules_root_, kind_of(type)};
  }

  // Returns whether the walk may go on below it.
  bool judge(Place& place, mode_t type) {
    if (type == S_IFLNK) return judge_link(place);
    const Guard guard = judge_name(policy_, entry_at(place, type)).guard;
    if (guard == Guard::secret) return add_secret(place.path, entry_at(place, type));
    if (guard == Guard::protect && !std::exchange(place.is_protected, true))
      findings_.protected_paths.insert(place.path);
    return true;
  }

  bool add_secret(const std::string& path, Entry entry) {
    if (entry.kind != EntryKind::regular) {
      findings_.secrets.insert(path);
      return false;
    }
    entry.tracked = true;
    const Guard if_tracked = judge_name(policy_, entry).guard;
    Guard& strictest = secret_files_.emplace(path, if_tracked).first->second;
    strictest = std::max(strictest, if_tracked);
    return false;
  }

  // A guarded name that is a link guards what it leads to: `.env` often points at `.env.local` or a shared
  // file.
  bool judge_link(const Place& place) {
    const auto is_guarded_as = [&](mode_t type) {
      return judge_name(policy_, entry_at(place, type)).guard != Guard::none;
    };
    if (!is_guarded_as(S_IFREG) && !is_guarded_as(S_IFDIR)) return false;
    const auto target = resolve(place.path);
    const Entry entry = entry_at(place, target ? target->type : S_IFREG);
    const Guard guard =
        std::max(judge_name(policy_, entry).guard, judge_name(policy_, entry_at(place, S_IFLNK)).guard);
    if (guard == Guard::none) return false;
    findings_.protected_paths.insert(place.path);
    if (!target || !is_inside_a_tree(target->path)) return false;
    for (const Link& link : target->links) findings_.protected_paths.insert(link.path);
    if (guard == Guard::secret) return add_secret(target->path, entry);
    findings_.protected_paths.insert(target->path);
    return false;
  }

  [[nodiscard]] bool is_inside_a_tree(const std::string& path) const {
    return !is_within(policy_.workspace, path) &&
           std::ranges::any_of(trees_, [&](const Tree& tree) { return is_within(path, tree.path); });
  }

  // Another tree is walked on its own, and the jail's /tmp hides the host's.
  [[nodiscard]] bool is_elsewhere(const std::string& path) const {
    return std::ranges::any_of(trees_,
                               [&](const Tree& tree) { return tree.path == path && !tree.shallow; }) ||
           (path == "/var/tmp" && !layout_.is_visible(path));
  }

  Result<> descend(int parent, const std::string& name, const Place& place) {
    if (place.depth > kMaxFolderDepth)
      return fail("{} is more than {} folders deep", place.path, kMaxFolderDepth);
    const auto folder = open_at(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (failed_with(folder, ENOENT)) return {};
    if (failed_with(folder, EACCES) && place.path != policy_.workspace) {
      findings_.unsafe.insert(place.path);
      return {};
    }
    const auto entries = folder.and_then([](const Fd& opened) { return list_folder(opened.get()); });
    if (failed_with(entries, ENOENT)) return {};
    if (!entries) return fail_with(entries.error().code, "look for secrets in {}", place.path);

    Place child{join(place.path, "."), join(place.known_path, "."), place.depth + 1};
    const std::size_t path_stem = child.path.size() - 1;
    const std::size_t known_stem = child.known_path.size() - 1;
    for (const FolderEntry& entry : *entries) {
      child.path.replace(path_stem, std::string::npos, entry.name);
      child.known_path.replace(known_stem, std::string::npos, entry.name);
      child.is_protected = place.is_protected;
      TRY(visit(folder->get(), entry, child));
    }
    return {};
  }

  Result<> visit(int folder, const FolderEntry& entry, Place& place) {
    if (!judge(place, entry.type)) return {};
    if (entry.type == S_IFSOCK) {
      const Mount* mount = layout_.mount_showing(place.path);
      const bool is_granted = mount != nullptr && mount->kind == MountKind::socket;
      if (!is_granted && may_be_listening(folder, entry.name)) findings_.unsafe.insert(place.path);
    }
    if (entry.type != S_IFDIR || tree_->shallow || is_elsewhere(place.path) ||
        is_git_object_store(folder, place.known_path)) {
      return {};
    }
    return may_guard_below(policy_, entry_at(place, S_IFDIR)) ? descend(folder, entry.name, place)
                                                              : Result<>{};
  }

  // Afterwards, so that each index is read once, and only if a secret name turned up.
  void settle_secret_files() {
    std::map<std::string, std::vector<std::string>> by_repository;
    std::map<std::string, std::optional<std::string>> top_of_folder;
    for (const auto& [path, if_tracked] : secret_files_) findings_.secrets.insert(path);
    for (const std::string& path : findings_.secrets) {
      const auto [known, is_new] = top_of_folder.try_emplace(parent_of(path));
      if (is_new) known->second = git::find_top_level(known->first);
      if (!known->second) continue;
      findings_.repository_of[path] = *known->second;
      if (secret_files_.contains(path)) by_repository[*known->second].push_back(path);
    }
    for (const auto& [top, files] : by_repository) {
      const std::vector<git::Tracking> tracking = git::tracking_of(top, files);
      for (std::size_t index = 0; index < files.size(); ++index) settle(files[index], tracking[index]);
    }
  }

  void settle(const std::string& path, git::Tracking tracking) {
    if (tracking == git::Tracking::untracked) return;
    findings_.tracked_secrets.insert(path);
    const Guard if_tracked = secret_files_.at(path);
    if (if_tracked == Guard::secret) return;
    if (tracking == git::Tracking::changed) {
      findings_.changed_secrets.insert(path);
      return;
    }
    findings_.secrets.erase(path);
    if (if_tracked == Guard::protect) findings_.protected_paths.insert(path);
  }

  const policy::Policy& policy_;
  const Layout& layout_;
  const std::vector<Tree>& trees_;
  const Tree* tree_ = nullptr;
  std::string rules_root_;
  std::map<std::string, Guard> secret_files_;  // With the guard that each keeps if git tracks it.
  Findings findings_;
};

}  // namespace

Result<Findings> scan(const policy::Policy& policy, const Layout& layout, const std::vector<Tree>& trees) {
  return Scanner(policy, layout, trees).run();
}

}  // namespace licol::view
