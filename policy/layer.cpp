#include "policy/layer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "policy/document.h"
#include "policy/keys.h"
#include "policy/value_reader.h"

namespace licol::policy {
namespace {

using Type = Node::Type;

Result<void> read_key(const Key& wanted, const Node& node, const ValueReader& reader, Layer& layer) {
  std::optional<Result<void>> result;
  for_each_key(
      [&]<typename Kind>(const Kind& key, auto& member) {
        const bool has_name = key.name == wanted.name || std::is_same_v<Kind, CredentialKey> ||
                              std::is_same_v<Kind, HarnessKey>;
        if (key.table == wanted.table && has_name) result = reader.read(key, node, member);
      },
      layer);
  if (!result) return refuse_key(wanted, reader.origin_of(node));
  layer.written.emplace(wanted.dotted(), reader.origin_of(node));
  return *result;
}

Result<void> read_table(const std::string& name, const Node& node, const ValueReader& reader, Layer& layer) {
  if (node.type != Type::table) {
    return refuse(reader.origin_of(node),
                  fmt::format("{} must be a table, not {}", name, describe(node.type)),
                  fmt::format("write [{}] on a line of its own, with its keys below", name));
  }
  for (const Node& child : node.children) {
    const Key key{name, child.key};
    auto read = is_table_name(key.dotted()) ? read_table(key.dotted(), child, reader, layer)
                                            : read_key(key, child, reader, layer);
    if (!read) return read;
  }
  return {};
}

Result<void> read_top_level(const Node& node, const ValueReader& reader, Layer& layer) {
  if (node.key == "version") return {};
  if (node.key == "extends") return reader.read_strings({"", "extends"}, node, layer.extends);
  if (!is_table_name(node.key)) return refuse_key({"", node.key}, reader.origin_of(node));
  return read_table(node.key, node, reader, layer);
}

// A flag, in the shape that its key has in a file.
struct FlagValue {
  const char* flag;
  Key key;
  Node node;
};

Node list_of(const std::vector<std::string>& texts) {
  Node list{.type = Type::list};
  for (const std::string& text : texts) list.children.push_back({.text = text});
  return list;
}

std::vector<std::string> words_between_commas(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::vector<std::string> words;
  for (std::size_t start = 0, end = 0; (start = text.find_first_not_of(' ', end)) != std::string::npos;) {
    end = text.find(' ', start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

std::vector<FlagValue> values_of(const Flags& flags) {
  Node pass{.type = Type::list};
  Node set{.type = Type::table};
  for (const std::string& text : flags.env) {
    if (const std::size_t equals = text.find('='); equals == std::string::npos) {
      pass.children.push_back({.text = text});
    } else {
      set.children.push_back({.key = text.substr(0, equals), .text = text.substr(equals + 1)});
    }
  }
  std::vector<FlagValue> values{
      {"--read", {"files", "read"}, list_of(flags.read)},
      {"--write", {"files", "write"}, list_of(flags.write)},
      {"--protect", {"files", "protect"}, list_of(flags.protect)},
      {"--secret", {"files", "secret"}, list_of(flags.secret)},
      {"--net", {"network", "allow"}, list_of(flags.net)},
      {"--publish", {"network", "publish"}, list_of(flags.publish)},
      {"--verify", {"verify", "commands"}, list_of(flags.verify)},
      {"--env", {"environment", "pass"}, std::move(pass)},
      {"--env", {"environment", "set"}, std::move(set)},
  };
  const auto add_scalar = [&values](const char* flag, const Key& key, Type type, const auto& text) {
    if (text) values.push_back({flag, key, {.type = type, .text = *text}});
  };
  add_scalar("--approvals", {"approvals", "mode"}, Type::string, flags.approvals);
  add_scalar("--timeout", {"limits", "time"}, Type::string, flags.timeout);
  add_scalar("--tool-timeout", {"limits.tool", "time"}, Type::string, flags.tool_timeout);
  add_scalar("--memory", {"limits", "memory"}, Type::string, flags.memory);
  add_scalar("--processes", {"limits", "processes"}, Type::integer, flags.processes);
  add_scalar("--cpus", {"limits", "cpus"}, Type::decimal, flags.cpus);
  add_scalar("--disk", {"limits", "disk"}, Type::string, flags.disk);
  add_scalar("--provider", {"agent", "provider"}, Type::string, flags.provider);
  add_scalar("--model", {"agent", "model"}, Type::string, flags.model);
  add_scalar("--mode", {"agent", "mode"}, Type::string, flags.mode);
  add_scalar("--max-steps", {"agent", "max_steps"}, Type::integer, flags.max_steps);
  add_scalar("--max-tokens", {"agent", "max_tokens"}, Type::integer, flags.max_tokens);
  add_scalar("--max-cost", {"agent", "max_cost"}, Type::decimal, flags.max_cost);
  if (flags.fail_on_refusal)
    values.push_back(
        {"--fail-on-refusal", {"ci", "fail_on_refusal"}, {.type = Type::boolean, .text = "true"}});
  if (flags.tools)
    values.push_back({"--tools", {"agent", "tools"}, list_of(words_between_commas(*flags.tools))});
  return values;
}

}  // namespace

Result<void> check_version(const Node& node, const Origin& origin) {
  if (node.type != Type::integer || node.text == "0" || node.text.starts_with('-')) {
    return refuse(origin, "version must be a whole number from 1 up", "write version = 1");
  }
  if (node.text == "1") return {};
  return refuse(origin, fmt::format("policy version {} is not supported by this version of licol", node.text),
                "upgrade licol, or write the file for version 1");
}

Result<Layer> read_layer(std::string_view text, const Origin& file, const Context& context) {
  const auto root = parse_document(text, file);
  if (!root) return tl::unexpected(root.error());
  return read_layer(*root, file, context);
}

Result<Layer> read_layer(const Node& root, const Origin& file, const Context& context) {
  Layer layer;
  const ValueReader reader(context, file, ValueReader::Source::file, layer.notices);
  // The version comes first, since it explains any key that is unknown here.
  for (const Node& node : root.children) {
    if (node.key != "version") continue;
    if (auto known = check_version(node, reader.origin_of(node)); !known)
      return tl::unexpected(known.error());
  }
  for (const Node& node : root.children) {
    if (auto read = read_top_level(node, reader, layer); !read) return tl::unexpected(read.error());
  }
  return layer;
}

Result<Layer> read_flags(const Flags& flags, const Context& context) {
  Layer layer;
  for (const auto& [flag, key, node] : values_of(flags)) {
    const ValueReader reader(context, {flag, 0, Author::user}, ValueReader::Source::flag, layer.notices);
    if (auto read = read_key(key, node, reader, layer); !read) return tl::unexpected(read.error());
  }
  return layer;
}

}  // namespace licol::policy
