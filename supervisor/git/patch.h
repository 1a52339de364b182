// git's patch format.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace licol::git {

struct Version {
  mode_t mode = 0;       // A regular file's, a link's or a submodule's.
  std::string contents;  // A link's target, or a submodule's commit.

  bool operator==(const Version&) const = default;
};

// What `git apply` takes to turn one version into the other. Empty if git sees no difference.
[[nodiscard]] std::string patch_for(const std::string& path, const std::optional<Version>& before,
                                    const std::optional<Version>& after, bool sha256);

}  // namespace licol::git
