#include "policy/options/layer.h"

#include <optional>
#include <utility>

#include <fmt/core.h>

#include "policy/options/option_table.h"
#include "policy/options/value_reader.h"
#include "sandbox/os/text.h"

namespace licol::policy {
namespace {

using Type = Node::Type;

Result<> read_key(const Key& wanted, const Node& node, const ValueReader& reader, Layer& layer) {
  std::optional<Result<>> result;
  for_each_key(
      [&]<typename Kind>(const Kind& key, auto /*trust*/, auto /*ceiling*/, auto& member) {
        const bool has_name = key.name == wanted.name || std::is_same_v<Kind, CredentialKey> ||
                              std::is_same_v<Kind, HarnessKey>;
        if (key.table == wanted.table && has_name) result = reader.read(key, node, member);
      },
      layer);
  if (!result) return refuse_key(wanted, reader.origin_of(node));
  layer.written.emplace(wanted.dotted(), reader.origin_of(node));
  return *result;
}

Result<> read_table(const std::string& name, const Node& node, const ValueReader& reader, Layer& layer) {
  if (node.type != Type::table) {
    return refuse(reader.origin_of(node),
                  fmt::format("{} must be a table, not {}", name, describe(node.type)),
                  fmt::format("write [{}] on a line of its own, with its keys below", name));
  }
  for (const Node& child : node.children) {
    const Key key{name, child.key};
    TRY(is_table_name(key.dotted()) ? read_table(key.dotted(), child, reader, layer)
                                    : read_key(key, child, reader, layer));
  }
  return {};
}

Result<> read_top_level(const Node& node, const ValueReader& reader, Layer& layer) {
  if (node.key == "version") return {};
  if (node.key == "extends") return reader.read_strings({"", "extends"}, node, layer.extends);
  if (node.key == "when") return reader.read_strings({"", "when"}, node, layer.when);
  if (!is_table_name(node.key)) return refuse_key({"", node.key}, reader.origin_of(node));
  return read_table(node.key, node, reader, layer);
}

// A flag's words, in the shape that its key has in a file.
Node node_of(const Key& key, FlagForm form, const std::vector<std::string>& words) {
  using enum FlagForm;
  if (form == string || form == integer || form == decimal || form == boolean) {
    const Type type = form == string    ? Type::string
                      : form == integer ? Type::integer
                      : form == decimal ? Type::decimal
                                        : Type::boolean;
    return {.type = type, .text = form == boolean ? "true" : words.back()};
  }
  Node node{.type = form == pairs ? Type::table : Type::list};
  if (form == commas) {
    for (const std::string_view word : split(words.back(), ", "))
      node.children.push_back({.text = std::string(word)});
    return node;
  }
  // A flag such as --env gives NAME=VALUE to one key, and a bare NAME to another.
  const bool takes_pairs = contains(key.flag.word, '=');
  for (const std::string& word : words) {
    const std::size_t equals = takes_pairs ? word.find('=') : std::string::npos;
    if (form == list && equals == std::string::npos) node.children.push_back({.text = word});
    if (form == pairs && equals != std::string::npos)
      node.children.push_back({.key = word.substr(0, equals), .text = word.substr(equals + 1)});
  }
  return node;
}

}  // namespace

Result<> check_version(const Node& node, const Origin& origin) {
  if (node.type != Type::integer || node.text == "0" || node.text.starts_with('-'))
    return refuse(origin, "version must be a whole number from 1 up", "write version = 1");
  if (node.text == "1") return {};
  return refuse(origin, fmt::format("policy version {} is not supported by this version of licol", node.text),
                "upgrade licol, or write the file for version 1");
}

Result<Layer> read_layer(std::string_view text, const Origin& file, const Context& context) {
  const auto root = TRY(parse_document(text, file));
  return read_layer(root, file, context);
}

Result<Layer> read_layer(const Node& root, const Origin& file, const Context& context) {
  Layer layer;
  const ValueReader reader(context, file, ValueReader::Source::file, layer.notices);
  // The version comes first, since it explains any key that is unknown here.
  for (const Node& node : root.children) {
    if (node.key != "version") continue;
    TRY(check_version(node, reader.origin_of(node)));
  }
  for (const Node& node : root.children) TRY(read_top_level(node, reader, layer));
  return layer;
}

Result<Layer> read_flags(const Flags& flags, const Context& context) {
  std::vector<std::pair<Key, FlagForm>> keys;
  for_each_key([&]<typename Kind>(const Kind& key, auto /*trust*/, auto /*ceiling*/) {
    if (!key.flag.name.empty()) keys.emplace_back(key, Kind::kFlagForm);
  });
  Layer layer;
  for (const auto& [key, form] : keys) {
    const std::string flag(key.flag.name);
    if (!flags.has(flag)) continue;
    const ValueReader reader(context, {flag, 0, Author::user}, ValueReader::Source::flag, layer.notices);
    TRY(read_key(key, node_of(key, form, flags.all(flag)), reader, layer));
  }
  return layer;
}

}  // namespace licol::policy
