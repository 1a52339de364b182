// A table of the source that remembers which keys a reader asked for, so that no other is dropped in silence.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/import/report.h"
#include "policy/import/text_tools.h"
#include "policy/syntax/document.h"

namespace licol::policy::importing {

// Whether `typed` is `known`, or most likely a slip for it.
[[nodiscard]] bool resembles(std::string_view typed, std::string_view known);

// A value of the wrong type fails the report, and reads as absent.
class Section {
 public:
  // An absent table has no `node`, and no keys.
  Section(const Node* node, std::string name, ImportReport& report);

  [[nodiscard]] bool exists() const { return node_ != nullptr; }
  [[nodiscard]] const std::vector<Node>& members() const;
  // Looks without counting the key as read.
  [[nodiscard]] const Node* peek(std::string_view key) const;
  // The key and its line, with no value.
  [[nodiscard]] Item item_of(std::string_view key) const;

  const Node* take(std::string_view key);
  Section& table(std::string_view key);
  std::vector<Section*> tables(std::string_view key);
  std::optional<bool> flag(std::string_view key);
  // Texts come without spaces round them.
  std::optional<Item> string(std::string_view key);
  std::optional<Item> choice(std::string_view key, Names choices);
  std::vector<Item> strings(std::string_view key);

  // Takes the key, if it is there, only to say why it is left out.
  void leave_out(std::string_view key, std::string_view reason);
  // Keys that start with one of these have no bearing on a policy, and share one line.
  void set_unrelated(Names starts) { unrelated_.assign(starts); }
  // Tells of each key that nobody took, here and in the tables below. A misspelt one fails the report.
  void report_the_rest() const;

 private:
  [[nodiscard]] std::string name_of(std::string_view key) const;
  [[nodiscard]] bool has_type(const Node* node, Node::Type type, const std::string& name) const;
  [[nodiscard]] Item text_of(const Node& node, std::string_view key) const;

  const Node* node_;
  std::string name_;
  ImportReport& report_;
  std::map<std::string_view, const Node*> by_key_;
  std::set<std::string> taken_;
  std::vector<std::string_view> unrelated_;
  std::list<Section> below_;
};

}  // namespace licol::policy::importing
