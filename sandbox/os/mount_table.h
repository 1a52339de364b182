#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace licol {

constexpr std::size_t kMaxMountTableBytes = 64 << 20;

// One line of /proc/PID/mountinfo.
struct MountLine {
  std::uint64_t id = 0;
  std::uint64_t parent = 0;
  std::string root;  // The folder of the file system that shows at `path`.
  std::string path;
  std::string type;
  std::string options;  // The file system's, with commas between them.
};

[[nodiscard]] std::vector<MountLine> parse_mount_table(std::string_view text);

}  // namespace licol
