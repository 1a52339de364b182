#include "policy/import/variables.h"

#include "policy/import/secrets.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

// Nothing if the variable can be set.
std::string_view reason_to_drop(const Node& variable) {
  const std::string name = lower_case(variable.key);
  if (variable.type == Node::Type::table || variable.type == Node::Type::list ||
      variable.type == Node::Type::date || variable.text.find('\0') != kAbsent) {
    return "its value is not text";
  }
  if (name.size() > 256 || !is_word(name, "_.-")) return "that is not a variable's name";
  if (is_secret_name(name) || may_hold_secret(variable.key) || may_hold_secret(variable.text))
    return "it may be a secret; give a key through [credentials], or pass it by name";
  if (is_among(name, {"http_proxy", "https_proxy", "all_proxy"})) return "set network.proxy instead";
  if (variable.text.size() > 4096) return "its value is over 4096 bytes long";
  return {};
}

}  // namespace

void set_variables(PolicyDraft& draft, Section& table,
                   const std::function<bool(const std::string&)>& is_withheld) {
  for (const Node& variable : table.members()) {
    if (const std::string_view reason = reason_to_drop(variable); !reason.empty()) {
      table.leave_out(variable.key, reason);
    } else if (is_withheld(variable.key)) {
      table.leave_out(variable.key, "another setting keeps it from commands");
    } else {
      draft.variables[variable.key] = table.take(variable.key)->text;
    }
  }
}

}  // namespace licol::policy::importing
