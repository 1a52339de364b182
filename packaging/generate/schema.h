// The policy's JSON schema and its reference page, both from the option table.
#pragma once

#include <string>

namespace licol::generate {

[[nodiscard]] std::string policy_schema();

// The text of docs/options.md.
[[nodiscard]] std::string options_reference();

}  // namespace licol::generate
