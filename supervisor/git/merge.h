// Three-way merges. Each gives nothing if the two sides' changes clash.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace licol::git {

// As in git, changes clash if no unchanged line lies between them, and a file with a NUL is not text.
[[nodiscard]] std::optional<std::string> merge_text(std::string_view base, std::string_view ours,
                                                    std::string_view theirs);

// For git's settings, where two sections that were added at the end do not clash.
[[nodiscard]] std::optional<std::string> merge_config(std::string_view base, std::string_view ours,
                                                      std::string_view theirs);

}  // namespace licol::git
