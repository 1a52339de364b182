// A TOML file as a plain tree, so that only one source file has to compile the parser.
#pragma once

#include <cstdint>
#include <optional>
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

  void serialize(auto& archive) { archive(type, line, key, text, children); }
};

// What licol-reader makes of a TOML or JSON file.
struct ParsedTree {
  Node root;
  std::string fault;
  int line = 0;

  void serialize(auto& archive) { archive(root, fault, line); }
};

// Nothing if the file is the user's, the administrator's or licol's own, or this process is confined itself.
[[nodiscard]] std::optional<Result<Node>> parse_tree_elsewhere(bool is_json, std::string_view text,
                                                               const Origin& file);

// "a list", "a string".
[[nodiscard]] std::string_view describe(Node::Type type);

[[nodiscard]] tl::unexpected<Error> refuse_long_key(const Origin& origin);

// Returns the root table. `file` is blamed, at the line of the fault.
Result<Node> parse_document(std::string_view text, const Origin& file);

}  // namespace licol::policy
