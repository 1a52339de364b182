// A JSON file as the same tree that a TOML file gives, so that only one source file compiles the parser.
#pragma once

#include <string_view>

#include "policy/syntax/document.h"

namespace licol::policy::importing {

// JSON has no dates, so that type stands for null, with this text.
constexpr std::string_view kNullText = "null";

// Takes comments, and refuses a key that an object has twice. `text` holds no NUL, which would end it early.
// No error quotes a value, which may be a secret.
Result<Node> parse_json(std::string_view text, const Origin& file);

}  // namespace licol::policy::importing
