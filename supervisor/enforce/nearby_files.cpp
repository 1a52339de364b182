#include "supervisor/enforce/nearby_files.h"

#include "sandbox/os/text.h"

namespace licol::enforce {
namespace {

constexpr std::size_t kOpensOfASmallJob = 32;
constexpr std::size_t kCreditForAnOpen = 256;
constexpr std::size_t kMostCredit = 4096;
constexpr std::size_t kMostWalked = 150'000;  // Well within what the relay remembers.
constexpr std::size_t kMostFolders = 128;

}  // namespace

void NearbyFiles::note_open(const std::string& path) {
  if (++opens_ <= kOpensOfASmallJob || walked_ > kMostWalked) return;
  credit_ = std::min(credit_ + kCreditForAnOpen, kMostCredit);
  std::vector<std::string> above;
  for (std::string folder = parent_of(path);
       folder != "/" && plan_.is_guarded(folder) && !entered_.contains(folder); folder = parent_of(folder))
    above.push_back(folder);
  std::for_each(above.rbegin(), above.rend(), [&](const std::string& folder) { enter(folder); });
}

void NearbyFiles::enter(const std::string& path) {
  if (!entered_.insert(path).second) return;
  if (folders_.size() == kMostFolders) folders_.erase(folders_.begin());
  folders_.push_back({path});
}

Fd NearbyFiles::next() {
  --credit_;
  ++walked_;
  Folder& folder = folders_.back();
  if (!folder.fd) {
    folder.fd = root_.open(folder.path, O_RDONLY | O_DIRECTORY).value_or(Fd());
    folder.entries = list_folder(folder.fd.get()).value_or(std::vector<FolderEntry>{});
    std::ranges::reverse(folder.entries);
  }
  if (folder.entries.empty()) {
    folders_.pop_back();
    return {};
  }
  const FolderEntry entry = std::move(folder.entries.back());
  folder.entries.pop_back();
  if (entry.type == S_IFREG)
    return Fd(openat(folder.fd.get(), entry.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (entry.type == S_IFDIR) enter(join(folder.path, entry.name));
  return {};
}

void NearbyFiles::forget() {
  folders_.clear();
  entered_.clear();
  walked_ = 0;
}

}  // namespace licol::enforce
