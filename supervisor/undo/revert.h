// Takes a run's changes out of one path, and leaves in what others have changed there.
#pragma once

#include "supervisor/undo/versions.h"

namespace licol::undo {

using Merge = std::optional<std::string> (*)(std::string_view base, std::string_view ours,
                                             std::string_view theirs);

struct Reverted {
  // With `Contents::unchanged`, the contents are `text`, or else stay what they are.
  Image wanted;
  std::optional<std::string> text;
  const Image* whole = nullptr;  // The run's own image, if `wanted` is just that.
  bool is_conflict = false;      // Then `wanted` is what --force gives.
  bool had_other_writer = false;
};

[[nodiscard]] Reverted revert(std::string_view path, const Change& change, const Image& now,
                              Versions& versions, Merge merge);

[[nodiscard]] bool is_as_left(const Image& now, const Image& left);
// Compares the contents, also where the image has no digest.
[[nodiscard]] bool is_as_before(const Image& now, const Image& before, const Store& store);

enum class CopyState : std::uint8_t {
  sound,
  lost,       // It was never kept, or has given way to newer ones.
  rewritten,  // The store has the file itself, and someone has written it under another name.
};

// Fails if the copy is missing or damaged.
[[nodiscard]] Result<CopyState> check_copy(std::string_view path, const Image& before, const Store& store);

}  // namespace licol::undo
