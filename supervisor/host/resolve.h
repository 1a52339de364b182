#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sandbox/os/result.h"

namespace licol {

struct Link {
  std::string path;  // Its folders hold no link.
  std::string target;

  void serialize(auto& archive) { archive(path, target); }
};

struct Resolved {
  std::string path;  // Holds no link.
  mode_t type = 0;   // S_IFREG, S_IFDIR...
  std::vector<Link> links;

  void serialize(auto& archive) { archive(path, type, links); }
};

// These go by the host's files, also in a confined supervisor, which so learns names and no contents.

// Like realpath, but it also tells which links it followed: a jail may have made one, and the view needs the
// rest. This only plans. Whoever opens the result follows no link, so a later swap is an error and not a way
// out.
Result<Resolved> resolve(const std::string& absolute_path);

// The path that it has, or would have once what is missing is made. Then `type` is 0.
[[nodiscard]] Resolved resolve_as_far_as_possible(const std::string& absolute_path);

[[nodiscard]] bool exists(const std::string& path);
// The user may write it, or else the folder that it is missing from.
[[nodiscard]] bool can_write_on_host(const std::string& path);

}  // namespace licol
