// Finds the contents that a snapshot stands for.
#pragma once

#include "supervisor/git/index.h"
#include "supervisor/undo/store/store.h"

namespace licol::undo {

// For one thread.
class Versions {
 public:
  // Opens each copy that later changes have saved of a path, until `is_wanted` says that it is the one.
  using LaterCopies =
      std::function<Result<Fd>(std::string_view path, const std::function<bool(const Fd&)>& is_wanted)>;

  Versions(HostTree& tree, const Store& store, LaterCopies later_copies = {})
      : tree_(tree), store_(store), later_copies_(std::move(later_copies)) {}

  // For a stage, whose upper layer alone has what it has left.
  void read_after_from(HostTree& upper) { upper_ = &upper; }

  [[nodiscard]] HostTree& tree() const { return tree_; }
  [[nodiscard]] const Store& store() const { return store_; }

  // Each gives an empty text for what is no regular file, and fails past `most_bytes`.
  Result<std::string> before(std::string_view path, const Segment& segment, std::size_t most_bytes);
  Result<std::string> after(std::string_view path, const Snapshot& left, std::size_t most_bytes);

 private:
  HostTree& tree_;
  const Store& store_;
  LaterCopies later_copies_;
  HostTree* upper_ = nullptr;
};

// Reads a file beside the index, or in the common git folder: `config`, or a shared index.
using GitFileReader = std::function<std::string(const std::string& path)>;

// No bytes make an empty index. Nothing if it cannot be read.
[[nodiscard]] std::optional<git::Index> index_in(const Result<std::string>& bytes,
                                                 const std::string& git_folder, const GitFileReader& read);

}  // namespace licol::undo
