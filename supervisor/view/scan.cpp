#include "supervisor/view/scan.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <climits>

#include "policy/decide.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"
#include "supervisor/secrets/contents.h"
#include "supervisor/view/aliases.h"
#include "supervisor/view/known_secrets.h"

namespace licol::view {
namespace {

using policy::Entry;
using policy::EntryKind;
using policy::Guard;

constexpr std::size_t kMaxAliases = 1024;
constexpr int kMostOpenFolders = 128;  // A walk holds one open for each level.
constexpr int kMaxHops = 4;            // Links that lead on to more may run in a circle.
// The only regular files, but for secrets, that a scan acts on.
constexpr std::array<std::string_view, 5> kNamesOfGit{".git", "config", "HEAD", "objects", "refs"};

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

Entry entry_at(const Spot& spot, mode_t type) {
  return {spot.known_path, spot.rules_root, kind_of(type)};
}

bool is_git_folder(const Spot& spot, const std::vector<FolderEntry>& entries) {
  // In these a jail can hide any name but the guarded ones.
  if (spot.known_path.ends_with("/.git") || spot.known_path.find("/.git/") != std::string::npos) {
    return std::ranges::any_of(
        entries, [](const FolderEntry& entry) { return entry.name == "config" && entry.type != S_IFDIR; });
  }
  return std::ranges::count_if(entries, [](const FolderEntry& entry) {
           return entry.name == "HEAD" || entry.name == "objects" || entry.name == "refs";
         }) == 3;
}

class Scanner {
 public:
  enum class Scope : std::uint8_t { whole, news };

  Scanner(const Survey& survey, Scope scope) : survey_(survey), policy_(survey.policy), scope_(scope) {
    for (const auto* grants : {&policy_.files.read, &policy_.files.write}) {
      for (const policy::PathGrant& grant : *grants) {
        if (scope == Scope::whole)
          resolved_grants_[grant.value] = resolve_as_far_as_possible(grant.value).path;
      }
    }
  }

  Result<> scan_tree(const Tree& tree) {
    has_left_tree_ = false;
    const auto top = open_without_links(AT_FDCWD, tree.path, O_PATH);
    if (failed_with(top, ENOENT)) return {};
    if (!top) return tl::unexpected(top.error());
    const Status status = TRY(examine(top->get()));
    Spot spot{tree.path, tree.known_as, rules_root_of(tree, policy_.workspace), 0, false, tree.shallow};
    // Its own name counts, and those above: `~/.ssh`, one key file or a folder in a secret one may be
    // granted.
    if (!apply(spot, status.type(), judge_path(policy_, entry_at(spot, status.type())).guard)) return {};
    if (status.type() != S_IFDIR) return {};
    top_depth_ = 0;
    TRY(descend(top->get(), ".", spot));
    return scan_postponed();
  }

  Result<> scan_entries(const Spot& spot, const std::vector<std::string>& names) {
    const auto folder = open_without_links(AT_FDCWD, spot.path, O_RDONLY | O_DIRECTORY);
    if (failed_with(folder, ENOENT) || failed_with(folder, ENOTDIR) || failed_with(folder, ELOOP)) return {};
    if (!folder) return tl::unexpected(folder.error());
    top_depth_ = spot.depth;
    if (names.empty()) return list(*folder, spot).and_then([this] { return scan_postponed(); });
    std::vector<FolderEntry> entries;
    for (const std::string& name : names) {
      const Status status = TRY(examine(folder->get(), name));
      if (status.exists()) entries.push_back({name, status.type()});
    }
    TRY(visit_all(*folder, entries, spot));
    return scan_postponed();
  }

  Result<Findings> finish() {
    // Walking one may add more.
    while (!unwalked_.empty() && findings_.aliases.size() <= kMaxAliases) {
      const auto [tree, hops] = std::move(unwalked_.back());
      unwalked_.pop_back();
      hops_ = hops;
      TRY(scan_tree(tree));
    }
    if (findings_.aliases.size() > kMaxAliases) {
      return fail("more than {} bare repositories and links lead to guarded names, such as {}", kMaxAliases,
                  findings_.aliases.back().path);
    }
    settle_secret_files();
    return std::move(findings_);
  }

 private:
  // Returns whether the walk may go on below it.
  bool apply(Spot& spot, mode_t type, Guard guard) {
    spot.is_protected = spot.is_protected || guard == Guard::protect;
    if (guard != Guard::secret) return true;
    if (type != S_IFREG) {
      findings_.secrets.insert(spot.path);
      return false;
    }
    Entry entry = entry_at(spot, type);
    entry.tracked = true;
    bool& even_if_tracked = secret_files_[spot.path];
    even_if_tracked = even_if_tracked || judge_path(policy_, entry).guard == Guard::secret;
    return false;
  }

  // In the workspace and in what someone has granted, an agent's skills included, but not in toolchains.
  [[nodiscard]] bool is_judged_by_contents(const std::string& name, const Spot& spot) const {
    const auto holds_it = [&](const policy::PathGrant& grant) {
      return (grant.origin.author != policy::Author::stock || grant.origin.file == "stock:agent") &&
             is_within(spot.path, resolved_grants_.at(grant.value));
    };
    return secrets::may_be_key_file(name) && !spot.shallow &&
           (is_within(spot.path, policy_.workspace) || std::ranges::any_of(policy_.files.read, holds_it) ||
            std::ranges::any_of(policy_.files.write, holds_it)) &&
           policy::is_judged_by_contents(policy_, entry_at(spot, S_IFREG));
  }

  [[nodiscard]] std::string_view key_in(int folder, const std::string& name, const Spot& spot) const {
    if (survey_.listings != nullptr && !is_read_each_time(spot)) survey_.listings->count_read();
    struct stat status {};
    if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_size == 0 ||
        std::cmp_greater(status.st_size, secrets::kLargestKeyFile))
      return "";
    const auto file = open_at(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
    std::string contents(static_cast<std::size_t>(status.st_size), '\0');
    const ssize_t size = file ? read(file->get(), contents.data(), contents.size()) : -1;
    return size > 0 ? secrets::key_in(spot.known_path, contents) : "";
  }

  // A listing does not tell that a file was written in place.
  [[nodiscard]] static bool is_read_each_time(const Spot& file) {
    return file.depth <= 1 || secrets::is_likely_key_file(file.known_path);
  }

  // A later look cannot tell a key that the jail has made for itself, so it keeps to those of the start.
  void judge_contents(int folder, const std::string& name, const Spot& spot) {
    std::string_view kind;
    if (scope_ == Scope::news) {
      if (survey_.at_start->key_files.contains(spot.path)) kind = survey_.at_start->key_files.at(spot.path);
    } else if (is_judged_by_contents(name, spot)) {
      const bool is_read = !survey_.reads || survey_.reads(spot);
      findings_.is_partial = findings_.is_partial || !is_read;
      if (is_read) kind = key_in(folder, name, spot);
    }
    // One that was committed is the project's own, also while someone is editing it.
    const bool is_committed = !kind.empty() && scope_ == Scope::whole &&
                              !survey_.known->committed_id(spot.path).empty() &&
                              !survey_.known->was_hidden(spot.path);
    if (!kind.empty() && !is_committed && secret_files_.try_emplace(spot.path, false).second)
      findings_.key_files[spot.path] = kind;
  }

  // `.env` often points at `.env.local`, `.git/hooks/pre-commit` at a script, and `.claude` at a shared
  // folder.
  void judge_link(const Spot& spot) {
    const Entry file = entry_at(spot, S_IFREG);
    const Guard guard =
        std::max(judge_name(policy_, file).guard, judge_name(policy_, entry_at(spot, S_IFDIR)).guard);
    const bool leads_to_secret =
        guard == Guard::secret || rule_through(policy_, Guard::secret, file) != nullptr;
    if (!leads_to_secret && guard == Guard::none && !spot.is_protected &&
        rule_through(policy_, Guard::protect, file) == nullptr) {
      return;
    }
    const std::optional<std::string> target = add_alias(survey_, findings_, spot.path, spot.known_path);
    if (!target) return;
    if (hops_ < kMaxHops) unwalked_.push_back({{*target, spot.known_path}, hops_ + 1});
    findings_.signposts.insert(spot.path);
    if (leads_to_secret) findings_.signposts.insert(*target);
  }

  // Another tree is walked on its own, and the jail's /tmp hides the host's.
  [[nodiscard]] bool is_elsewhere(const Spot& spot) const {
    const auto is_it = [&](const Tree& tree) {
      return tree.path == spot.path && tree.known_as == spot.known_path && !tree.shallow;
    };
    return std::ranges::any_of(survey_.trees, is_it) ||
           (spot.path == "/var/tmp" && !survey_.layout.is_visible(spot.path));
  }

  Result<> scan_postponed() {
    while (!postponed_.empty()) {
      const Spot spot = std::move(postponed_.back());
      postponed_.pop_back();
      top_depth_ = spot.depth;
      const auto above = open_without_links(AT_FDCWD, parent_of(spot.path), O_PATH | O_DIRECTORY);
      if (failed_with(above, ENOENT) || failed_with(above, ENOTDIR) || failed_with(above, ELOOP)) continue;
      if (!above) return fail_with(above.error().code, "look for secrets in {}", spot.path);
      TRY(descend(above->get(), name_of(spot.path), spot));
    }
    return {};
  }

  Result<> descend(int parent, const std::string& name, const Spot& spot) {
    if (spot.depth - top_depth_ > kMostOpenFolders) {
      postponed_.push_back(spot);
      return {};
    }
    const auto folder = open_at(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (failed_with(folder, ENOENT) || failed_with(folder, ENOTDIR) || failed_with(folder, ELOOP)) return {};
    if (failed_with(folder, EACCES) && spot.path != policy_.workspace) {
      findings_.unsafe.insert(spot.path);
      survey_.enters(spot, Fd());
      return {};
    }
    if (!folder) return fail_with(folder.error().code, "look for secrets in {}", spot.path);
    if (survey_.enters(spot, *folder)) return list(*folder, spot);
    if (scope_ == Scope::whole) findings_.is_partial = has_left_tree_ = true;
    return {};
  }

  Result<std::vector<FolderEntry>> entries_of(const Fd& folder, const Spot& spot) const {
    if (survey_.listings == nullptr) return list_folder(folder.get());
    const auto matters = [&](const FolderEntry& entry) {
      if (entry.type != S_IFREG || contains(kNamesOfGit, entry.name)) return true;
      Spot file{{}, join(spot.known_path, entry.name), spot.rules_root, spot.depth + 1, false, spot.shallow};
      if (judge_name(policy_, entry_at(file, S_IFREG)).guard == Guard::secret) return true;
      file.path = join(spot.path, entry.name);
      return is_judged_by_contents(entry.name, file) &&
             (is_read_each_time(file) || !key_in(folder.get(), entry.name, file).empty());
    };
    return survey_.listings->list(folder, spot.known_path + '\0' + spot.rules_root, matters);
  }

  Result<> list(const Fd& folder, const Spot& spot) {
    const auto entries = entries_of(folder, spot);
    if (failed_with(entries, ENOENT)) return {};
    if (!entries) return fail_with(entries.error().code, "look for secrets in {}", spot.path);
    if (is_git_folder(spot, *entries)) judge_git_folder(survey_, findings_, spot);
    return visit_all(folder, *entries, spot);
  }

  Result<> visit_all(const Fd& folder, const std::vector<FolderEntry>& entries, const Spot& spot) {
    Spot child{join(spot.path, "."), join(spot.known_path, "."), spot.rules_root, spot.depth + 1, false,
               spot.shallow};
    const std::size_t path_stem = child.path.size() - 1;
    const std::size_t known_stem = child.known_path.size() - 1;
    for (const FolderEntry& entry : entries) {
      child.path.replace(path_stem, std::string::npos, entry.name);
      child.known_path.replace(known_stem, std::string::npos, entry.name);
      child.is_protected = spot.is_protected;
      // No mask can be put on so long a path, so the whole folder gets one.
      if (child.path.size() >= PATH_MAX) {
        findings_.unsafe.insert(spot.path);
        continue;
      }
      TRY(visit(folder.get(), entry, child));
    }
    return {};
  }

  Result<> visit(int folder, const FolderEntry& entry, Spot& spot) {
    if (entry.type == S_IFLNK) {
      judge_link(spot);
      return {};
    }
    if (!apply(spot, entry.type, judge_name(policy_, entry_at(spot, entry.type)).guard)) return {};
    if (entry.type == S_IFREG && entry.name == ".git") judge_git_file(survey_, findings_, spot);
    if (entry.type == S_IFREG) judge_contents(folder, entry.name, spot);
    if (entry.type == S_IFSOCK) {
      const Mount* mount = survey_.layout.mount_showing(spot.path);
      const bool is_granted = mount != nullptr && mount->kind == MountKind::socket;
      if (!is_granted && may_be_listening(folder, entry.name)) findings_.unsafe.insert(spot.path);
    }
    if (entry.type != S_IFDIR || has_left_tree_ || spot.shallow || is_elsewhere(spot) ||
        is_git_object_store(folder, spot.known_path)) {
      return {};
    }
    return may_guard_below(policy_, entry_at(spot, S_IFDIR)) ? descend(folder, entry.name, spot) : Result<>{};
  }

  // Afterwards, so that each index is read once, and only if a secret name turned up.
  void settle_secret_files() {
    std::map<std::string, std::vector<std::string>> by_repository;
    std::map<std::string, std::optional<std::string>> top_of_folder;
    for (const auto& [path, even_if_tracked] : secret_files_) {
      findings_.secrets.insert(path);
      findings_.secret_files.insert(path);
    }
    for (const std::string& path : findings_.secrets) {
      const auto [known, is_new] = top_of_folder.try_emplace(parent_of(path));
      if (is_new) known->second = git::find_top_level(known->first);
      if (!known->second) continue;
      findings_.repository_of[path] = *known->second;
      if (secret_files_.contains(path)) by_repository[*known->second].push_back(path);
    }
    if (findings_.is_partial) return;  // The index is as large as the tree.
    std::size_t budget = git::kReadingBudget;
    for (const auto& [top, files] : by_repository) {
      std::vector<Status> before;
      for (const std::string& file : files) before.push_back(examine(AT_FDCWD, file).value_or(Status{}));
      const std::vector<git::Tracking> tracking = git::tracking_of(top, files, budget);
      std::map<std::string, std::string> staged;
      for (std::size_t index = 0; index < files.size(); ++index) {
        if (!tracking[index].id.empty()) staged[files[index]] = tracking[index].id;
      }
      if (scope_ == Scope::whole) survey_.known->learn_commits(top, staged, findings_);
      for (std::size_t index = 0; index < files.size(); ++index)
        settle(files[index], tracking[index], before[index]);
    }
  }

  // `git add -A` stages a secret by mistake, so the index alone proves nothing. A checkout on the host moves
  // HEAD last, so a later look goes by the index, but for what the start has found.
  [[nodiscard]] bool is_committed(const std::string& path, const git::Tracking& tracking) const {
    if (scope_ == Scope::news) return tracking.is_unchanged && !survey_.at_start->secrets.contains(path);
    return tracking.is_unchanged && survey_.known->committed_id(path) == tracking.id;
  }

  void settle(const std::string& path, const git::Tracking& tracking, const Status& status) {
    if (tracking.id.empty()) return;
    const bool is_projects_own = scope_ == Scope::whole && findings_.key_files.contains(path) &&
                                 !survey_.known->committed_id(path).empty() &&
                                 !survey_.known->was_hidden(path);
    if (!is_projects_own) findings_.tracked_secrets.insert(path);
    if (secret_files_.at(path)) return;
    if (!is_projects_own && !is_committed(path, tracking)) {
      findings_.changed_secrets.insert(path);
      return;
    }
    findings_.secrets.erase(path);
    findings_.secret_files.erase(path);
    findings_.key_files.erase(path);
    if (!is_projects_own) findings_.spared[path] = status;
  }

  const Survey& survey_;
  const policy::Policy& policy_;
  Scope scope_;
  std::map<std::string, bool> secret_files_;    // With whether each stays one if git tracks it.
  std::vector<std::pair<Tree, int>> unwalked_;  // With the number of links that led there.
  std::map<std::string, std::string> resolved_grants_;
  std::vector<Spot> postponed_;  // Too deep for the walk that met them.
  int top_depth_ = 0;            // Where the present walk began.
  int hops_ = 0;
  bool has_left_tree_ = false;
  Findings findings_;
};

}  // namespace

Result<Findings> scan(const Survey& survey) {
  Scanner scanner(survey, Scanner::Scope::whole);
  for (const Tree& tree : survey.trees) TRY(scanner.scan_tree(tree));
  return scanner.finish();
}

Result<Findings> rescan(const Survey& survey, const Spot& folder, const std::vector<std::string>& names) {
  Scanner scanner(survey, Scanner::Scope::news);
  TRY(scanner.scan_entries(folder, names));
  return scanner.finish();
}

bool may_be_secret(const policy::Policy& policy, const Spot& folder, const std::string& name) {
  const std::string path = join(folder.known_path, name);
  const Entry entry{path, folder.rules_root};
  return judge_name(policy, entry).guard == Guard::secret ||
         rule_through(policy, Guard::secret, entry) != nullptr;
}

}  // namespace licol::view
