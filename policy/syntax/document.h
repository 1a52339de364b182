// A TOML file as a plain tree, so that only one source file has to compile the parser.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/syntax/origin.h"

namespace licol::policy {

// A message or a description repeats a key for each entry below it.
constexpr std::size_t kLongestKeyName = 4096;

struct Node {
  enum class Type : std::uint8_t { table, list, string, integer, decimal, boolean, date };

  Type type = Type::string;
  int line = 0;
  std::string key;             // Its name, if it is in a table.
  std::string text;            // A string, or a number or boolean written out.
  std::vector<Node> children;  // In the file's order.
};

// "a list", "a string".
[[nodiscard]] std::string_view describe(Node::Type type);

[[nodiscard]] tl::unexpected<Error> refuse_long_key(const Origin& origin);

// Returns the root table. `file` is blamed, at the line of the fault.
Result<Node> parse_document(std::string_view text, const Origin& file);

}  // namespace licol::policy
