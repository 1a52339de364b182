#include "policy/import/host_rules.h"

#include <algorithm>

#include "policy/import/text_tools.h"
#include "policy/network/net_syntax.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

void allow_host(PolicyDraft& draft, const std::string& host, const Item& item, std::string_view method) {
  const Result<NetRule> rule = parse_net_rule({host, {}});
  if (!rule || !is_word(host, "*.-_:"))
    return draft.report.left_out(item, "licol takes NAME, NAME:PORT or *.NAME, in ASCII");
  if (is_loopback(rule->host))
    return draft.report.left_out(item, "list the host's own ports under network.host_ports");
  draft.add(draft.network.allow, quote(method.empty() ? host : std::string(method) + " " + host), item);
}

// The narrowest host that licol can name and that covers `host`.
std::string covering_host(std::string_view host) {
  if (const std::size_t scheme = host.find("://"); scheme != kAbsent) host.remove_prefix(scheme + 3);
  // The first address of a range would not cover it.
  const std::string_view before_path = host.substr(0, host.find('/'));
  if (!class_of_address(std::string(before_path))) host = before_path;
  take_end(host, ":*");
  const std::size_t wildcard = host.find_last_of("*?");
  if (wildcard == kAbsent) return std::string(host);
  return "*" + std::string(host.substr(std::min(host.find_first_of(".:", wildcard), host.size())));
}

void restrict_host(PolicyDraft& draft, Verdict verdict, const std::string& host, const Item& item) {
  if (host.starts_with('[') || contains(host, "::"))
    return draft.report.left_out(item, "a jail cannot dial an IPv6 address");
  const std::string wider = covering_host(host);
  if (!is_word(host, "*?.-_:/%=&~") || !is_word(wider, "*.-_:") || !parse_net_rule({wider, {}}))
    return draft.report.fail(item, "names no host", "write one NAME, NAME:PORT or *.NAME in ASCII");
  if (wider != host) draft.report.changed(item, "is widened to " + excerpt(wider));
  draft.add(draft.network.of(verdict), quote(wider), item);
}

}  // namespace

void add_host(PolicyDraft& draft, Verdict verdict, std::string_view domain, const Item& item,
              std::string_view method) {
  domain = trimmed(domain);
  const bool has_apex = take_start(domain, "**.") || (verdict != Verdict::allow && take_start(domain, "."));
  std::vector<std::string> hosts{lower_case(domain)};
  if (has_apex) hosts.push_back("*." + hosts.front());
  for (const std::string& host : hosts) {
    if (verdict == Verdict::allow) {
      allow_host(draft, host, item, method);
    } else {
      restrict_host(draft, verdict, host, item);
    }
  }
}

void note_web_ports(PolicyDraft& draft, const Item& list) {
  const PolicyDraft::List& hosts = draft.network.allow;
  if (std::ranges::any_of(hosts, [](const std::string& host) { return !contains(host, ":"); }))
    draft.report.changed(list, "opens only ports 80 and 443 of a host that is written with no port");
}

}  // namespace licol::policy::importing
