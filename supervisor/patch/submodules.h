// A submodule that has only moved to another commit is in a patch as that commit, and not as its files.
#pragma once

#include "supervisor/git/shell.h"
#include "supervisor/patch/sides.h"

namespace licol::patch {

struct Submodule {
  std::string path;
  std::string before;  // The commits. Each is empty if it was not there.
  std::string after;
  bool is_whole = true;  // Or else the run made commits or edits in it, which no clone can fetch.
};

// Those that the run has changed anything of.
Result<std::vector<Submodule>> find_submodules(const Sides& sides, git::Shell& shell);

}  // namespace licol::patch
