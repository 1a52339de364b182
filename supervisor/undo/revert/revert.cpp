#include "supervisor/undo/revert/revert.h"

#include "supervisor/undo/store/records.h"

namespace licol::undo {
namespace {

constexpr std::size_t kMostMergedBytes = 16 << 20;

// Returns false if both sides have changed it.
template <typename Value>
bool take_back(Value& now, const Value& before, const Value& left) {
  if (now == left) now = before;
  return now == before || before == left;
}

bool has_same_contents(Snapshot one, const Snapshot& other) {
  one.status.mode = other.status.mode;
  one.shared_details = other.shared_details;
  return same(one, other);
}

class Reverter {
 public:
  Reverter(std::string_view path, const Snapshot& now, Versions& versions, Merge merge)
      : path_(path), versions_(versions), merge_(merge), result_{now} {
    if (now.is_file()) result_.wanted.contents = Contents::unchanged;
  }

  // The latest first.
  void take_out(const Segment& segment) {
    const Snapshot& before = *segment.before;
    const Snapshot& left = *segment.after;
    const Snapshot& wanted = result_.wanted;
    const bool is_shared = left.contents == Contents::unknown;
    if (!is_shared && is_no_change(before, left)) return;
    if (before.contents == Contents::unchanged && !wanted.is_file()) return;
    if (!is_as_left(wanted, left)) {
      if (is_as_before(wanted, before, versions_.store()) || (!is_shared && merge_with(segment))) return;
      result_.is_conflict = true;
      result_.had_other_writer = result_.had_other_writer || is_shared;
    }
    if (before.contents == Contents::unchanged)
      return set_attributes(before.status.mode, before.details().xattrs);
    take_contents(segment);
  }

  Reverted finish() { return std::move(result_); }

 private:
  void set_attributes(mode_t mode, Xattrs xattrs) {
    result_.wanted.status.mode = mode;
    result_.wanted.set_xattrs(std::move(xattrs));
    result_.whole = nullptr;
  }

  void take_contents(const Segment& segment) {
    result_.wanted = *segment.before;
    result_.whole = segment.before;
    result_.text.reset();
    source_ = segment;
  }

  bool merge_with(const Segment& segment) {
    const Snapshot& before = *segment.before;
    const Snapshot& left = *segment.after;
    const Snapshot& wanted = result_.wanted;
    const mode_t type = wanted.status.type();
    if (before.status.type() != type || left.status.type() != type || type == S_IFLNK) return false;
    mode_t mode = wanted.status.mode;
    Xattrs xattrs = wanted.details().xattrs;
    if (!take_back(mode, before.status.mode, left.status.mode) ||
        !take_back(xattrs, before.details().xattrs, left.details().xattrs)) {
      return false;
    }
    const bool was_written = before.is_file() && before.contents != Contents::unchanged &&
                             !(before.digest.is_known() && before.digest == left.digest);
    if (was_written && has_same_contents(wanted, left)) {
      take_contents(segment);
    } else if (was_written && !has_same_contents(wanted, before) && !merge_contents(segment)) {
      return false;
    }
    set_attributes(mode, std::move(xattrs));
    return true;
  }

  bool merge_contents(const Segment& segment) {
    const auto base = versions_.after(path_, *segment.after, kMostMergedBytes);
    if (!base) return false;
    const auto before = versions_.before(path_, segment, kMostMergedBytes);
    const Result<std::string> now = result_.text ? *result_.text
                                    : source_    ? versions_.before(path_, *source_, kMostMergedBytes)
                                                 : versions_.tree().read(path_, kMostMergedBytes);
    std::optional<std::string> merged = before && now ? merge_(*base, *now, *before) : std::nullopt;
    if (!merged || *merged == *now) return merged.has_value();
    Snapshot& wanted = result_.wanted;
    wanted.contents = Contents::unchanged;
    wanted.digest = digest_of(*merged);
    wanted.status.size = merged->size();
    result_.text = std::move(merged);
    return true;
  }

  std::string_view path_;
  Versions& versions_;
  Merge merge_;
  Reverted result_;
  std::optional<Segment> source_;  // Whose earlier contents are wanted.
};

}  // namespace

Reverted revert(std::string_view path, const Change& change, const Snapshot& now, Versions& versions,
                Merge merge) {
  Reverter reverter(path, now, versions, merge);
  const std::vector<Segment> segments = change.segments();
  for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) reverter.take_out(*segment);
  return reverter.finish();
}

bool is_as_left(const Snapshot& now, const Snapshot& left) {
  return left.contents != Contents::unknown && same(now, left);
}

bool is_as_before(const Snapshot& now, const Snapshot& before, const Store& store) {
  const bool needs_digest = before.is_file() && before.contents == Contents::saved &&
                            !before.digest.is_known() && now.digest.is_known() &&
                            now.status.size == before.status.size;
  if (!needs_digest) return same(now, before);
  Snapshot digested = before;
  digested.digest = store.digest_of_copy(before.number);
  return same(now, digested);
}

Result<CopyState> check_copy(std::string_view path, const Snapshot& before, const Store& store) {
  if (before.contents == Contents::lost) return CopyState::lost;
  if (!before.is_file() || before.contents != Contents::saved) return CopyState::sound;
  const Status saved = store.status_of(before.number);
  if (!saved.exists() && store.is_lost(before)) return CopyState::lost;
  const bool is_link = saved.inode == before.status.inode;
  if (saved.exists() && saved.size == before.status.size &&
      (before.digest.is_known()
           ? store.digest_of_copy(before.number) == before.digest
           : saved.modified == before.status.modified || !(is_link || store.keeps_times()))) {
    return CopyState::sound;
  }
  // A program that had the file open, such as a log, may have gone on adding to it.
  if (is_link && (before.status.links > 1 || saved.size > before.status.size)) return CopyState::rewritten;
  return fail("the saved copy of {} is {}, so nothing was touched; name other paths after -- to undo those",
              path, saved.exists() ? "damaged" : "missing");
}

}  // namespace licol::undo
