// Changed files as people read them: source files first, and then one entry for each folder of generated
// ones.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace licol::journal {

struct ListedFile {
  std::string path;
  std::string change;  // "created", "modified" or "deleted".
  bool is_undoable = true;
};

struct FoldedFiles {
  ListedFile first;  // Its `change` is "modified" if theirs differ.
  std::size_t count = 0;
};

// The folder, with its slash, that stands for this file: git's own, a dependency's, or the one that git
// ignores. Empty for an ignored file that is in no such folder. Nothing for a source file. `ignored` is the
// outermost ignored part of the path, if any.
[[nodiscard]] std::optional<std::string> folded_folder_of(std::string_view path, std::string_view ignored);
[[nodiscard]] bool is_gits_own(std::string_view folded_folder);
// Such as "node_modules/ (1735 files)".
[[nodiscard]] std::string describe_folded(const std::string& folder, std::size_t count);

struct FileList {
  void add(ListedFile file, std::string_view ignored);

  std::vector<ListedFile> sources;
  std::map<std::string, FoldedFiles> folded;
};

}  // namespace licol::journal
