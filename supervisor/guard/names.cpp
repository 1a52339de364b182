#include "supervisor/guard/names.h"

#include "sandbox/os/text.h"
#include "supervisor/view/worktrees.h"

namespace licol::guard {
namespace {

using policy::EntryKind;
using policy::Guard;

bool has_any_within(const std::set<std::string>& paths, const std::string& folder) {
  const auto next = paths.lower_bound(folder + '/');
  return paths.contains(folder) || (next != paths.end() && is_within(*next, folder));
}

std::string known_path_of(const view::Tree& tree, const std::string& path) {
  return join(tree.known_as, relative_to(path, tree.path));
}

GitPart part_named(std::string_view path) {
  const std::string name = name_of(path);
  if (name == ".git") return GitPart::link_file;
  if (path.find("/.git/") == std::string_view::npos) return GitPart::none;
  if (name == "config" || name == "config.worktree") return GitPart::config;
  if (name == "commondir") return GitPart::common_file;
  if (name == "gitdir") return GitPart::back_file;
  return name == "hooks" ? GitPart::hooks : GitPart::none;
}

std::optional<Ruling> stricter(std::optional<Ruling> one, std::optional<Ruling> other) {
  if (!one || !other) return one ? one : other;
  const auto rank = [](const Ruling& ruling) {
    return std::pair(ruling.guard, ruling.part == GitPart::none);
  };
  return rank(*other) > rank(*one) ? other : one;
}

}  // namespace

Names::Names(const policy::Policy& policy, const view::Plan& plan, const sandbox::JailRoot& root)
    : policy_(policy), root_(root), layout_(plan.layout), trees_(plan.trees) {
  for (const view::Tree& tree : trees_) {
    if (tree.known_as == join(policy.workspace, ".git")) outside_git_folder_ = tree.path;
  }
  if (!plan.findings.is_partial) learn(plan.findings);
}

void Names::learn(view::Findings findings) {
  findings_ = std::move(findings);
  anchors_ = findings_.fixed;
  for (const view::Tree& alias : findings_.aliases) {
    trees_.push_back(alias);
    anchors_.insert(alias.path);
  }
  anchors_.insert(findings_.git_targets.begin(), findings_.git_targets.end());
  for (const auto& [path, status] : findings_.spared) spared_.insert(path);
}

std::optional<Ruling> Names::judge_spelled(policy::Entry entry, mode_t type) const {
  // A pipe named .env would feed the host as a file does. A link may stand for either kind.
  entry.kind = type == S_IFDIR ? EntryKind::folder : EntryKind::regular;
  policy::NameVerdict verdict = judge_path(policy_, entry);
  if (verdict.guard == Guard::none && type == S_IFLNK)
    verdict = judge_name(policy_, {entry.path, entry.tree, EntryKind::folder});
  if (verdict.guard == Guard::none) return std::nullopt;
  Ruling ruling{verdict.rule->text, verdict.rule->origin, verdict.guard};
  if (verdict.guard == Guard::secret || ruling.origin.author != policy::Author::stock) return ruling;

  const std::string folder = parent_of(entry.path);
  const std::optional<Ruling> above = judge_spelled({folder, entry.tree}, S_IFDIR);
  if (!above) ruling.part = part_named(entry.path);
  const bool is_sample =
      above && above->part == GitPart::hooks && type == S_IFREG && entry.path.ends_with(".sample");
  return is_sample ? std::nullopt : std::optional(std::move(ruling));
}

std::optional<Ruling> Names::judge_contents(const std::string& path) const {
  const auto found = findings_.key_files.find(path);
  if (found == findings_.key_files.end()) return std::nullopt;
  return Ruling{fmt::format("its contents, {}; files.lift shows it", found->second), {}, Guard::secret};
}

std::optional<Ruling> Names::judge_by_name(const std::string& path, mode_t type, bool as_spared) const {
  if (auto ruling = judge_contents(path)) return ruling;
  std::optional<Ruling> strictest;
  for (const view::Tree& tree : trees_) {
    if (!is_within(path, tree.path)) continue;
    const std::string spelled = known_path_of(tree, path);
    const std::string root = rules_root_of(tree, policy_.workspace);
    strictest = stricter(strictest, judge_spelled({spelled, root, {}, as_spared || is_spared(path)}, type));
  }
  for (const std::string& fixed : findings_.fixed) {
    if (!is_within(path, fixed) || (strictest && strictest->part == GitPart::none)) continue;
    const auto substitute = policy_.files.substitute.find(fixed);
    if (substitute != policy_.files.substitute.end())
      return Ruling{"files.substitute", substitute->second.origin};
    return Ruling{"licol reads this, or a guarded name leads through it"};
  }
  return strictest;
}

std::optional<Ruling> Names::judge_secret(const std::string& path, EntryKind kind) const {
  for (const view::Tree& tree : trees_) {
    if (!is_within(path, tree.path)) continue;
    const std::string spelled = known_path_of(tree, path);
    const std::string root = rules_root_of(tree, policy_.workspace);
    const policy::NameVerdict verdict = judge_path(policy_, {spelled, root, kind, is_spared(path)});
    if (verdict.guard == Guard::secret)
      return Ruling{verdict.rule->text, verdict.rule->origin, Guard::secret};
  }
  return judge_contents(path);
}

std::optional<Ruling> Names::judge_as_git(const std::string& relative, mode_t type) const {
  const std::string spelled = join(policy_.workspace, ".git/" + relative);
  return judge_spelled({spelled, policy_.workspace}, type);
}

std::optional<Ruling> Names::judge(const std::string& path, mode_t type, bool as_spared) const {
  if (view::is_other_worktrees(layout_, outside_git_folder_, path))
    return Ruling{"this belongs to another worktree; --write with that worktree's folder grants it"};
  if (auto ruling = judge_by_name(path, type, as_spared)) return ruling;
  for (std::size_t slash = path.find("/hooks"); slash != std::string::npos;
       slash = path.find("/hooks", slash + 1)) {
    const std::string relative = path.substr(slash + 1);
    if (is_within(relative, "hooks") && is_git_folder(path.substr(0, slash)))
      return judge_as_git(relative, type);
  }
  const std::string name = name_of(path);
  const bool is_setting = name == "config" || name == "config.worktree" || name == "commondir";
  return is_setting && is_git_folder(parent_of(path), name) ? judge_as_git(name, type) : std::nullopt;
}

std::optional<Ruling> Names::judge_new(const std::string& path, mode_t type, bool as_spared) const {
  std::optional<Ruling> ruling = judge(path, type, as_spared);
  if (const std::size_t objects = path.rfind("/objects/");
      !ruling && type == S_IFIFO && objects != std::string::npos && is_git_folder(path.substr(0, objects))) {
    return Ruling{"git would wait for ever on a pipe among its objects"};
  }
  if (ruling || type != S_IFLNK) return ruling;
  if (has_any_within(anchors_, path)) return Ruling{"a link here would lead a guarded path elsewhere"};
  for (const view::Tree& tree : trees_) {
    if (!is_within(path, tree.path)) continue;
    const std::string spelled = known_path_of(tree, path);
    if (spelled.find("/.git/") != std::string::npos && judge_as_git("config", S_IFREG)) {
      return Ruling{"the host's git would write through a link in .git"};
    }
    const policy::NameRule* rule =
        rule_through(policy_, Guard::protect, {spelled, rules_root_of(tree, policy_.workspace)});
    if (rule != nullptr) return Ruling{rule->text, rule->origin};
  }
  return std::nullopt;
}

bool Names::may_complete_git_folder(std::string_view name) {
  return name == "HEAD" || name == "commondir" || name == "objects" || name == "refs" || name == "worktrees";
}

// A worktree's folder needs only HEAD and commondir, and the folder that it shares needs no HEAD.
bool Names::is_git_folder(const std::string& folder, std::string_view added) const {
  const auto has = [&](std::string_view name) {
    if (name == added) return true;
    const auto status = root_.examine(join(folder, name));
    return !status || status->exists();
  };
  if (!has("HEAD")) return has("worktrees") && has("objects") && has("refs");
  return has("commondir") || (has("objects") && has("refs"));
}

bool Names::lies_in_dot_git(const std::string& path) const {
  return path.ends_with("/.git") || path.find("/.git/") != std::string::npos ||
         (!outside_git_folder_.empty() && is_within(path, outside_git_folder_));
}

bool Names::is_spared(const std::string& path) const {
  const std::scoped_lock lock(spared_mutex_);
  return spared_.contains(path);
}

void Names::carry_spared(const std::vector<std::pair<std::string, std::string>>& moved) {
  const std::scoped_lock lock(spared_mutex_);
  // The path that git tracks stays spared, so that a checkout can put the file back.
  for (const auto& [from, to] : moved) {
    if (!findings_.spared.contains(from)) spared_.erase(from);
  }
  for (const auto& [from, to] : moved) spared_.insert(to);
}

bool Names::holds_signpost(const std::string& folder) const {
  return has_any_within(findings_.signposts, folder);
}

}  // namespace licol::guard
