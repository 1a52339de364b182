#include "policy/options/amend.h"

#include <algorithm>

#include "policy/options/layer.h"
#include "policy/syntax/document.h"
#include "policy/syntax/source_file.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

const Node* child_of(const Node* parent, std::string_view key) {
  if (parent == nullptr) return nullptr;
  const auto found = std::ranges::find(parent->children, key, &Node::key);
  return found == parent->children.end() ? nullptr : &*found;
}

std::size_t start_of_line(const std::string& text, int line) {
  std::size_t at = 0;
  for (; line > 1 && at < text.size(); --line) at = std::min(text.find('\n', at), text.size() - 1) + 1;
  return at;
}

bool holds(const Node* list, const std::string& entry) {
  return list != nullptr && std::ranges::find(list->children, entry, &Node::text) != list->children.end();
}

}  // namespace

Result<std::string> amend(const std::string& text, const Origin& file, const Remedy& remedy) {
  const std::string table_name = remedy.key.substr(0, remedy.key.find('.'));
  const std::string key = remedy.key.substr(table_name.size() + 1);
  const auto root = TRY(parse_document(text, file));
  const Node* table = child_of(&root, table_name);
  const Node* list = child_of(table, key);
  // A pin is a name and an address, and its key is a table.
  const bool is_pin = remedy.key == "network.hosts";
  const std::size_t space = remedy.entry.find(' ');
  const std::string value = is_pin ? remedy.entry.substr(space + 1) : remedy.entry;
  if (!is_pin && holds(list, value)) return text;

  std::string amended = text.ends_with('\n') ? text : text + '\n';
  const std::string entry = "\n  " + quote(remedy.entry) + ",";
  const std::string lines =
      is_pin ? fmt::format("{}.{} = {}\n", key, quote(remedy.entry.substr(0, space)), quote(value))
             : key + " = [" + entry + "\n]\n";
  if (list != nullptr && !is_pin) {
    amended.insert(amended.find('[', start_of_line(amended, list->line)) + 1, entry);
  } else if (table != nullptr) {
    amended.insert(start_of_line(amended, table->line + 1), lines);
  } else {
    amended += "\n[" + table_name + "]\n" + lines;
  }
  const auto again = parse_document(amended, file);
  if (!again || !holds(child_of(child_of(&*again, table_name), key), value) || amended.size() > kMaxFileBytes)
    return refuse(file, "cannot be added to",
                  "give [" + table_name + "] a line of its own, and keep the file short");
  TRY(read_layer(amended, file, {}));
  return amended;
}

}  // namespace licol::policy
