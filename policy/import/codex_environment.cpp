// Codex's [shell_environment_policy]. It takes variables away, where licol names those that pass.
#include <algorithm>

#include "policy/import/codex.h"
#include "policy/import/secrets.h"
#include "policy/import/variables.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy::importing {
namespace {

// Codex ignores case in these.
bool any_matches(const std::vector<Item>& patterns, const std::string& name) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(
      patterns, [&lower](const Item& pattern) { return wildcard_match(lower_case(pattern.text), lower); });
}

}  // namespace

void read_codex_environment(PolicyDraft& draft, Section& policy) {
  const std::optional<Item> inherit = policy.choice("inherit", {"all", "core", "none"});
  const bool drops_secrets = !policy.flag("ignore_default_excludes").value_or(false);
  const std::vector<Item> excluded = policy.strings("exclude");
  const std::vector<Item> included = policy.strings("include_only");
  if (excluded.size() + included.size() > 1000)
    return draft.report.fail(policy.item_of("exclude"), "and include_only have over 1000 entries",
                             "remove some");
  if (policy.exists())
    draft.report.note(0,
                      "a jail inherits licol's stock variables and those in environment.pass, and no others");
  for (const Item& item : excluded) draft.report.left_out(item, "licol has no list of variables to drop");

  const bool inherits_all = (!inherit || inherit->text == "all") && policy.peek("filters") == nullptr;
  for (const Item& item : included) {
    const bool may_be_dropped = contains(item.text, "*") ? drops_secrets || !excluded.empty()
                                                         : (drops_secrets && is_secret_name(item.text)) ||
                                                               any_matches(excluded, item.text);
    if (item.text.size() > 256 || !is_word(item.text, "_.-*")) {
      draft.report.left_out(item, "licol takes only names, with * as a wildcard");
    } else if (!inherits_all || may_be_dropped) {
      draft.report.left_out(item, "it could pass a variable that the other settings drop");
    } else if (is_among(item.text, {"HOME", "TMPDIR"})) {
      draft.report.left_out(item, "a jail has its own");
    } else {
      draft.add(draft.pass, quote(item.text), item);
    }
  }
  set_variables(draft, policy.table("set"), [&included](const std::string& name) {
    return !included.empty() && !any_matches(included, name);
  });
}

}  // namespace licol::policy::importing
