#pragma once

#include "supervisor/host/account.h"
#include "supervisor/view/layout.h"

namespace licol::view {

struct Toolchains {
  std::vector<std::string> folders;        // Each one that was added to the view.
  std::vector<std::string> plain_folders;  // Those of them that are on PATH and belong to no installation.
  std::vector<std::string> installations;  // Those that tools also look for in the home folder.
  std::string path;                        // PATH, as it works in the jail.
};

// What is shown beside the folders on PATH.
struct OtherToolchains {
  std::vector<std::string> installations;
  std::vector<std::string> program_folders;
  std::vector<std::string> caches;  // A toolchain is shown without those that it holds.
};

// Shows, read-only, what the programs on PATH need. A folder on PATH brings its parent only if that is
// plainly an installation: next to `~/.cargo/bin` and `~/.local/bin` lie the user's tokens.
[[nodiscard]] Toolchains add_toolchains(Layout& layout, const Variables& variables, const std::string& home,
                                        const std::string& workspace, const OtherToolchains& others = {});

}  // namespace licol::view
