#include "supervisor/patch/ignoring.h"

#include "policy/files/name_rules.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::patch {

Ignoring::Ignoring(const Sides& sides, const std::string& users_list)
    : sides_(sides),
      before_(rules_of(Side::before, users_list)),
      after_(rules_of(Side::after, users_list)),
      have_rules_changed_(std::ranges::any_of(sides.changes, [](const auto& change) {
        const std::string name = name_of(change.first);
        return name == ".gitignore" || name == "exclude" || name == "index";
      })) {}

undo::IgnoreRules Ignoring::rules_of(Side side, const std::string& users_list) const {
  const std::string& workspace = sides_.versions.tree().workspace().path();
  return {workspace, users_list,
          [&sides = sides_, &workspace, side](const std::string& path, std::size_t most_bytes) {
            return sides.read(side, undo::path_from(workspace, path), most_bytes);
          }};
}

bool Ignoring::was_ignored(const std::string& path, const undo::Change& change) {
  // Version 1 did not note it.
  if (sides_.versions.store().keeps_times()) return change.before.ignored_length > 0;
  return before_.ignored_length(sides_.versions.tree().workspace().absolute(path), false) > 0;
}

// Package managers and test runners put an ignore list into the folders that they make.
bool Ignoring::is_generated(const std::string& path) {
  for (std::string folder = undo::folder_of(path); !folder.empty(); folder = undo::folder_of(folder)) {
    const auto has = [&](const char* name) {
      return sides_.read(Side::after, join(folder, name), kSmallFileBytes);
    };
    const auto [known, is_new] = is_tagged_.try_emplace(folder);
    if (is_new)
      known->second =
          contains(policy::kDependencyFolders, name_of(folder)) || has("CACHEDIR.TAG") || has("pyvenv.cfg");
    if (known->second) return true;
  }
  return false;
}

bool Ignoring::is_left_out(const std::string& path, const undo::Change& change) {
  const bool was = was_ignored(path, change);
  if (!have_rules_changed_ || !change.after.status.exists()) return was;
  // A clone has what was there and not ignored, whatever the rules say now.
  if (!was && (change.before.status.exists() || !is_generated(path))) return false;
  return after_.ignored_length(sides_.versions.tree().workspace().absolute(path), false) > 0;
}

}  // namespace licol::patch
