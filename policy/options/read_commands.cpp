// The overloads of ValueReader for [commands] and [approvals].
#include "policy/commands/rule.h"
#include "policy/options/value_reader.h"
#include "policy/syntax/text.h"

namespace licol::policy {

Result<CommandEntry> ValueReader::read_entry(const Key& key, const Node& node) const {
  if (node.type != Node::Type::table) return CommandEntry{node.text};
  TRY(check_entries(key, node, kMaxEntryBytes));
  CommandEntry entry;
  for (const Node& field : node.children) {
    if (field.key == "rule") {
      entry.rule = field.text;
    } else if (field.key == "reason") {
      entry.reason = field.text;
    } else if (field.key != "depth") {
      return refuse(origin_of(field), "unknown key " + excerpt(field.key) + " in a rule",
                    "the keys here are rule, depth, reason");
    } else if (field.text == "typed" || field.text == "any") {
      entry.is_typed_only = field.text == "typed";
    } else {
      return refuse(origin_of(field), "depth cannot be " + excerpt(field.text), R"(write "typed" or "any")");
    }
  }
  return entry;
}

Result<> ValueReader::read(const CommandsKey& key, const Node& node, CommandEntries& entries) const {
  Node as_strings = node;
  for (Node& entry : as_strings.children) {
    if (entry.type == Node::Type::table) entry.type = Node::Type::string;
  }
  Strings checked;
  TRY(read_strings(key, as_strings, checked));
  for (const Node& child : node.children) {
    const Origin origin = origin_of(child);
    auto entry = TRY(read_entry(key, child));
    const auto stages = TRY(commands::parse_rule(entry.rule, origin));
    if (stages.size() > 1 && key.verdict == Verdict::allow) {
      return refuse(origin, key.dotted() + " takes no pipe such as " + excerpt(entry.rule),
                    "list each of its commands");
    }
    entries.push_back({std::move(entry), origin});
  }
  return {};
}

Result<> ValueReader::read(const ReviewerKey& key, const Node& node,
                           std::optional<Setting<std::vector<std::string>>>& command) const {
  Strings words;
  TRY(read_strings(key, node, words));
  command = {{}, origin_of(node)};
  for (const auto& word : words) command->value.push_back(word.value);
  if (words.empty()) return {};
  std::string& program = command->value.front();
  if (program.starts_with("~/") && !context_.home.empty()) program.replace(0, 1, context_.home);
  if (program.starts_with('/')) return {};
  return refuse(command->origin, "the reviewer " + excerpt(program) + " has no full path",
                R"(write it like ["/usr/local/bin/reviewer", "--strict"])");
}

}  // namespace licol::policy
