// Questions about a repository's objects. git answers them in an empty repository of its own that borrows
// those objects, so that it obeys none of the real one's settings.
#pragma once

#include <map>
#include <set>

#include "supervisor/git/shell.h"

namespace licol::git {

using Ids = std::set<std::string>;

struct TreeEntry {
  std::uint32_t mode = 0;
  std::string id;

  bool operator==(const TreeEntry&) const = default;
};

// By path.
using TreeEntries = std::map<std::string, TreeEntry>;

// What `git ls-tree -r -z` prints.
[[nodiscard]] TreeEntries parse_tree_listing(const std::string& listed);

// The lines that are object ids.
[[nodiscard]] Ids ids_in(std::string_view lines);

// The git folder, and the folders of the objects that it borrows.
[[nodiscard]] std::vector<std::string> object_folders(const std::string& git_folder);

class Objects {
 public:
  // `git_folder` is absolute, and holds `objects`.
  Objects(Shell& shell, std::string git_folder, bool sha256)
      : shell_(shell), folder_(std::move(git_folder)), sha256_(sha256) {}

  // What the shell must be able to read.
  [[nodiscard]] std::vector<std::string> folders() const { return object_folders(folder_); }

  // The commits whose parents a shallow clone lacks.
  Result<> set_shallow(const Ids& commits);

  Result<Ids> present_among(const Ids& ids);
  // `name` is without its extension.
  Result<bool> is_sound_pack(const std::string& name);
  // Those that are missing, or lead to one that is. What `sound` leads to is not looked at.
  Result<Ids> find_incomplete(const Ids& wanted, const Ids& sound);
  // The commits that `tip` leads to, and none of `others` does.
  Result<Ids> commits_only_in(const std::string& tip, const Ids& others);
  // Empty if there is no such commit.
  Result<TreeEntries> files_of(const std::string& commit);
  // Such as `1a2b3c4 "Fix the parser"`.
  [[nodiscard]] std::string describe(const std::string& commit);

 private:
  Result<std::string> run(const std::string& script, const std::string& argument, std::string_view input);
  [[nodiscard]] bool is_partial_clone() const;

  Shell& shell_;
  std::string folder_;
  bool sha256_;
};

// Whether the file holds the loose object with this id. It may be of any size.
[[nodiscard]] bool is_loose_object(int file, const std::string& id);

}  // namespace licol::git
