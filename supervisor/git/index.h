// git's index file, versions 2 to 4, as gitformat-index(5) describes it. The bytes are hostile.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace licol::git {

constexpr std::size_t kSha1Bytes = 20;
constexpr std::size_t kSha256Bytes = 32;
constexpr std::uint32_t kSubmoduleMode = 0160000;

struct IndexEntry {
  std::string path;
  std::string id;  // In hexadecimal.
  std::uint32_t mode = 0;
  std::uint32_t flags = 0;      // The merge stage and "assume valid", with the extended flags above them.
  std::array<char, 40> stat{};  // What git remembers of the file, so that it need not read it.

  [[nodiscard]] unsigned stage() const { return flags >> 12 & 3; }
  // False for a submodule's commit, and for the empty file that `git add -N` stands for.
  [[nodiscard]] bool needs_object() const;
  void serialize(auto& archive) { archive(path, id, mode, flags, stat); }
  // `stat` does not count, since `git status` rewrites it.
  bool operator==(const IndexEntry& other) const {
    return path == other.path && id == other.id && mode == other.mode && flags == other.flags;
  }
};

struct Index {
  std::uint32_t version = 2;
  std::vector<IndexEntry> entries;  // By path, and then by stage.
  // git commits these trees without a look at the entries that they stand for.
  std::string cached_trees;

  void serialize(auto& archive) { archive(version, entries, cached_trees); }
};

// Gets the name of a file beside the index, and returns its bytes.
using SharedIndexReader = std::function<std::string(const std::string& name)>;

// Nothing if it is damaged, or needs an extension that is unknown here. A split index is put together.
[[nodiscard]] std::optional<Index> parse_index(std::string_view bytes, std::size_t id_bytes,
                                               const SharedIndexReader& read_shared);

// Without the extensions that only save git time.
[[nodiscard]] std::string write_index(const Index& index, std::size_t id_bytes);

// The object ids, in hexadecimal, that an index file gives to the wanted paths. At the first fault this
// returns what it has found.
[[nodiscard]] std::map<std::string, std::string> find_in_index(std::string_view index, std::size_t id_bytes,
                                                               const std::set<std::string>& wanted);

}  // namespace licol::git
