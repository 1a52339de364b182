#include "supervisor/undo/recorder.h"

#include <tuple>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "supervisor/undo/changes.h"

namespace licol::undo {
namespace {

// This memory is outside the jail's limit. It holds a million ordinary paths.
constexpr std::size_t kMostBytes = 512 << 20;

std::size_t bytes_for(const std::string& path) {
  return sizeof(Image) + 64 + path.size();
}

Inode key_of(const Status& status) {
  return {status.inode.device, status.inode.number};
}

}  // namespace

Result<> Recorder::begin() {
  if (log_) return {};
  above_ = TRY(open_above(workspace_));
  if (!lock_) lock_ = TRY(lock_run(run_folder_));
  if (keeps_contents_) TRY(Store::create(run_folder_));
  store_ = std::make_unique<Store>(run_folder_, caps_);
  Fd log =
      TRY(open_at(AT_FDCWD, join(run_folder_, kTouchedFile), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600));
  TRY(write_all(log.get(), kImagesHeader));
  log_ = std::move(log);
  log_size_ = kImagesHeader.size();
  // If we are killed, the log's time tells the run's changes from those that the user made afterwards.
  heartbeat_ = quiet_thread([this] {
    std::unique_lock lock(mutex_);
    while (!wake_heartbeat_.wait_for(lock, kHeartbeat, [&] { return is_stopping_; }))
      futimens(log_.get(), nullptr);
  });
  return {};
}

void Recorder::stop_heartbeat() {
  if (!heartbeat_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_heartbeat_.notify_one();
  heartbeat_.join();
}

Result<> Recorder::add(const std::string& relative, Image image) {
  if (bytes_ + bytes_for(relative) > kMostBytes) return fail_with(EDQUOT, "record more paths");
  if (image.is_file() && image.number == 0) {
    Original& original = originals_[key_of(image.status)];
    // A file with one name cannot have been met before, so its number has been reused.
    if (original.number == 0 || original.links == 1) original = {++numbers_, image.status.links};
    image.number = original.number;
  }
  const std::string record = encode(relative, image);
  if (auto written = write_all(log_.get(), record); !written) {
    std::ignore = ftruncate(log_.get(), log_size_);
    return written;
  }
  log_size_ += static_cast<off_t>(record.size());
  bytes_ += bytes_for(relative);
  before_.emplace(relative, std::move(image));
  return {};
}

Result<> Recorder::note(const std::string& path, bool may_exist) {
  if (!is_within(path, workspace_)) return {};
  const std::string relative = relative_to(path, workspace_);
  std::unique_lock lock(mutex_);
  if (before_.contains(relative)) return {};
  TRY(begin());
  Image image;
  if (may_exist) {
    lock.unlock();
    image = TRY(Tree(above_, workspace_).capture(relative, Tree::Digest::skip));
    lock.lock();
  }
  return add(relative, std::move(image));
}

std::optional<Recorder::Original> Recorder::unsaved(const Status& status) {
  if (!keeps_contents_ || status.type() != S_IFREG) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto original = originals_.find(key_of(status));
  return original == originals_.end() || original->second.is_settled ? std::nullopt
                                                                     : std::optional(original->second);
}

void Recorder::settle(const Status& status, bool is_settled) {
  const std::scoped_lock lock(mutex_);
  originals_.at(key_of(status)).is_settled = is_settled;
}

Result<> Recorder::copy(const Original& original, const Name& file) {
  const bool is_kept = TRY(store_->copy(original.number, file));
  return is_kept ? Result<>{} : store_->mark_lost(original.number);
}

Result<> Recorder::before_write(const std::string& path, const Status& status) {
  if (status.type() != S_IFREG) return {};
  TRY(note(path, true));
  const std::optional<Original> original = unsaved(status);
  if (!original || !is_within(path, workspace_)) return {};
  Tree tree(above_, workspace_);
  const Name file = TRY(tree.find(relative_to(path, workspace_)));
  TRY(copy(*original, file));
  settle(status, true);
  return {};
}

Result<> Recorder::replace(const std::string& path, const Status& status,
                           const std::function<Result<>()>& act) {
  TRY(note(path, status.exists()));
  const std::optional<Original> original = unsaved(status);
  if (!original || !is_within(path, workspace_)) return act();
  {
    Tree tree(above_, workspace_);
    const Name file = TRY(tree.find(relative_to(path, workspace_)));
    // The jail can write under the names that it added itself. Under older ones it gets a copy.
    const bool is_linked = (status.links == 1 || original->links > 1) && store_->link(original->number, file);
    if (!is_linked) TRY(copy(*original, file));
  }
  auto done = act();
  if (!done) store_->drop(original->number);
  settle(status, done.has_value() || store_->is_lost(original->number));
  return done;
}

void Recorder::gone(const std::string& path) {
  if (!is_within(path, workspace_)) return;
  const std::scoped_lock lock(mutex_);
  const auto entry = before_.find(relative_to(path, workspace_));
  if (entry == before_.end() || entry->second.status.exists()) return;
  bytes_ -= bytes_for(entry->first);
  before_.erase(entry);
}

Result<> Recorder::continue_from(const Changes& changes, const Store& store) {
  const std::scoped_lock lock(mutex_);
  TRY(begin());
  for (const auto& [path, change] : changes) {
    Image image = change.before;
    if (image.is_file()) {
      numbers_ = std::max(numbers_, image.number);
      const bool is_saved = image.contents == Contents::saved;
      const bool is_kept =
          is_saved && (store_->link(image.number, store.name_of(image.number)) || errno == EEXIST);
      if (is_saved ? !is_kept : image.contents == Contents::lost) TRY(store_->mark_lost(image.number));
      if (!is_saved && image.contents != Contents::lost)
        originals_[key_of(image.status)] = {image.number, image.status.links};
      image.contents = Contents::saved;
    }
    TRY(add(path, std::move(image)));
  }
  return {};
}

Result<Changes> Recorder::finish() {
  stop_heartbeat();
  if (!log_) return Changes{};
  auto changes = seal(workspace_, run_folder_, before_, *store_, std::nullopt);
  lock_.reset();
  return changes;
}

}  // namespace licol::undo
