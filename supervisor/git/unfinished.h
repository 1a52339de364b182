// The files in which git keeps an unfinished rebase or cherry-pick. They can name commands, which
// `git rebase --continue` on the host would run.
#pragma once

#include <string>
#include <string_view>

namespace licol::git {

[[nodiscard]] bool may_name_commands(std::string_view path);

// Without the lines that name a command, unless `trusted` has the same line.
[[nodiscard]] std::string without_new_commands(std::string_view path, std::string_view text,
                                               std::string_view trusted);

}  // namespace licol::git
