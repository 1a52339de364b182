// The earlier contents of the files that one run changed: the folder `saved` in the run's own.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "supervisor/undo/tree.h"

namespace licol::undo {

constexpr std::string_view kSavedFolder = "saved";

// On what is copied. A file that is kept by a link takes no new room, and is not counted.
struct Caps {
  std::uint64_t one_file = 1ULL << 30;
  std::uint64_t all_files = 8ULL << 30;
  // Past this one the change is refused, so that a repository cannot turn undo off by lowering it.
  std::uint64_t disk = UINT64_MAX;
};

// A copy that the jail is not waiting for cannot be refused to it, and so may pass `Caps::disk`.
enum class Occasion : std::uint8_t { before_a_call, unrefusable };

// On the disk, or within `Caps::disk`.
[[nodiscard]] inline bool lacks_room(const Result<>& outcome) {
  return failed_with(outcome, ENOSPC) || failed_with(outcome, EDQUOT);
}

class Store {
 public:
  // Without the folder, which is so with `undo = false`, nothing is kept.
  explicit Store(const std::string& run_folder, Caps caps = {});
  [[nodiscard]] static Result<> create(const std::string& run_folder);
  [[nodiscard]] bool keeps() const { return static_cast<bool>(folder_); }

  // Only for a file that is about to lose this name, and that the jail cannot write under another.
  [[nodiscard]] bool link(std::uint64_t number, const Name& file) const;
  // Returns false if it is past a cap, or cannot be read.
  [[nodiscard]] Result<bool> copy(std::uint64_t number, const Name& file, Occasion occasion);
  // So that nobody takes the file in the workspace for the original any more.
  [[nodiscard]] Result<> mark_lost(std::uint64_t number) const;
  // `original` tells a link from a copy, whose room is given back.
  void drop(std::uint64_t number, const Inode& original);

  [[nodiscard]] Status status_of(std::uint64_t number) const;
  [[nodiscard]] bool is_lost(std::uint64_t number) const;
  [[nodiscard]] Result<Fd> open(std::uint64_t number) const;
  [[nodiscard]] Name name_of(std::uint64_t number) const { return {folder_.get(), std::to_string(number)}; }

 private:
  Fd folder_;
  Caps caps_;
  std::atomic<std::uint64_t> copied_ = 0;
};

}  // namespace licol::undo
