// A repository's layout, read from its files. All of them are hostile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/os/result.h"

namespace licol::git {

// The nearest folder, from `folder` up, that has a `.git`.
[[nodiscard]] std::optional<std::string> find_top_level(std::string folder);

// The real path of `top/.git`, or of the folder that it names if it is a file. Nothing is verified.
[[nodiscard]] std::optional<std::string> git_folder_of(const std::string& top);

// The folder outside `top` that git needs to work in it: the main repository's for a linked worktree, or a
// submodule's own. Fails unless that folder points back at `top`, as anyone can write a `.git` file.
[[nodiscard]] Result<std::optional<std::string>> outside_git_folder(const std::string& top);

enum class Tracking : std::uint8_t { untracked, changed, unchanged };

// How the index of the repository at `top` sees each of these files, given by absolute path. A jail can write
// any name into the index, but not the hash of contents that it cannot read, so only `unchanged` proves
// anything.
[[nodiscard]] std::vector<Tracking> tracking_of(const std::string& top,
                                                const std::vector<std::string>& files);

}  // namespace licol::git
