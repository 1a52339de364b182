#include "policy/import/section.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "policy/import/secrets.h"
#include "policy/syntax/json.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy::importing {
namespace {

const char* example_of(Node::Type type) {
  switch (type) {
    case Node::Type::list: return R"(write it like ["a", "b"])";
    case Node::Type::boolean: return "write true or false, without quotes";
    case Node::Type::string: return "write text in quotes";
    default: return "give it keys and values, or remove it";
  }
}

}  // namespace

bool resembles(std::string_view typed, std::string_view known) {
  typed = trimmed(typed);
  // `nearest` alone takes any longer key with the same start.
  if (typed.size() > known.size() + 2 || known.size() > typed.size() + 2) return false;
  const std::string lower = lower_case(known);
  return !nearest(typed, {lower}).empty();
}

Section::Section(const Node* node, std::string name, ImportReport& report)
    : node_(node), name_(std::move(name)), report_(report) {
  for (const Node& member : members()) by_key_.emplace(member.key, &member);
}

const std::vector<Node>& Section::members() const {
  static const std::vector<Node> no_members;
  return exists() ? node_->children : no_members;
}

const Node* Section::peek(std::string_view key) const {
  return value_of(by_key_, key);
}

std::string Section::name_of(std::string_view key) const {
  std::string name = is_word(key, "_-$") && key.size() <= 100 ? std::string(key) : excerpt(key);
  if (may_hold_secret(key)) name = "(not shown)";
  return name_.empty() ? name : name_ + "." + name;
}

Item Section::item_of(std::string_view key) const {
  const Node* node = peek(key) != nullptr ? peek(key) : node_;
  return {.key = name_of(key), .line = node == nullptr ? 0 : node->line};
}

bool Section::has_type(const Node* node, Node::Type type, const std::string& name) const {
  if (node == nullptr) return false;
  if (node->type == type) return true;
  const bool is_null = node->type == Node::Type::date && node->text == kNullText;
  report_.fail(
      node->line,
      fmt::format("{} must be {}, not {}", name, describe(type), is_null ? kNullText : describe(node->type)),
      example_of(type));
  return false;
}

Item Section::text_of(const Node& node, std::string_view key) const {
  Item item{std::string(trimmed(node.text)), name_of(key), node.line};
  if (item.text.find('\0') != kAbsent) report_.fail(item, "holds a NUL character", "remove it");
  return item;
}

const Node* Section::take(std::string_view key) {
  taken_.emplace(key);
  return peek(key);
}

Section& Section::table(std::string_view key) {
  const Node* node = take(key);
  if (!has_type(node, Node::Type::table, name_of(key))) node = nullptr;
  for (Section& opened : below_) {
    if (opened.node_ == node && node != nullptr) return opened;
  }
  return below_.emplace_back(node, name_of(key), report_);
}

std::vector<Section*> Section::tables(std::string_view key) {
  const Node* list = take(key);
  if (!has_type(list, Node::Type::list, name_of(key))) return {};
  std::vector<Section*> sections;
  for (const Node& entry : list->children) {
    if (has_type(&entry, Node::Type::table, "an entry of " + name_of(key)))
      sections.push_back(&below_.emplace_back(&entry, name_of(key), report_));
  }
  return sections;
}

std::optional<bool> Section::flag(std::string_view key) {
  const Node* node = take(key);
  if (!has_type(node, Node::Type::boolean, name_of(key))) return std::nullopt;
  return node->text == "true";
}

std::optional<Item> Section::string(std::string_view key) {
  const Node* node = take(key);
  if (!has_type(node, Node::Type::string, name_of(key))) return std::nullopt;
  return text_of(*node, key);
}

std::optional<Item> Section::choice(std::string_view key, Names choices) {
  std::optional<Item> item = string(key);
  if (!item || is_among(item->text, choices)) return item;
  report_.fail(*item, "is not a known value", "write one of " + joined(choices, ", "));
  return std::nullopt;
}

std::vector<Item> Section::strings(std::string_view key) {
  const Node* list = take(key);
  if (!has_type(list, Node::Type::list, name_of(key))) return {};
  std::vector<Item> items;
  for (const Node& entry : list->children) {
    if (!has_type(&entry, Node::Type::string, "an entry of " + name_of(key))) break;
    Item item = text_of(entry, key);
    if (item.text.empty()) {
      report_.note(item.line, "an empty entry of " + item.key + " is left out");
    } else {
      items.push_back(std::move(item));
    }
  }
  return items;
}

void Section::leave_out(std::string_view key, std::string_view reason) {
  if (take(key) != nullptr) report_.left_out(item_of(key), reason);
}

void Section::report_the_rest() const {
  std::vector<std::string> unrelated;
  int first_unrelated = 0;
  for (const Node& node : members()) {
    if (taken_.contains(node.key)) continue;
    const Item item{.key = name_of(node.key), .line = node.line};
    for (const std::string& known : taken_) {
      if (resembles(node.key, known)) report_.fail(item, "is an unknown key", "did you mean " + known + "?");
    }
    const auto starts_key = [&node](std::string_view start) { return node.key.starts_with(start); };
    if (std::any_of(unrelated_.begin(), unrelated_.end(), starts_key)) {
      if (unrelated.empty()) first_unrelated = node.line;
      unrelated.push_back(item.key);
    } else {
      report_.left_out(item, "licol does not import this key");
    }
  }
  if (!unrelated.empty())
    report_.note(first_unrelated, "left out, as no part of a policy: " + joined(unrelated, ", "));
  for (const Section& section : below_) section.report_the_rest();
}

}  // namespace licol::policy::importing
