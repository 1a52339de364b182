// Makes a stored home fit for one jail's view. Init creates nothing in a folder of the host.
#pragma once

#include <set>

#include "sandbox/os/fd.h"
#include "supervisor/view/layout.h"

namespace licol::view {

// Gives the home a mount point for each mount that lies in it, and writes the layout's links and texts there.
// What earlier runs needed and this one does not is removed, unless a jail has changed it. The result has
// locks, which keep other runs from removing these for as long as the jail lives.
Result<std::vector<Fd>> fill_home(const Layout& layout, const Mount& home);

// The same for one more mount, in a running jail.
Result<std::vector<Fd>> add_mount_point(const Mount& home, const std::string& path, bool is_folder);
Result<> add_link(const Mount& home, const Link& link);

// Puts a private, writable layer on each of these read-only mounts. The layers are kept beside the home. The
// result has their locks, since the kernel lets only one mount use each.
Result<std::vector<Fd>> add_layers(Layout& layout, const Mount& home, const std::set<std::string>& paths);

// A volatile overlay leaves a mark there, with which the kernel refuses the next.
Result<> clear_work_folder(const std::string& work);

// Without the links and texts that `fill_home` has written.
std::vector<Mount> mounts_for_init(const Layout& layout);

}  // namespace licol::view
