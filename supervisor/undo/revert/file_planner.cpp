#include "supervisor/undo/revert/file_planner.h"

#include "sandbox/os/host_files.h"
#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

const Snapshot kNothing;

bool has_folder_in(const std::set<std::string>& folders, std::string_view path) {
  if (folders.empty()) return false;
  for (std::string above(path); !folders.contains(above); above = folder_of(above)) {
    if (above.empty() || above == "/") return false;
  }
  return true;
}

}  // namespace

std::string waiting_name(const Snapshot& moved) {
  return fmt::format(".licol-undo-{}", moved.status.inode.number);
}

// Null if someone else has changed the path since.
const Change* FilePlanner::changed_by_killed_undo(std::string_view path, const Snapshot& now) const {
  if (request_.midway == nullptr) return nullptr;
  const auto undone = request_.midway->find(path);
  return undone != request_.midway->end() && is_as_left(now, undone->second.after) ? &undone->second
                                                                                   : nullptr;
}

bool FilePlanner::is_done(const Snapshot& now, const Reverted& reverted) const {
  const Snapshot& wanted = reverted.wanted;
  if (reverted.text || wanted.contents == Contents::lost || !is_as_before(now, wanted, versions_.store()))
    return false;
  // It has yet to become one with its other names again.
  return wanted.contents != Contents::saved || wanted.status.links < 2 || !wanted.is_file() ||
         now.status.inode == wanted.status.inode || !versions_.store().original_of(wanted);
}

Result<> FilePlanner::put(std::string_view path, const Snapshot& now, Reverted reverted,
                          const std::string& label) {
  if (is_done(now, reverted) && !reverted.is_conflict) return {};
  const CopyState copy = TRY(check_copy(path, reverted.wanted, versions_.store()));
  const std::string name = !label.empty() ? label : path.empty() ? "." : std::string(path);
  if (copy == CopyState::lost) {
    if (reverted.wanted.contents == Contents::lost) plan_.lose(name);
    if (reverted.wanted.contents != Contents::lost)
      plan_.lost.insert("newer copies have taken the room of this ignored file's: " + name);
    return {};
  }
  if (copy == CopyState::rewritten) plan_.conflicts.insert(name + " (under another of its names)");
  if (reverted.is_conflict)
    plan_.conflicts.insert(name +
                           (reverted.had_other_writer ? " (licol cannot tell who wrote what in it)" : ""));
  plan_.files[path] = {
      now.status,
      reverted.whole != nullptr ? reverted.whole : &plan_.snapshots.emplace_back(std::move(reverted.wanted)),
      reverted.text ? &plan_.texts.emplace_back(std::move(*reverted.text)) : nullptr};
  return {};
}

Result<> FilePlanner::add(std::string_view path, const Change& change, Merge merge,
                          const std::string& label) {
  const Snapshot now = TRY(tree_.capture(path, HostTree::Digesting::take));
  const Change* undone = changed_by_killed_undo(path, now);
  // An undo puts each file in place in one step. Anything else may be half done, and a folder may be
  // unlocked.
  if (undone != nullptr && now.is_file() && now.status.inode != undone->before.status.inode) return {};
  const bool counts_as_left =
      undone != nullptr || (request_.midway != nullptr && now.is_folder() && change.after.is_folder());
  Reverted reverted = revert(path, change, counts_as_left ? change.after : now, versions_, merge);
  reverted.is_conflict = reverted.is_conflict && !counts_as_left;
  return put(path, now, std::move(reverted), label);
}

Result<> FilePlanner::add_if_as_left(std::string_view path, const Change& change) {
  const Snapshot now = TRY(tree_.capture(path, HostTree::Digesting::take));
  if (!is_as_left(now, change.after)) return {};
  const Change last{*change.segments().back().before, change.after};
  Reverted reverted = revert(path, last, now, versions_, git::merge_text);
  reverted.whole = nullptr;  // It would point into `last`.
  return put(path, now, std::move(reverted), "");
}

Result<> FilePlanner::restore(std::string_view path, const Snapshot& before) {
  const Snapshot now = TRY(tree_.capture(path, HostTree::Digesting::take));
  return put(path, now, {.wanted = before, .whole = &before}, "");
}

void FilePlanner::remove(std::string_view path) {
  if (const Status now = tree_.status_of(path); now.exists()) plan_.files[path] = {now, &kNothing};
}

void FilePlanner::spare(const std::string& folder, const std::string& label) {
  if (is_spared(folder)) return;
  spared_.insert(folder);
  if (!label.empty()) plan_.spare(label);
}

bool FilePlanner::is_spared(std::string_view path) const {
  return has_folder_in(spared_, path);
}

bool FilePlanner::will_remove(std::string_view path) const {
  const auto edit = plan_.files.find(path);
  return edit != plan_.files.end() && !edit->second.wanted->status.exists();
}

// The only copy is under its new name, which therefore goes back too.
Result<> FilePlanner::add_holder(std::string_view path) {
  const Snapshot& wanted = *plan_.files.at(path).wanted;
  const std::string& holder = wanted.details().target;
  const Status waiting = tree_.status_of(waiting_name(wanted));
  if (waiting.inode == wanted.status.inode) return {};
  const Status held = tree_.status_of(holder);
  if (!waiting.exists() && held.type() == S_IFREG && held.size == wanted.status.size &&
      holders_.insert(holder).second) {
    const auto change = request_.changes.find(holder);
    if (plan_.files.contains(holder) || change == request_.changes.end()) return {};
    return add(change->first, change->second);
  }
  plan_.lose(path);
  if (!holders_.contains(holder)) plan_.files.erase(holder);
  plan_.files.erase(path);
  return {};
}

// What others have put into a folder stays, and so does the folder, unless a file has to come back in its
// place.
Result<> FilePlanner::clear_below(std::string_view path) {
  if (has_folder_in(cleared_, path)) return {};
  cleared_.emplace(path);
  std::vector<std::pair<std::string, Status>> others;
  const Name folder = TRY(tree_.find(path));
  TRY(walk_below(folder.folder, folder.name, std::string(path),
                 [&](const std::string& below, const Status& status) {
                   if (!will_remove(below)) others.emplace_back(below, status);
                   return Result<>{};
                 }));
  const Exists exists = [&](const std::string& entry) { return tree_.status_of(entry).exists(); };
  if (!others.empty() && will_remove(path)) {
    plan_.notes.insert(fmt::format("kept the folder {}, for what others have put there, such as {}", path,
                                   others.front().first));
    for (const auto& [below, status] : others) {
      for (std::string above = folder_of(below); is_inside(above, path) && will_remove(above);
           above = folder_of(above))
        plan_.files.erase(above);
    }
    return {};
  }
  for (auto& [below, status] : others) {
    if (status.type() == S_IFDIR && is_git_folder(below, exists)) spare(below, describe_repository(below));
    if (is_spared(below)) continue;
    plan_.conflicts.insert(below);
    plan_.files.erase(below);
    plan_.files[plan_.texts.emplace_back(std::move(below))] = {status, &kNothing};
  }
  return {};
}

// The folders above must be there.
Result<> FilePlanner::make_way(std::string_view path) {
  for (std::string folder = folder_of(path); !folder.empty() && ways_.insert(folder).second;
       folder = folder_of(folder)) {
    const auto planned = plan_.files.find(folder);
    if (planned != plan_.files.end() && planned->second.wanted->is_folder()) continue;
    const Snapshot now = TRY(tree_.capture(folder, HostTree::Digesting::take));
    if (now.is_folder() && planned == plan_.files.end()) return {};
    const auto change = request_.changes.find(folder);
    const bool is_ours = change != request_.changes.end() && change->second.before.is_folder();
    if (!is_ours && !now.status.exists() && folder.starts_with('/') && !find_git_path(folder, tree_)) {
      // A granted folder that has moved is not made again in its old place.
      plan_.lost.insert("its folder is gone: " + folder);
      spare(folder, "");
      return {};
    }
    // git removes its folders whenever they are empty.
    const bool is_expected = (is_ours && is_as_left(now, change->second.after)) ||
                             (!now.status.exists() && find_git_path(folder, tree_));
    if (!is_expected) plan_.conflicts.insert(folder);
    plan_.files[plan_.texts.emplace_back(folder)] = {
        now.status,
        is_ours ? &change->second.before
                : &plan_.snapshots.emplace_back(Snapshot{{.mode = S_IFDIR | 0755, .group = own_group()}})};
  }
  return {};
}

void FilePlanner::keep_spared() {
  if (spared_.empty()) return;
  std::erase_if(plan_.files, [&](const auto& edit) { return is_spared(edit.first); });
  for (const std::string& spared : spared_) {
    for (std::string folder = folder_of(spared); !folder.empty(); folder = folder_of(folder)) {
      const auto edit = plan_.files.find(folder);
      if (edit == plan_.files.end() || edit->second.wanted->is_folder()) continue;
      if (edit->second.wanted->status.exists())
        plan_.lost.insert("a repository of yours is in its place: " + folder);
      plan_.files.erase(edit);
    }
  }
}

Result<> FilePlanner::finish() {
  // Each of these may add edits, but none that needs the same again.
  std::vector<std::string_view> planned;
  planned.reserve(plan_.files.size());
  for (const auto& [path, edit] : plan_.files) planned.push_back(path);
  const auto for_each_edit =
      [&](const std::function<Result<>(std::string_view, const FileEdit&)>& visit) -> Result<> {
    for (const std::string_view path : planned) {
      if (const auto edit = plan_.files.find(path); edit != plan_.files.end()) TRY(visit(path, edit->second));
    }
    return {};
  };
  TRY(for_each_edit([&](std::string_view path, const FileEdit& edit) {
    return edit.wanted->contents == Contents::moved ? add_holder(path) : Result<>{};
  }));
  TRY(for_each_edit([&](std::string_view path, const FileEdit& edit) {
    return edit.now.type() == S_IFDIR && !edit.wanted->is_folder() ? clear_below(path) : Result<>{};
  }));
  TRY(for_each_edit([&](std::string_view path, const FileEdit& edit) {
    return edit.wanted->status.exists() ? make_way(path) : Result<>{};
  }));
  keep_spared();
  return {};
}

}  // namespace licol::undo
