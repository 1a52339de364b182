#include "policy/syntax/document.h"

#include <algorithm>
#include <array>
#include <utility>

// toml++ asserts on some malformed input, such as `[=`, just before the check that reports it properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <fmt/format.h>
#include <toml++/toml.h>

#include "policy/syntax/text.h"
#include "policy/syntax/toml_check.h"

namespace licol::policy {
namespace {

using Type = Node::Type;

Node convert(const toml::node& source) {
  Node node{.type = Type::date, .line = static_cast<int>(source.source().begin.line)};
  if (const auto* table = source.as_table()) {
    node.type = Type::table;
    for (const auto& [key, value] : *table) node.children.emplace_back(convert(value)).key = key.str();
    std::stable_sort(node.children.begin(), node.children.end(),
                     [](const Node& left, const Node& right) { return left.line < right.line; });
  } else if (const auto* list = source.as_array()) {
    node.type = Type::list;
    node.children.reserve(list->size());
    for (const toml::node& element : *list) node.children.push_back(convert(element));
  } else if (const auto* string = source.as_string()) {
    node.type = Type::string;
    node.text = string->get();
  } else if (const auto* integer = source.as_integer()) {
    node.type = Type::integer;
    node.text = std::to_string(integer->get());
  } else if (const auto* decimal = source.as_floating_point()) {
    node.type = Type::decimal;
    node.text = fmt::to_string(decimal->get());
  } else if (const auto* boolean = source.as_boolean()) {
    node.type = Type::boolean;
    node.text = boolean->get() ? "true" : "false";
  }
  return node;
}

const Node* first_with_long_key(const Node& node) {
  if (node.key.size() > kLongestKeyName) return &node;
  for (const Node& child : node.children) {
    if (const Node* found = first_with_long_key(child)) return found;
  }
  return nullptr;
}

std::string remedy_for(std::string_view complaint) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kRemedies{{
      {"redefine", "write each key and each [table] once"},
      {"escape", "double each backslash, or put the text in single quotes"},
      {"parsing array", "separate a list's quoted entries with commas, and close it with ]"},
      {"parsing table header", "write a table's name like [files], on a line of its own"},
      {"parsing string", "close the quotes on the same line"},
  }};
  for (const auto& [sign, remedy] : kRemedies) {
    if (complaint.find(sign) != std::string_view::npos) return std::string(remedy);
  }
  return R"(write key = value with text in quotes, as in memory = "2G")";
}

}  // namespace

std::string_view describe(Node::Type type) {
  constexpr std::array<std::string_view, 7> kNames{
      "a table", "a list", "a string", "a whole number", "a decimal number", "a boolean", "a date or time"};
  return kNames.at(static_cast<std::size_t>(type));
}

tl::unexpected<Error> refuse_long_key(const Origin& origin) {
  return refuse(origin, fmt::format("a key is over {} bytes long", kLongestKeyName), "shorten it");
}

Result<Node> parse_document(std::string_view text, const Origin& file) {
  if (auto root = parse_tree_elsewhere(false, text, file)) return std::move(*root);
  TRY(check_toml_text(text, file));
  const toml::parse_result parsed = toml::parse(text);
  if (parsed) {
    Node root = convert(parsed.table());
    if (const Node* node = first_with_long_key(root))
      return refuse_long_key({file.file, node->line, file.author});
    return root;
  }

  std::string_view complaint = parsed.error().description();
  take_start(complaint, "Error ");
  const int line = std::max(static_cast<int>(parsed.error().source().begin.line), 1);
  return refuse({file.file, line, file.author}, fmt::format("invalid TOML {}", complaint),
                remedy_for(complaint));
}

}  // namespace licol::policy
