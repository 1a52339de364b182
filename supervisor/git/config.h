// git's configuration syntax. licol reads it itself, since running git in a repository runs what that names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace licol::git {

struct ConfigEntry {
  std::string key;  // section.name or section.Subsection.name, as `git config --list` prints it.
  std::optional<std::string> value;  // Absent for a bare name, which means true.

  bool operator==(const ConfigEntry&) const = default;
  void serialize(auto& archive) { archive(key, value); }
};

using Config = std::vector<ConfigEntry>;

// Nothing if the text is malformed, or its keys come to over 16 MiB. A comment that starts a line is an entry
// with no key.
[[nodiscard]] std::optional<Config> parse_config(std::string_view text);

// Empty if the file is missing or malformed. Includes are not followed.
[[nodiscard]] Config read_config(const std::string& path);
// The same for a file of the user's own, which needs no process to itself.
[[nodiscard]] Config read_trusted_config(const std::string& path);

// Text that any reader parses to these entries.
[[nodiscard]] std::string write_config(const Config& config);

[[nodiscard]] std::optional<std::string> last_value(const Config& config, std::string_view key);

}  // namespace licol::git
