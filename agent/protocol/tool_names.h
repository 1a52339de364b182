// The names by which the model knows its tools.
#pragma once

#include <cstddef>
#include <string_view>

namespace licol::protocol {

constexpr std::size_t kLongestToolName = 64;
// A longer name of an MCP tool keeps this much, and is filled up with `_` and a hash.
constexpr std::size_t kKeptOfLongName = 55;

[[nodiscard]] constexpr bool is_mcp_tool(std::string_view name) {
  return name.starts_with("mcp__");
}

}  // namespace licol::protocol
