// Turns another tool's permission settings into a licol policy.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/model/context.h"
#include "policy/syntax/document.h"

namespace licol::policy {

struct Imported {
  std::string policy;  // TOML, with no control character but newline.
  // One line for each setting that is left out, or that means something else here. It may quote a hostile
  // file, so escape it to print it.
  std::vector<std::string> losses;
};

// Tells the format from the contents. `path` is absolute, and anchors the patterns that start from the file.
Result<Imported> import_policy(std::string_view text, const std::string& path, const Context& context);

// Claude Code's settings for `licol agent`, whose mode decides on a command that no rule names.
Result<Imported> import_for_agent(const Node& root, const Origin& file, const Context& context);

}  // namespace licol::policy
