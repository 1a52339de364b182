// Finding and reading the files that a policy comes from.
#pragma once

#include <string>
#include <vector>

#include "policy/syntax/origin.h"

namespace licol::policy {

constexpr std::size_t kMaxFileBytes = std::size_t{1024} * 1024;

// False only if nothing is there. A dangling link or a closed folder counts, so that reading it fails aloud.
[[nodiscard]] bool may_exist(const std::string& path);

// Someone else's file in /tmp has no say.
[[nodiscard]] bool is_plain_file_of_owner(const std::string& path, const std::string& owned);

[[nodiscard]] bool is_link(const std::string& path);

Result<std::string> real_path(const std::string& path);

// Reads a regular file of at most 1 MiB, and never blocks on any other kind. `real` has no links.
Result<std::string> read_policy_file(const std::string& real, const Origin& file);

// The folder's *.toml, sorted. None if there is no such folder.
Result<std::vector<std::string>> list_policy_files(const std::string& folder);

}  // namespace licol::policy
