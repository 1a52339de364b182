// What a jail writes through a descriptor comes with no call. So a file is looked at once it has been closed.
#include "policy/files/name_rules.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/undo/record/recorder.h"
#include "supervisor/undo/store/seal.h"

namespace licol::undo {
namespace {

constexpr std::uint64_t kLargestWrittenKept = 16 << 20;
// A larger one waits for the end of its part, as a log that keeps growing would be read again and again.
constexpr std::uint64_t kLargestReadMeanwhile = 1 << 20;
constexpr int kMostLooksAfterClose = 4;
constexpr int kMostReadsAtRest = 64;
constexpr std::chrono::milliseconds kRest{20};

bool is_dependency(std::string_view path) {
  return std::ranges::any_of(split(folder_of(path), "/"), [](std::string_view name) {
    return contains(policy::kDependencyFolders, name);
  });
}

}  // namespace

bool Recorder::settle(const std::shared_ptr<File>& file, HostTree& tree, Moment moment) {
  std::unique_lock lock(mutex_);
  const auto is_in_a_call = [&, generation = file->generation] {
    return moment == Moment::meanwhile && (file->calls > 0 || file->generation != generation);
  };
  if (!file->is_open || file->names.empty()) return true;
  if (is_in_a_call()) return false;
  const std::string path = file->names.back();
  const Inode inode = file->left.status.inode;
  lock.unlock();
  const auto opened = tree.open_to_read(path);
  Snapshot left{.status = opened ? examine(opened->get()).value_or(Status{}) : Status{}};
  left.status.inode.born = 0;
  // Reading those takes the right to read, which a capture borrows.
  if (left.is_file() && (left.status.mode & S_IRUSR) == 0) {
    left.shared_details = tree.capture(path, HostTree::Digesting::skip).value_or(Snapshot{}).shared_details;
  } else if (left.is_file()) {
    left.set_xattrs(read_xattrs(*opened));
  }
  // Under the lock, so that no call opens the file while the lease on it lasts.
  lock.lock();
  if (is_in_a_call() || !file->is_open) return !file->is_open;
  const bool is_unreadable =
      !opened && !failed_with(opened, ENOENT) && !failed_with(opened, ELOOP) && !failed_with(opened, EINVAL);
  if (is_unreadable && moment < Moment::part_ends) return false;
  auto writers = WriteWatch::Writers::several;
  if (is_unreadable) left.status = tree.status_of(path);
  if (left.status.inode != inode) {
    // Someone else has replaced or removed it.
    left = {file->left.status};
    left.status.changed = 0;
  } else {
    writers = is_unreadable ? WriteWatch::Writers::jail_alone
                            : undo_state_.watch.conclude(*opened, left.status, moment == Moment::run_ends);
  }
  if (writers == WriteWatch::Writers::unfinished) return false;
  undo_state_.watch.forget(inode);
  if (writers == WriteWatch::Writers::several || file->left.contents == Contents::unknown)
    left.contents = Contents::unknown;
  file->left = std::move(left);
  file->is_open = false;
  // What the user is likeliest to edit next comes first.
  file->is_ignored || file->number == 0 ? unread_.push_front(file) : unread_.push_back(file);
  return true;
}

bool Recorder::read(const std::shared_ptr<File>& file, HostTree& tree, Moment moment) {
  std::unique_lock lock(mutex_);
  const std::uint32_t generation = file->generation;
  if (file->is_read || file->is_open || file->names.empty()) return true;
  if (moment == Moment::meanwhile && file->calls > 0) return false;
  const std::string path = file->names.back();
  const Status left = file->left.status;
  const bool is_gits = file->role && file->role != GitRole::object;
  const bool is_kept = file->left.contents == Contents::saved && file->role != GitRole::object &&
                       !(file->is_ignored && entries_.at(path).before.ignored_length > 0) &&
                       !is_dependency(path) &&
                       left.size <= (is_gits ? kMostGitFileBytes : kLargestWrittenKept);
  if (moment < Moment::part_ends && !is_gits && left.size > kLargestReadMeanwhile) return true;
  lock.unlock();

  const auto opened = tree.open_to_read(path);
  if (failed_with(opened, EACCES) && moment == Moment::meanwhile) return true;
  const auto is_as_left = [&] {
    return opened && is_untouched(left, examine(opened->get()).value_or(Status{}));
  };
  std::optional<std::string> contents;
  Digest digest;
  if (is_as_left() && (is_gits || tree.may_digest(left.size))) {
    if (auto all = is_kept ? read_all(opened->get(), left.size) : fail("not kept"))
      contents = std::move(*all);
    digest = contents ? digest_of(*contents) : digest_of(*opened).value_or(Digest{});
  }
  const bool is_sound = digest.is_known() && is_as_left();

  lock.lock();
  if (moment == Moment::meanwhile && file->generation != generation) return false;
  file->is_read = true;
  if (is_sound) file->left.digest = digest;
  if (is_sound && contents) undo_state_.store.keep_written(file->left, *contents, is_gits);
  if (moment == Moment::meanwhile) log_after(path, entries_.at(path));
  return true;
}

bool Recorder::catch_up(std::span<const Inode> closed, int& allowance) {
  HostTree tree(undo_state_.workspace, 0);
  std::unique_lock lock(mutex_);
  std::vector<std::weak_ptr<File>> due = std::exchange(closing_, {});
  for (const Inode& inode : closed) {
    const auto known = files_.find(inode);
    if (known == files_.end() || !known->second->is_open) continue;
    known->second->looks = 0;
    due.push_back(known->second);
  }
  // The folder that the tree remembers may be renamed between two files.
  const auto without_lock = [&](const std::function<bool()>& look) {
    lock.unlock();
    tree.leave();
    const bool is_done = look();
    lock.lock();
    return is_done;
  };
  for (const std::weak_ptr<File>& next : due) {
    const std::shared_ptr<File> file = next.lock();
    if (!file || without_lock([&] { return settle(file, tree, Moment::meanwhile); })) continue;
    // The kernel reports a close a moment before it counts the writer as gone.
    if (file->calls > 0 || ++file->looks < kMostLooksAfterClose) closing_.push_back(file);
  }
  const bool is_at_rest = Clock::now() - last_call_ >= kRest;
  for (int reads = 0; !unread_.empty() && reads < kMostReadsAtRest;) {
    const std::shared_ptr<File> file = unread_.back().lock();
    const bool is_due = file && !file->is_read;
    if (is_due && !is_at_rest && (file->is_ignored || allowance <= 0)) break;
    unread_.pop_back();
    if (!is_due) continue;
    if (!is_at_rest) --allowance;
    ++reads;
    if (!without_lock([&] { return read(file, tree, Moment::meanwhile); })) unread_.push_front(file);
  }
  return !closing_.empty() || !unread_.empty();
}

void Recorder::beat() {
  const std::scoped_lock lock(mutex_);
  if (!log_) return;
  if (!unlogged_.empty()) std::ignore = write_log("");
  futimens(log_.get(), nullptr);
}

bool Recorder::holds_files() {
  HostTree tree(undo_state_.workspace);
  bool holds_any = false;
  for (const auto& [path, entry] : entries_) {
    if (entry.file && !settle(entry.file, tree, Moment::part_ends)) holds_any = true;
  }
  return holds_any;
}

// One copy ends this part and begins the next, so that no write falls between the two.
Result<Held> Recorder::hand_over(File& file, HostTree& tree) {
  const std::string& path = file.names.back();
  Store& store = undo_state_.store;
  Snapshot now = TRY(tree.capture(path, HostTree::Digesting::skip));
  const bool is_shared =
      file.left.contents == Contents::unknown || undo_state_.watch.has_other_writer(now.status.inode);
  now.number = ++undo_state_.numbers;
  now.ignored_length = entries_.at(path).before.ignored_length;
  const Name name = TRY(tree.find(path));
  const bool is_kept =
      store.keeps() &&
      store.copy(now.number, name, file.is_ignored ? Need::ignored : Need::unrefusable).value_or(false);
  if (store.keeps() && !is_kept) TRY(store.mark_lost(now.number));
  const auto copy = store.open(now.number);
  if (copy) now.status.size = examine(copy->get()).value_or(now.status).size;
  if (copy && tree.may_digest(now.status.size)) now.digest = TRY(digest_of(*copy));
  file.left = {now.status,        0, now.digest, is_shared ? Contents::unknown : Contents::saved, 0,
               now.shared_details};
  file.is_open = false;
  file.is_read = true;
  if (const auto contents = copy && !is_shared && !file.is_ignored && now.digest.is_known()
                                ? read_all(copy->get(), kLargestWrittenKept)
                                : fail("not kept"))
    store.keep_written(file.left, *contents, false);
  return Held{path, std::move(now)};
}

Result<std::vector<PathChange>> Recorder::finish(std::uint64_t order, std::vector<Held>* held) {
  std::vector<PathChange> changes = std::move(ended_);
  HostTree tree(undo_state_.workspace);
  for (auto& [path, entry] : entries_) {
    if (!entry.file) continue;
    if (!settle(entry.file, tree, held != nullptr ? Moment::part_ends : Moment::run_ends) &&
        held != nullptr) {
      Held next = TRY(hand_over(*entry.file, tree));
      held->push_back(std::move(next));
    }
    read(entry.file, tree, Moment::part_ends);
  }
  // On a full disk the log is all that stays.
  std::ignore = write_log("");
  TRY(set_order(undo_state_.folder, part_, order));
  files_.clear();
  changes.reserve(changes.size() + entries_.size());
  while (!entries_.empty()) {
    auto node = entries_.extract(entries_.begin());
    Snapshot after = after_of(node.mapped());
    changes.push_back({std::move(node.key()), std::move(node.mapped().before), std::move(after)});
  }
  return seal(std::move(changes), undo_state_.folder, part_, tree, undo_state_.store);
}

}  // namespace licol::undo
