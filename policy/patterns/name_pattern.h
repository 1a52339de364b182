// One line of gitignore syntax, compiled.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/syntax/origin.h"

namespace licol::policy {

// The folders that anchored patterns start from.
struct Anchors {
  std::string_view workspace;
  std::string_view home;
  std::string_view current_folder;  // The workspace for a file. For a flag, where it was typed.
};

// A path, taken apart once for all the patterns that will see it.
struct Candidate {
  std::string_view path;      // Absolute and normal.
  std::string_view name;      // Its last part.
  std::string_view searched;  // The part that unanchored patterns see. Empty if they do not apply.
  bool is_folder = false;
  bool holds_workspace = false;  // It is the workspace or a folder above.
};

struct NamePattern {
  enum class Scope : std::uint8_t {
    name,       // `x`
    any_depth,  // `**/x/y`
    rooted,     // `x/y`, `~/x` or `../x`, below `root`.
    absolute,   // `/x` read as a host path. Never takes the whole workspace, since `/tmp/` may mean its own.
  };

  Scope scope = Scope::name;
  bool negated = false;
  bool folders_only = false;
  std::string root;
  std::string glob;
  // Literal text that every match has. It rejects most paths before the glob is tried.
  std::string name_start;
  std::string name_end;
  std::string parent_end;

  [[nodiscard]] bool matches(const Candidate& candidate) const;
  // Whether the pattern spells out this folder on its way to a name further down.
  [[nodiscard]] bool passes_through(const Candidate& folder) const;
  [[nodiscard]] bool may_match_below(std::string_view folder) const;
};

// One pattern for each reading of `text`: `/x` is both in the workspace and on the host.
Result<std::vector<NamePattern>> compile_pattern(std::string_view text, const Anchors& anchors,
                                                 const Origin& origin);

}  // namespace licol::policy
