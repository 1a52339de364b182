#include "sandbox/broker/tree_lock.h"

#include <fcntl.h>

#include <algorithm>

#include "sandbox/broker/syscall.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

constexpr int kBitsOfOffset = 62;
constexpr int kBitsOfName = 8;

// FNV-1a, which is the same in every build.
off_t bits_of_name(std::string_view name) {
  std::uint32_t hash = 2166136261;
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619;
  return (hash ^ hash >> 16) % (1U << kBitsOfName);
}

}  // namespace

// A folder's range of bytes lies within that of the folder above it. Two that share one only wait more.
void TreeLock::add_tree(std::string_view path) {
  off_t start = 0;
  int free_bits = kBitsOfOffset;
  for (const std::string_view name : split(path, "/")) {
    if (free_bits < kBitsOfName) break;
    free_bits -= kBitsOfName;
    start |= bits_of_name(name) << free_bits;
  }
  const off_t length = off_t{1} << free_bits;
  const auto lies_within = [](const auto& inner, const auto& outer) {
    return inner.first >= outer.first && inner.first + inner.second <= outer.first + outer.second;
  };
  const std::pair added(start, length);
  if (std::ranges::any_of(ranges_, [&](const auto& known) { return lies_within(added, known); })) return;
  std::erase_if(ranges_, [&](const auto& known) { return lies_within(known, added); });
  // All runs lock them in this order, so that no two wait for each other.
  ranges_.insert(std::ranges::upper_bound(ranges_, added), added);
}

Result<> TreeLock::lock_file(short type) const {
  for (const auto& [start, length] : ranges_) {
    struct flock range {
      .l_type = type, .l_start = start, .l_len = length
    };
    auto locked = outcome_of(fcntl(file_.get(), F_OFD_SETLKW, &range));
    if (locked) continue;
    unlock_file();
    return locked;
  }
  return {};
}

void TreeLock::unlock_file() const {
  struct flock all {
    .l_type = F_UNLCK
  };
  if (!ranges_.empty()) fcntl(file_.get(), F_OFD_SETLK, &all);
}

Result<TreeLock::Hold> TreeLock::hold(Sharing sharing) {
  if (sharing != Sharing::shared) {
    std::unique_lock lock(among_threads_);
    if (sharing == Sharing::alone) TRY(lock_file(F_WRLCK));
    lock.release();
  } else {
    std::shared_lock lock(among_threads_);
    const std::scoped_lock counting(sharers_mutex_);
    if (sharers_ == 0) TRY(lock_file(F_RDLCK));
    ++sharers_;
    lock.release();
  }
  return Hold(*this, sharing);
}

void TreeLock::release(Sharing sharing) {
  if (sharing != Sharing::shared) {
    unlock_file();
    return among_threads_.unlock();
  }
  const std::scoped_lock counting(sharers_mutex_);
  if (--sharers_ == 0) unlock_file();
  among_threads_.unlock_shared();
}

}  // namespace licol::sandbox
