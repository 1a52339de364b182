#pragma once

#include <string_view>

#include "policy/syntax/origin.h"

namespace licol::policy {

// Refuses text that the TOML parser would explain badly or not survive: other encodings, nesting that would
// overflow its stack, and characters outside ASCII where toml++ 3.3 meets them with undefined behaviour.
Result<> check_toml_text(std::string_view text, const Origin& file);

}  // namespace licol::policy
