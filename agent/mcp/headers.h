// What the stateless revision mirrors from a call into HTTP headers.
#pragma once

#include "sandbox/os/result.h"
#include "supervisor/encoding/json.h"

namespace licol::agent::mcp {

// As it is if that is safe, and otherwise in Base64.
[[nodiscard]] std::string header_value(const std::string& text);

// Fails if the schema's x-mcp-header marks break the rules, whatever the arguments.
Result<std::vector<std::string>> parameter_headers(const protocol::Json& schema,
                                                   const protocol::Json& arguments);

}  // namespace licol::agent::mcp
