// The mounts of a view while it is being planned.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandbox/jail/spec.h"
#include "supervisor/host/resolve.h"

namespace licol::view {

using sandbox::Mount;
using sandbox::MountKind;

class Layout {
 public:
  // Replaces whatever was planned for that path.
  void put(MountKind kind, const std::string& path, std::string source = {});

  void put(const Mount& mount) { mounts_[mount.path] = mount; }
  // Shows a path of the host at the same place, unless it shows there already with these rights or more.
  void show(MountKind kind, const std::string& real_path);

  // Gives a path that shows as part of a mount above it a mount of its own, with the same rights.
  void separate(const std::string& real_path);

  // Makes a path work inside as it was typed.
  void add_links(const std::vector<Link>& links);

  // The innermost mount of the host's own files that covers the path.
  [[nodiscard]] const Mount* mount_showing(std::string path) const;
  // The innermost mount of any kind that covers it, but for links and texts.
  [[nodiscard]] const Mount* mount_over(std::string path) const;
  // Where the planned links lead it.
  [[nodiscard]] std::string follow(std::string path) const;
  [[nodiscard]] bool is_visible(const std::string& path) const { return mount_showing(path) != nullptr; }
  [[nodiscard]] bool is_writable(const std::string& path) const;

  // Parents first.
  [[nodiscard]] std::vector<Mount> mounts() const;

 private:
  std::map<std::string, Mount> mounts_;
};

}  // namespace licol::view
