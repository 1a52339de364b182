#include "supervisor/undo/recorder.h"

#include <csignal>
#include <tuple>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "sandbox/os/unlock.h"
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

// The kernel grants a lease only on a file that nobody has open or mapped to write, and only to its owner.
bool has_writer(const Fd& file) {
  fcntl(file.get(), F_SETSIG, SIGURG);  // If someone opens it meanwhile, SIGIO would end us.
  return fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0;
}

}  // namespace

Recorder::~Recorder() {
  vault_.close_log(std::move(log_));
  for (const auto& [path, image] : before_) vault_.bytes -= bytes_for(path);
}

Result<> Recorder::begin() {
  if (log_) return {};
  log_ = TRY(vault_.open_log(name_of_log(part_)));
  log_size_ = kImagesHeader.size();
  return {};
}

Result<> Recorder::add(const std::string& relative, Image image) {
  if (vault_.bytes + bytes_for(relative) > kMostBytes) return fail_with(EDQUOT, "record more paths");
  if (image.is_file() && image.number == 0) {
    Original& original = originals_[key_of(image.status)];
    // A file with one name cannot have been met before, so its number has been reused.
    if (original.number == 0 || original.links == 1) original = {++vault_.numbers, image.status.links};
    image.number = original.number;
  }
  const std::string record = encode(relative, image);
  if (auto written = write_all(log_.get(), record); !written) {
    std::ignore = ftruncate(log_.get(), log_size_);
    return written;
  }
  log_size_ += static_cast<off_t>(record.size());
  vault_.bytes += bytes_for(relative);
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
    image = TRY(Tree(vault_.above(), workspace_).capture(relative, Tree::Digest::skip));
    lock.lock();
  }
  return add(relative, std::move(image));
}

std::optional<Recorder::Original> Recorder::unsaved(const Status& status) {
  if (!vault_.keeps_contents() || status.type() != S_IFREG) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto original = originals_.find(key_of(status));
  return original == originals_.end() || original->second.is_settled ? std::nullopt
                                                                     : std::optional(original->second);
}

void Recorder::settle(const Status& status, bool is_settled) {
  const std::scoped_lock lock(mutex_);
  originals_.at(key_of(status)).is_settled = is_settled;
}

Result<> Recorder::copy(const Original& original, const Name& file, Occasion occasion) {
  const bool is_kept = TRY(vault_.store().copy(original.number, file, occasion));
  return is_kept ? Result<>{} : vault_.store().mark_lost(original.number);
}

Result<> Recorder::before_write(const std::string& path, const Status& status, Occasion occasion) {
  if (status.type() != S_IFREG) return {};
  TRY(note(path, true));
  const std::optional<Original> original = unsaved(status);
  if (!original || !is_within(path, workspace_)) return {};
  Tree tree(vault_.above(), workspace_);
  const Name file = TRY(tree.find(relative_to(path, workspace_)));
  TRY(copy(*original, file, occasion));
  settle(status, true);
  return {};
}

Result<> Recorder::replace(const std::string& path, const Status& status,
                           const std::function<Result<>()>& act) {
  TRY(note(path, status.exists()));
  const std::optional<Original> original = unsaved(status);
  if (!original || !is_within(path, workspace_)) return act();
  {
    Tree tree(vault_.above(), workspace_);
    const Name file = TRY(tree.find(relative_to(path, workspace_)));
    // The jail can write under the names that it added itself. Under older ones it gets a copy.
    const bool is_linked =
        (status.links == 1 || original->links > 1) && vault_.store().link(original->number, file);
    if (!is_linked) TRY(copy(*original, file, Occasion::before_a_call));
  }
  auto done = act();
  if (!done) vault_.store().drop(original->number, status.inode);
  settle(status, done.has_value() || vault_.store().is_lost(original->number));
  return done;
}

void Recorder::gone(const std::string& path) {
  if (!is_within(path, workspace_)) return;
  const std::scoped_lock lock(mutex_);
  const auto entry = before_.find(relative_to(path, workspace_));
  if (entry == before_.end() || entry->second.status.exists()) return;
  vault_.bytes -= bytes_for(entry->first);
  before_.erase(entry);
}

Result<> Recorder::continue_from(const Changes& changes, const Store& store) {
  const std::scoped_lock lock(mutex_);
  TRY(begin());
  for (const auto& [path, change] : changes) {
    Image image = change.before;
    if (image.is_file()) {
      vault_.numbers = std::max(vault_.numbers.load(), image.number);
      const bool is_saved = image.contents == Contents::saved;
      const bool is_kept =
          is_saved && (vault_.store().link(image.number, store.name_of(image.number)) || errno == EEXIST);
      if (is_saved ? !is_kept : image.contents == Contents::lost) TRY(vault_.store().mark_lost(image.number));
      if (!is_saved && image.contents != Contents::lost)
        originals_[key_of(image.status)] = {image.number, image.status.links};
      image.contents = Contents::saved;
    }
    TRY(add(path, std::move(image)));
  }
  return {};
}

bool Recorder::has(const std::string& path) {
  if (!is_within(path, workspace_)) return false;
  const std::string relative = relative_to(path, workspace_);
  const std::scoped_lock lock(mutex_);
  const auto below = before_.lower_bound(relative + '/');
  return before_.contains(relative) || (below != before_.end() && is_within(below->first, relative));
}

std::vector<std::pair<std::string, Status>> Recorder::held_files() {
  std::vector<std::pair<std::string, Status>> held;
  if (!log_) return held;
  Tree tree(vault_.above(), workspace_);
  for (const auto& [path, image] : before_) {
    const auto name = tree.find(path);
    const Status status = name ? examine(name->folder, name->name).value_or(Status{}) : Status{};
    if (status.type() != S_IFREG) continue;
    const auto file = open_to_read(name->folder, name->name);
    if (file && has_writer(*file)) held.emplace_back(join(workspace_, path), status);
  }
  return held;
}

Result<Changes> Recorder::finish(std::uint64_t order) {
  if (!log_) return Changes{};
  TRY(set_order(vault_.run_folder(), part_, order));
  return seal(workspace_, vault_.run_folder(), part_, before_, vault_.store(), std::nullopt);
}

}  // namespace licol::undo
