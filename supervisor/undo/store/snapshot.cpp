#include "supervisor/undo/store/snapshot.h"

#include <algorithm>
#include <utility>

namespace licol::undo {

const Details& Snapshot::details() const {
  static const Details none;
  return shared_details ? *shared_details : none;
}

void Snapshot::set_details(Details details) {
  const bool is_empty = details.target.empty() && details.xattrs.empty() && !details.ref;
  shared_details = is_empty ? nullptr : std::make_shared<const Details>(std::move(details));
}

void Snapshot::set_target(std::string target) {
  set_details({std::move(target), details().xattrs, details().ref});
}

void Snapshot::set_xattrs(Xattrs xattrs) {
  set_details({details().target, std::move(xattrs), details().ref});
}

void Snapshot::set_ref(std::optional<std::string> ref) {
  set_details({details().target, details().xattrs, std::move(ref)});
}

std::vector<Segment> Change::segments() const {
  std::vector<Segment> all{{&before, &after}};
  for (const auto& [left, found] : gaps) {
    all.back().after = &left;
    all.push_back({&found, &after});
  }
  return all;
}

Changes take_workspace_changes(Changes& changes) {
  Changes inside = std::exchange(changes, {});
  for (auto next = inside.lower_bound("/"); next != inside.end() && next->first.starts_with('/');)
    changes.insert(inside.extract(next++));
  return inside;
}

bool is_untouched(const Status& then, const Status& now) {
  if (then.mode != now.mode || !now.exists()) return then.mode == now.mode;
  return now.type() == S_IFDIR ||
         (then.inode.number == now.inode.number && then.size == now.size && then.modified == now.modified);
}

bool same_but_for_contents(const Snapshot& one, const Snapshot& other) {
  return one.status.mode == other.status.mode && one.details().xattrs == other.details().xattrs &&
         (one.status.type() != S_IFLNK || one.details().target == other.details().target);
}

bool same(const Snapshot& one, const Snapshot& other) {
  if (!same_but_for_contents(one, other)) return false;
  if (!one.is_file()) return true;
  if (one.status.size != other.status.size) return false;
  return one.digest.is_known() && other.digest.is_known() ? one.digest == other.digest
                                                          : one.status.modified == other.status.modified;
}

bool is_no_change(const Snapshot& before, const Snapshot& after) {
  if (!same_but_for_contents(before, after)) return false;
  // A packed ref changes with no file of its own.
  if (!before.status.exists()) return !after.details().ref || before.details().ref == after.details().ref;
  if (!before.is_file() || before.contents == Contents::unchanged) return true;
  const bool is_same_file = before.status.inode == after.status.inode;
  if (before.digest.is_known() && after.digest.is_known())
    return before.digest == after.digest && (is_same_file || before.status.links == 1);
  // It was opened, and not written. A jail can set any time but this one.
  return is_same_file && before.status.changed != 0 && before.status.changed == after.status.changed &&
         is_untouched(before.status, after.status);
}

bool is_undoable(const Change& change) {
  return change.before.contents != Contents::lost && std::ranges::none_of(change.gaps, [](const Gap& gap) {
           return gap.found.contents == Contents::lost;
         });
}

std::string_view kind_of(const Change& change) {
  const auto is_listed = [](const Snapshot& snapshot) {
    return snapshot.status.exists() && !snapshot.is_folder();
  };
  if (is_listed(change.before)) return is_listed(change.after) ? "modified" : "deleted";
  if (is_listed(change.after)) return "created";
  return std::ranges::any_of(change.gaps, [&](const Gap& gap) { return is_listed(gap.found); }) ? "deleted"
                                                                                                : "";
}

}  // namespace licol::undo
