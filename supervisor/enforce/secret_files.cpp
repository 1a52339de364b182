#include "supervisor/enforce/secret_files.h"

#include "sandbox/os/text.h"

namespace licol::enforce {
namespace {

// Past any of these, a file is refused or known by its name alone.
constexpr std::size_t kMostFiles = 100'000;
constexpr std::size_t kMostMoves = 100'000;
constexpr std::size_t kMostFormerPaths = 64;

// In a stage, the same file has the overlay's device.
Inode on_any_device(const Status& status) {
  return {0, status.inode.number, status.inode.born};
}

}  // namespace

void SecretFiles::follow(const view::Findings& findings) {
  for (const std::string& path : findings.secret_files) {
    std::optional<Denial> denial = plan_.is_guarded(path) ? names_.judge_secret(path) : std::nullopt;
    if (!denial) continue;
    // The host's, as a substitute may lie on the jail's.
    const Status status = open_without_links(AT_FDCWD, path, O_PATH)
                              .and_then([](const Fd& file) { return examine(file.get()); })
                              .value_or(Status{});
    const std::scoped_lock lock(mutex_);
    // Without the time of its birth, it could not be told from the next file to get its number.
    if (status.inode.born != 0 && followed_.size() < kMostFiles)
      followed_.emplace(on_any_device(status), std::move(*denial));
  }
}

void SecretFiles::excuse_tracked(const view::Findings& findings) {
  for (const auto& [path, status] : findings.exempt) {
    const std::scoped_lock lock(mutex_);
    // A secret that is saved in place starts empty, and the jail can write that into git's index beforehand.
    if (status.size > 0 && excused_.size() < kMostFiles) excused_[path] = status;
  }
}

void SecretFiles::note_move(const std::string& from, const std::string& to) {
  const std::scoped_lock lock(mutex_);
  if (!plan_.guarded.empty() && moves_.size() < kMostMoves) moves_.emplace_back(from, to);
}

std::optional<Denial> SecretFiles::judge_inode(const Status& status) const {
  const std::scoped_lock lock(mutex_);
  const auto found = followed_.find(on_any_device(status));
  return found == followed_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Denial> SecretFiles::judge_deleted(const std::string& former_path) const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> paths{former_path};
  // A move may have failed, so each one only adds to the paths that the file may have had.
  for (auto move = moves_.rbegin(); move != moves_.rend(); ++move) {
    const auto& [from, to] = *move;
    std::vector<std::string> earlier;
    for (const std::string& path : paths) {
      if (is_within(path, to)) earlier.push_back(join(from, relative_to(path, to)));
    }
    paths.insert(earlier.begin(), earlier.end());
    if (paths.size() > kMostFormerPaths || moves_.size() == kMostMoves)
      return Denial{"it is deleted, and too many folders have moved to tell what it was called"};
  }
  for (const std::string& path : paths) {
    if (auto denial = names_.judge_secret(path)) return denial;
  }
  return std::nullopt;
}

bool SecretFiles::is_excused(const std::string& path, const Status& status) const {
  const std::scoped_lock lock(mutex_);
  const auto found = excused_.find(path);
  return found != excused_.end() && on_any_device(found->second) == on_any_device(status) &&
         found->second.changed == status.changed && found->second.size == status.size;
}

}  // namespace licol::enforce
