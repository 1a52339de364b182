#include "supervisor/undo/compose.h"

#include "supervisor/undo/git_paths.h"

namespace licol::undo {
namespace {

bool is_gap(const Image& left, const Image& found) {
  const auto& left_ref = left.details().ref;
  const auto& found_ref = found.details().ref;
  if (left.contents == Contents::unknown || (left_ref && found_ref && left_ref != found_ref)) return true;
  return !same(left, found);
}

// The image that the change's last segment starts from.
Image& last_before(Change& change) {
  return change.gaps.empty() ? change.before : change.gaps.back().found;
}

}  // namespace

// A later part has changed the path where they were, and has the contents now.
void Composer::follow_contents(const PathChange& next, bool is_after_gap) {
  const Image& found = next.before;
  if (found.contents == Contents::unchanged && !is_after_gap) return;
  while (auto lodger = lodgers_.extract(next.path)) {
    Change& change = all_.at(lodger.mapped());
    Image& image = change.before.contents == Contents::moved ? change.before : last_before(change);
    if (image.contents == Contents::unchanged && is_after_gap) continue;
    if (found.contents == Contents::unchanged) {
      new_lodgers_.insert(std::move(lodger));
      continue;
    }
    image.contents = found.is_file() ? found.contents : Contents::lost;
    image.number = found.number;
    image.digest = found.digest;
    image.status.size = found.status.size;
    image.status.modified = found.status.modified;
    image.status.inode = found.status.inode;
    image.set_target(found.details().target);
    if (image.contents == Contents::moved) new_lodgers_.emplace(found.details().target, lodger.mapped());
  }
}

// Its copy must stay in sight, unless the whole repository is the run's.
bool Composer::removes_own_object(const Change& earlier, const PathChange& next) const {
  if (earlier.before.status.exists() || next.after.status.exists()) return false;
  const std::optional<std::string> git_folder = git_folder_of_object(next.path);
  const auto folder = git_folder ? all_.find(*git_folder) : all_.end();
  return git_folder && (folder == all_.end() || folder->second.before.status.exists());
}

void Composer::add(PathChange next) {
  const auto [place, is_first] = all_.try_emplace(next.path);
  Change& change = place->second;
  const bool is_after_gap =
      !is_first && (is_gap(change.after, next.before) || removes_own_object(change, next));
  follow_contents(next, is_after_gap);
  if (is_first || is_after_gap) {
    if (next.before.contents == Contents::unchanged) new_lodgers_.emplace(next.path, next.path);
    if (next.before.contents == Contents::moved)
      new_lodgers_.emplace(next.before.details().target, next.path);
  }
  if (is_first) change.before = std::move(next.before);
  if (is_after_gap) change.gaps.push_back({std::move(change.after), std::move(next.before)});
  change.after = std::move(next.after);
}

void Composer::end_part() {
  lodgers_.merge(new_lodgers_);
}

Changes Composer::finish(const Store& store) {
  for (auto& [path, change] : all_) {
    Image& before = change.before;
    if (before.contents == Contents::moved && before.details().target == path)
      before.contents = Contents::unchanged;
    const bool may_be_back = before.is_file() && before.contents == Contents::saved &&
                             !before.digest.is_known() && change.after.digest.is_known() &&
                             before.status.size == change.after.status.size;
    // A copy that has been written since says nothing of what was there.
    const Status saved = may_be_back ? store.status_of(before.number) : Status{};
    if (saved.exists() && (saved.modified == before.status.modified || !store.keeps_times()))
      before.digest = store.digest_of_copy(before.number);
  }
  std::erase_if(all_, [](const auto& entry) {
    return entry.second.gaps.empty() && is_no_change(entry.second.before, entry.second.after);
  });
  return std::move(all_);
}

}  // namespace licol::undo
