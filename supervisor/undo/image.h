// What a path in the workspace was at one moment, and the files that keep such images. docs/formats.md has
// the format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/os/copy.h"
#include "sandbox/os/status.h"

namespace licol::undo {

// Where the contents of a regular file are. The values are stored.
enum class Contents : std::uint8_t {
  saved = 0,      // In the run's `saved` folder, under the image's number.
  unchanged = 1,  // Still at its path: only attributes changed.
  moved = 2,      // Only at the path in `target`.
  lost = 3,
  // For the image after a killed run: the file changed after the run had ended, so the run's version is
  // unknown.
  overtaken = 4,
};

struct Image {
  Status status;
  std::uint64_t number = 0;  // Shared by the names of one file.
  Contents contents = Contents::saved;
  std::string digest;  // Of a regular file's contents, if known.
  std::string target;  // A link's.
  Xattrs xattrs;

  [[nodiscard]] bool is_file() const { return status.type() == S_IFREG; }
  [[nodiscard]] bool is_folder() const { return status.type() == S_IFDIR; }
};

struct Change {
  Image before;
  Image after;
};

// By path from the workspace, whose own path is empty.
using Images = std::map<std::string, Image>;
using Changes = std::map<std::string, Change>;

// Type, mode, extended attributes and a link's target.
[[nodiscard]] bool same_but_for_contents(const Image& one, const Image& other);
// Also the digests, or without both of them the times.
[[nodiscard]] bool same(const Image& one, const Image& other);

[[nodiscard]] bool is_no_change(const Change& change);
[[nodiscard]] bool is_undoable(const Change& change);

constexpr std::string_view kImagesHeader = "licol-undo 1\n";

[[nodiscard]] std::string encode(const std::string& path, const Image& image);

// A last record that is cut short is dropped: the change that it announced never happened.
[[nodiscard]] Result<std::vector<std::pair<std::string, Image>>> decode(std::string_view bytes);

}  // namespace licol::undo
