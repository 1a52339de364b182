#include "supervisor/undo/revert/git_changes.h"

#include "sandbox/os/text.h"
#include "supervisor/git/lines.h"
#include "supervisor/undo/store/records.h"

namespace licol::undo {

const Change* find_change(const Changes& changes, const std::string& path) {
  const auto change = changes.find(path);
  return change == changes.end() ? nullptr : &change->second;
}

bool was_made(const Change* change) {
  return change != nullptr && !change->before.status.exists();
}

std::optional<GitPath> GitFolders::find(std::string_view path) {
  return find_git_path(path, [&](const std::string& folder) {
    const auto [verdict, is_new] = verdicts_.try_emplace(folder);
    if (!is_new) return verdict->second;
    // A run can put a repository's names into a folder of the user's, which does not make it one.
    const bool was_folder_made = was_made(find_change(changes_, folder));
    return verdict->second = is_git_folder(folder, [&](const std::string& entry) {
             const Change* change = find_change(changes_, entry);
             if (change == nullptr) return tree_.status_of(entry).exists();
             return was_folder_made || change->before.status.exists();
           });
  });
}

std::string path_of_loose_object(const std::string& git_folder, const std::string& id) {
  return path_in(git_folder, fmt::format("objects/{}/{}", id.substr(0, 2),
                                         id.substr(std::min<std::size_t>(id.size(), 2))));
}

bool RepositoryChanges::has_made_object(const std::string& id) const {
  return was_made(change_of(path_of_loose_object(folder, id)));
}

std::string RepositoryChanges::read(const std::string& path) const {
  return versions_.tree().read(path, kMostGitFileBytes).value_or("");
}

Result<std::string> RepositoryChanges::read_before(std::string_view path, const Segment& segment) const {
  auto contents = versions_.before(path, segment, kMostGitFileBytes);
  if (contents) return contents;
  return fail("cannot undo {}: {}", path, contents.error().message);
}

Result<std::string> RepositoryChanges::read_after(std::string_view path, const Segment& segment) const {
  return versions_.after(path, *segment.after, kMostGitFileBytes);
}

std::optional<git::Index> RepositoryChanges::parse_index(const Result<std::string>& bytes,
                                                         const std::string& git_folder) const {
  // The run may have removed the shared part of a split index.
  return index_in(bytes, git_folder, [&](const std::string& path) {
    const Change* change = change_of(path);
    const bool is_gone = change != nullptr && !versions_.tree().status_of(path).exists();
    return is_gone ? read_before(path, change->segments().front()).value_or("") : read(path);
  });
}

RepositoryChanges::Checkouts RepositoryChanges::checkouts_in(const std::string& git_folder) const {
  Checkouts checkouts;
  const std::string path = GitPath{git_folder, "HEAD"}.reflog();
  const Change* change = change_of(path);
  if (change == nullptr) return checkouts;
  const auto commit = [](std::string_view id) { return git::is_null_id(id) ? "" : std::string(id); };
  for (const Segment& segment : change->segments()) {
    const auto before = read_before(path, segment);
    const auto after = read_after(path, segment);
    if (!before || !after) return {.are_known = false};
    if (segment.before == &change->before && !before->empty())
      checkouts.last_before_run = git::parse_log_entry(git::lines_of(*before).back()).new_id;
    const bool was_appended = after->starts_with(*before);
    for (const std::string& line : was_appended ? git::log_lines_only_in(after->substr(before->size()), "")
                                                : git::log_lines_only_in(*after, *before)) {
      // The rest of an undo's lines are those that it restored.
      if (is_undos && !(line.ends_with(kUndoLogMessage) && after->ends_with(line))) continue;
      const git::LogEntry entry = git::parse_log_entry(line);
      if (!entry.new_id.empty()) checkouts.moves.push_back({commit(entry.old_id), commit(entry.new_id)});
    }
    // `git reflog expire` may have taken some of them.
    if (!was_appended && checkouts.moves.empty()) checkouts.are_known = false;
  }
  return checkouts;
}

git::Ids RepositoryChanges::commits_of_others(const std::string& git_folder) const {
  const std::string path = GitPath{git_folder, "HEAD"}.reflog();
  std::string log = read(path);
  std::string runs;
  const Change* change = change_of(path);
  for (const Segment& segment : change != nullptr ? change->segments() : std::vector<Segment>{}) {
    const std::string before = read_before(path, segment).value_or("");
    for (const std::string& line : git::log_lines_only_in(read_after(path, segment).value_or(log), before))
      runs += line;
    log += before;
  }
  git::Ids commits;
  for (const std::string& line : git::log_lines_only_in(log, runs)) {
    if (!line.ends_with(kUndoLogMessage)) commits.emplace(git::parse_log_entry(line).new_id);
  }
  return commits;
}

Result<RepositoryChanges::Packed> RepositoryChanges::read_packed() {
  const std::string path = path_in(folder, "packed-refs");
  const Change* change = change_of(path);
  if (change == nullptr || change->before.contents == Contents::unchanged) {
    const git::Refs now = *refs.packed_in(versions_.tree(), folder);
    return Packed{now, now};
  }
  const std::string before = TRY(read_before(path, change->segments().front()));
  Packed packed{.before = git::parse_packed_refs(before), .is_changed = true};
  if (const auto after = read_after(path, change->segments().back()))
    packed.after = git::parse_packed_refs(*after);
  return packed;
}

std::optional<std::string> RepositoryChanges::first_value_in_reflog(const GitPath& ref) const {
  const Change* change = change_of(ref.reflog());
  if (change == nullptr) return std::nullopt;
  const bool is_new = !change->before.status.exists();
  const std::string text =
      is_new ? read(ref.reflog()) : read_before(ref.reflog(), change->segments().front()).value_or("");
  const std::vector<std::string_view> lines = git::lines_of(text);
  if (lines.empty()) return std::nullopt;
  const std::string_view id =
      is_new ? git::parse_log_entry(lines.front()).old_id : git::parse_log_entry(lines.back()).new_id;
  if (id.empty()) return std::nullopt;
  return git::is_null_id(id) ? "" : std::string(id);
}

// Version 1 has no values, and neither has a repository that was none at the time. The files tell most of
// them.
Result<RepositoryChanges::RefMove> RepositoryChanges::move_of(const GitChange& ref, const Segment& segment,
                                                              const Packed& packed) {
  const std::string& name = ref.place.name;
  RefMove move{segment.before->details().ref.value_or(""), segment.after->details().ref};
  if (!segment.before->details().ref && segment.before->is_file()) {
    const std::string loose = TRY(read_before(ref.path, segment));
    move.before = trim(loose);
  } else if (!segment.before->details().ref) {
    // The packed refs as they are now may have the run's own value.
    const std::optional<std::string> logged =
        packed.is_changed ? std::nullopt : first_value_in_reflog(ref.place);
    move.before = logged.value_or(licol::value_of(packed.before, name));
  }
  if (move.after || segment.after->contents == Contents::unknown) return move;
  if (!segment.after->is_file()) {
    if (!packed.is_changed) move.after = "";
    if (packed.is_changed && packed.after) move.after = licol::value_of(*packed.after, name);
    return move;
  }
  if (const auto loose = read_after(ref.path, segment)) move.after = trim(*loose);
  const std::string now = refs.value_of(versions_.tree(), ref.place);
  if (!move.after && digest_of(now + '\n') == segment.after->digest) move.after = now;
  return move;
}

Result<std::map<GitPath, std::vector<RepositoryChanges::RefMove>>> RepositoryChanges::ref_moves() {
  std::map<GitPath, std::vector<RefMove>> moves;
  const Packed packed = TRY(read_packed());
  for (const GitChange& ref : chosen[GitRole::ref]) {
    for (const Segment& segment : ref.change->segments()) {
      RefMove move = TRY(move_of(ref, segment, packed));
      // A ref that was packed away, and whose packed value is not known, is restored only if it is missing.
      if (!move.after && !segment.after->status.exists() &&
          !refs.value_of(versions_.tree(), ref.place).empty())
        continue;
      if (!move.after && !segment.after->status.exists()) move.after = "";
      moves[ref.place].push_back(std::move(move));
    }
  }
  const std::vector<GitChange>& file = chosen[GitRole::packed_refs];
  if (file.empty() || file.front().change->after.details().ref) return moves;
  const git::Refs after = packed.after.value_or(*refs.packed_in(versions_.tree(), folder));
  for (const git::Refs* side : {&packed.before, &after}) {
    for (const auto& [name, unused] : *side) {
      const GitPath ref{folder, name};
      const RefMove move{licol::value_of(packed.before, name), licol::value_of(after, name)};
      if (change_of(ref.path()) == nullptr && !versions_.tree().status_of(ref.path()).exists() &&
          move.before != move.after && (packed.after || move.after == "")) {
        moves[ref] = {move};
      }
    }
  }
  return moves;
}

bool has_effect(const Changes& changes, Versions& versions) {
  GitFolders folders(changes, versions.tree());
  return std::ranges::any_of(changes, [&](const auto& entry) {
    const auto& [path, change] = entry;
    const std::optional<GitPath> place = folders.find(path);
    if (!place) return true;
    const bool is_new = !change.before.status.exists();
    if (change.before.is_folder() || change.after.is_folder())
      return change.before.is_folder() && change.after.is_folder();
    switch (place->role()) {
      case GitRole::cache:
      case GitRole::scratch: return false;
      case GitRole::object: return !is_new;
      case GitRole::reflog:
        return place->name.ends_with(kStash) ||
               (!is_new && change.after.status.size <= change.before.status.size);
      case GitRole::index: break;
      default: return true;
    }
    // Version 1 has refreshed indexes too, and keeps none as the run left it.
    if (versions.store().keeps_times()) return true;
    const RepositoryChanges repository(common_folder_of(place->folder), changes, versions);
    const Segment whole{&change.before, &change.after};
    const auto before = repository.parse_index(repository.read_before(path, whole), place->folder);
    const auto after = repository.parse_index(repository.read_after(path, whole), place->folder);
    return before && after ? before->entries != after->entries
                           : change.before.status.size != change.after.status.size;
  });
}

}  // namespace licol::undo
