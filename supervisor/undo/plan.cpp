#include "supervisor/undo/plan.h"

#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

class Planner {
 public:
  Planner(Tree& tree, const Store& store, const Changes& changes, const Changes& midway)
      : tree_(tree), store_(store), changes_(changes), midway_(midway) {}

  Result<Plan> plan(const std::vector<std::string>& paths) {
    for (const auto& [path, change] : changes_) {
      if (is_chosen(path, paths)) TRY(add(path, change));
    }
    // Each of these may add steps, but none that needs the same again.
    std::vector<std::string> planned;
    for (const auto& [path, step] : plan_.steps) planned.push_back(path);
    for (const std::string& path : planned) {
      if (plan_.steps.contains(path) && plan_.steps.at(path).wanted.contents == Contents::moved)
        TRY(add_holder(path));
    }
    for (const std::string& path : planned) {
      if (!plan_.steps.contains(path)) continue;
      const auto& [now, wanted] = plan_.steps.at(path);
      if (now.is_folder() && !wanted.is_folder()) TRY(clear_below(path));
      if (wanted.status.exists()) TRY(make_way(path));
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_as_left(const std::string& path, const Image& now, const Image& after) const {
    const auto undone = midway_.find(path);
    const Image& left = undone == midway_.end() ? after : undone->second.after;
    // A killed undo may have left a folder unlocked.
    return (left.contents != Contents::overtaken && same(now, left)) ||
           (!midway_.empty() && now.is_folder() && left.is_folder());
  }

  [[nodiscard]] bool is_restored(const Image& now, Image before) const {
    if (before.is_file() && now.is_file() && before.contents == Contents::saved) {
      const Status saved = store_.status_of(before.number);
      if (before.status.links > 1)
        return saved.inode == before.status.inode && now.status.inode == saved.inode &&
               now.status.mode == before.status.mode;
      if (saved.size == now.status.size && !now.digest.empty())
        before.digest = store_.open(before.number).and_then(digest_of).value_or("");
      // A copy that a killed undo had not yet dated.
      if (now.status.modified != before.status.modified && !midway_.empty()) return false;
    }
    return same(now, before);
  }

  Result<> add(const std::string& path, const Change& change) {
    Image now = TRY(tree_.capture(path, Tree::Digest::take));
    const Image& before = change.before;
    if (before.contents != Contents::lost && is_restored(now, before)) return {};
    const bool is_gone =
        before.is_file() && before.contents == Contents::saved && !store_.status_of(before.number).exists();
    if (before.contents == Contents::lost || is_gone ||
        (before.contents == Contents::unchanged && !now.is_file())) {
      plan_.lost.insert(path);
      return {};
    }
    if (!is_as_left(path, now, change.after)) plan_.conflicts.insert(path);
    plan_.steps[path] = {std::move(now), before};
    return {};
  }

  // The only copy is under its new name, which therefore goes back too.
  Result<> add_holder(const std::string& path) {
    const Image& wanted = plan_.steps.at(path).wanted;
    const std::string holder = wanted.target;
    const Image waiting = TRY(tree_.capture(waiting_name(wanted), Tree::Digest::skip));
    if (waiting.status.inode == wanted.status.inode) return {};
    const Image held = TRY(tree_.capture(holder, Tree::Digest::skip));
    if (!waiting.status.exists() && held.is_file() && held.status.size == wanted.status.size &&
        holders_.insert(holder).second) {
      return plan_.steps.contains(holder) || !changes_.contains(holder) ? Result<>{}
                                                                        : add(holder, changes_.at(holder));
    }
    plan_.steps.erase(path);
    if (!holders_.contains(holder)) plan_.steps.erase(holder);
    plan_.lost.insert(path);
    return {};
  }

  Result<> clear_below(const std::string& path) {
    if (!cleared_.empty() && is_within(path, cleared_)) return {};
    cleared_ = path;
    const Name folder = TRY(tree_.find(path));
    return walk_below(folder.folder, folder.name, path, [&](const std::string& below, const Status& status) {
      if (plan_.steps.try_emplace(below, Step{{status}, {}}).second) plan_.conflicts.insert(below);
      return Result<>{};
    });
  }

  // The folders above must be there.
  Result<> make_way(const std::string& path) {
    for (std::string folder = folder_of(path); !folder.empty() && ways_.insert(folder).second;
         folder = folder_of(folder)) {
      if (plan_.steps.contains(folder)) continue;
      Image now = TRY(tree_.capture(folder, Tree::Digest::take));
      if (now.is_folder()) return {};
      const auto change = changes_.find(folder);
      const bool is_ours = change != changes_.end() && change->second.before.is_folder();
      if (!is_ours || !is_as_left(folder, now, change->second.after)) plan_.conflicts.insert(folder);
      plan_.steps[folder] = {std::move(now), is_ours ? change->second.before
                                                     : Image{{.mode = S_IFDIR | 0755, .group = getegid()}}};
    }
    return {};
  }

  Tree& tree_;
  const Store& store_;
  const Changes& changes_;
  const Changes& midway_;
  Plan plan_;
  std::string cleared_;
  std::set<std::string> ways_;
  std::set<std::string> holders_;
};

}  // namespace

bool is_chosen(const std::string& path, const std::vector<std::string>& paths) {
  return paths.empty() || std::ranges::any_of(paths, [&](const std::string& chosen) {
           return chosen.empty() || is_within(path, chosen);
         });
}

std::string waiting_name(const Image& moved) {
  return fmt::format(".licol-undo-{}", moved.status.inode.number);
}

Result<Plan> plan_undo(Tree& tree, const Store& store, const Changes& changes,
                       const std::vector<std::string>& paths, const Changes& midway) {
  return Planner(tree, store, changes, midway).plan(paths);
}

}  // namespace licol::undo
