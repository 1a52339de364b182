#include "supervisor/stage/store/changes.h"

#include <array>
#include <set>

#include "sandbox/os/files.h"
#include "sandbox/os/unlock.h"
#include "supervisor/undo/store/records.h"
#include "supervisor/view/overlays.h"

namespace licol::stage {
namespace {

using undo::Contents;
using undo::HostTree;
using undo::Snapshot;

constexpr std::uint64_t kLargestVersionKept = 16 << 20;

bool have_same_bytes(const Result<Fd>& one, const Result<Fd>& other) {
  std::array<std::array<char, 65536>, 2> blocks;
  while (one && other) {
    const ssize_t size = read(one->get(), blocks[0].data(), blocks[0].size());
    if (size < 0 || read(other->get(), blocks[1].data(), blocks[1].size()) != size) return false;
    if (size == 0) return true;
    if (!std::equal(blocks[0].begin(), blocks[0].begin() + size, blocks[1].begin())) return false;
  }
  return false;
}

bool is_listed_type(const Status& status) {
  return status.type() == S_IFREG || status.type() == S_IFDIR || status.type() == S_IFLNK;
}

Result<Snapshot> snapshot_of(const std::string& path, const Status& status, HostTree& tree) {
  Snapshot snapshot{is_listed_type(status) ? status : Status{}};
  if (status.type() != S_IFLNK) return snapshot;
  const undo::Name name = TRY(tree.find(path));
  std::string target = TRY(read_link(name.folder, name.name));
  snapshot.set_target(std::move(target));
  return snapshot;
}

bool look_alike(const Snapshot& one, const Snapshot& other) {
  constexpr mode_t kCompared = S_IFMT | ACCESSPERMS;
  return (one.status.mode & kCompared) == (other.status.mode & kCompared) &&
         one.details().target == other.details().target &&
         (!one.is_file() || one.status.size == other.status.size);
}

// The stage has removed each of these with a folder above it, unless it has made the name again.
void add_removed_with_folders(const Bases& bases, const std::set<std::string>& in_upper,
                              undo::Changes& changes) {
  const auto& all = bases.all();
  for (const auto& [folder, removed] : all) {
    if (!removed.is_folder() || removed.contents != Contents::lost) continue;
    for (auto next = all.lower_bound(folder + '/'); next != all.end() && is_within(next->first, folder);
         ++next) {
      if (is_listed_type(next->second.status) && !in_upper.contains(next->first))
        changes[next->first] = {next->second};
    }
  }
}

}  // namespace

bool is_same_in_both(const std::string& path, HostTree& one, HostTree& other) {
  const auto first = snapshot_of(path, one.status_of(path), one);
  const auto second = snapshot_of(path, other.status_of(path), other);
  return first && second && look_alike(*first, *second) &&
         (!first->is_file() || have_same_bytes(one.open_to_read(path), other.open_to_read(path)));
}

bool is_as_base(const std::string& path, HostTree& tree, const Snapshot& base, const Bases& bases) {
  const auto now = snapshot_of(path, tree.status_of(path), tree);
  if (!now || !look_alike(*now, base)) return false;
  if (!base.is_file()) return true;
  if (const auto copy = bases.store().open(base.number))
    return have_same_bytes(copy, tree.open_to_read(path));
  HostTree host(bases.workspace());
  return undo::is_untouched(base.status, host.status_of(path)) &&
         (&tree.workspace() == &bases.workspace() ||
          have_same_bytes(host.open_to_read(path), tree.open_to_read(path)));
}

Result<undo::Changes> list_changes(Bases& bases) {
  undo::Changes changes;
  std::set<std::string> in_upper;
  HostTree upper(bases.upper());
  const std::function<Result<>(int, const std::string&)> add_folder =
      [&](int parent, const std::string& path) -> Result<> {
    if (path.size() >= PATH_MAX)
      return fail("the stage {} has a path of over {} bytes, at {}", bases.stage().name, PATH_MAX,
                  path.substr(0, path.find('/')));
    const Unlocked folder =
        TRY(Unlocked::open(parent, path.empty() ? "." : name_of(path), S_IRUSR | S_IXUSR));
    for (const FolderEntry& entry : entries_in(folder.fd().get())) {
      const std::string inner = undo::path_in(path, entry.name);
      if (bases.is_hosts_repository(inner)) continue;
      const Status status = TRY(examine(folder.fd().get(), entry.name));
      undo::Change change{value_of(bases.all(), inner)};
      change.after = TRY(snapshot_of(inner, status, upper));
      if (bases.all().contains(inner)) in_upper.insert(inner);
      if (!is_listed_type(change.before.status)) change.before = {};
      const bool is_change = change.before.status.exists() ? !is_as_base(inner, upper, change.before, bases)
                                                           : change.after.status.exists();
      upper.leave();  // It would give back a right that this walk still needs.
      if (is_change) {
        change.before.ignored_length = change.after.ignored_length =
            bases.ignored_length(inner, status.type() == S_IFDIR || change.before.is_folder());
        changes[inner] = std::move(change);
      }
      if (status.type() == S_IFDIR) TRY(add_folder(folder.fd().get(), inner));
    }
    return {};
  };
  TRY(add_folder(bases.upper().folder().get(), ""));
  add_removed_with_folders(bases, in_upper, changes);
  return changes;
}

Result<> record_changes(Bases& bases, std::int64_t began, undo::ChangeTracker& change_tracker) {
  undo::Changes changes = TRY(list_changes(bases));
  std::erase_if(changes, [&](const auto& entry) {
    const undo::Change& change = entry.second;
    return change.before.ignored_length > 0 && change.after.status.exists() &&
           change.after.status.changed < began;
  });
  if (changes.empty()) return {};
  HostTree upper(bases.upper());
  return change_tracker.add_part([&](undo::UndoState& state) {
    std::vector<undo::PathChange> recorded;
    for (auto& [path, change] : changes) {
      auto& [before, after, gaps] = change;
      const std::uint64_t in_stage = std::exchange(before.number, ++state.numbers);
      before.contents = Contents::saved;
      if (before.is_file() && in_stage != 0)
        std::ignore =
            state.store.link(before.number, bases.store().name_of(in_stage), undo::Need::before_a_call);
      // A larger one is read from the stage, for as long as that has it.
      if (after.is_file() && before.ignored_length == 0 && upper.may_digest(after.status.size)) {
        const auto contents = upper.read(path, kLargestVersionKept);
        after.digest = contents ? undo::digest_of(*contents)
                                : upper.open_to_read(path)
                                      .and_then([](const Fd& file) { return undo::digest_of(file); })
                                      .value_or(undo::Digest{});
        if (contents) state.store.keep_written(after, *contents, false);
      }
      recorded.push_back({path, std::move(before), std::move(after)});
    }
    return recorded;
  });
}

}  // namespace licol::stage
