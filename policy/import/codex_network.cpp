// Where a Codex sandbox may connect.
#include "policy/import/codex.h"
#include "policy/import/host_rules.h"

namespace licol::policy::importing {
namespace {

// The domain rules of all the tables that have held them in one version or another.
struct DomainLists {
  std::vector<Item> allowed;
  std::vector<Item> denied;
  bool is_filtered = false;  // Only the allowed domains are open.
  std::optional<Item> limited;

  void read(Section& table) {
    Section& domains = table.table("domains");
    for (const Node& node : domains.members()) {
      const std::optional<Item> value = domains.choice(node.key, {"allow", "deny"});
      if (value) list(value->text == "allow", {node.key, table.item_of("domains").key, node.line});
    }
    for (const Item& item : table.strings("allowed_domains")) list(true, item);
    for (const Item& item : table.strings("denied_domains")) list(false, item);
    if (domains.exists() || table.peek("allowed_domains") != nullptr) is_filtered = true;
    if (const auto mode = table.choice("mode", {"limited", "full"}); mode && mode->text == "limited") {
      limited = mode;
      is_filtered = true;
    }
  }

  void list(bool is_allowed, const Item& item) {
    (is_allowed ? allowed : denied).push_back(item);
    is_filtered = true;
  }

  // A proxy's own table, whose `enabled` turns the filter on and grants nothing.
  void read_proxy(Section& parent, std::string_view key) {
    if (const Node* node = parent.peek(key); node != nullptr && node->type == Node::Type::boolean) {
      if (parent.flag(key) == true) is_filtered = true;
      return;
    }
    Section& proxy = parent.table(key);
    if (proxy.flag("enabled") == true) is_filtered = true;
    read(proxy);
    read(proxy.table("policy"));
  }
};

}  // namespace

void read_codex_network(PolicyDraft& draft, const CodexSandbox& sandbox, Section& root) {
  bool has_network = sandbox.has_network || sandbox.base == CodexSandbox::Base::full_access;
  DomainLists lists;
  for (Section* profile : sandbox.profiles) {
    Section& network = profile->table("network");
    has_network = network.flag("enabled").value_or(has_network);
    lists.read(network);
  }
  Section& features = root.table("features");
  features.set_unrelated({""});
  lists.read_proxy(features, "network_proxy");
  for (const char* key : {"network", "network_proxy", "experimental_network"}) lists.read_proxy(root, key);
  if (sandbox.profiles.empty()) lists.read_proxy(root.table("permissions"), "network");

  const bool is_open = has_network && !lists.is_filtered;
  draft.network.fallback = is_open ? Verdict::allow : Verdict::deny;
  if (is_open) draft.report.note(0, "the open network is narrowed to public hosts on ports 80 and 443");
  if (has_network && lists.is_filtered)
    draft.report.note(0, "only allowed domains are open, whether or not Codex's proxy is on");
  if (lists.limited) draft.report.changed(*lists.limited, "allows GET and HEAD, but not OPTIONS");
  for (const Item& item : lists.denied) add_host(draft, Verdict::deny, item.text, item);
  for (const Item& item : lists.allowed) {
    if (has_network) {
      add_host(draft, Verdict::allow, item.text, item, lists.limited ? "GET" : "");
    } else {
      draft.report.left_out(item, "the sandbox has no network");
    }
  }
  if (!lists.allowed.empty())
    note_web_ports(draft, {.key = lists.allowed[0].key, .line = lists.allowed[0].line});
}

}  // namespace licol::policy::importing
