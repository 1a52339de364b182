#include "policy/network/net_syntax.h"

#include <algorithm>
#include <cctype>

#include "policy/network/url_path.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy {
namespace {

bool take_scheme(std::string_view& text, std::string_view scheme) {
  if (lower_case(text.substr(0, scheme.size())) != scheme) return false;
  text.remove_prefix(scheme.size());
  return true;
}

std::string_view without_spaces_round(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool read_host_and_port(std::string_view text, NetRule& rule) {
  // With a stand-in for the wildcard, the rest must be a name.
  if (const std::size_t star = text.find(".*");
      star != std::string_view::npos && text.find('*') == star + 1) {
    const std::string_view port = text.substr(star + 2);
    if ((!port.empty() && !port.starts_with(':')) ||
        !read_host_and_port(std::string(text.substr(0, star)).append(".x").append(port), rule)) {
      return false;
    }
    rule.host.back() = '*';
    return !std::isdigit(static_cast<unsigned char>(rule.host.front()));  // Not a range of addresses.
  }
  const bool has_wildcard = text == "*" || text.starts_with("*.") || text.starts_with("*:");
  const auto endpoint = parse_endpoint(has_wildcard ? "x" + std::string(text.substr(1)) : std::string(text));
  if (!endpoint) return false;
  rule.host = has_wildcard ? "*" + endpoint->host.substr(1) : endpoint->host;
  rule.spells_port = endpoint->port != 0;
  if (rule.spells_port) rule.port = endpoint->port;
  return true;
}

}  // namespace

bool NetRule::names_host(std::string_view name) const {
  if (host.ends_with(".*")) return name.starts_with(std::string_view(host).substr(0, host.size() - 1));
  return host.starts_with('*') ? name.ends_with(std::string_view(host).substr(1)) : name == host;
}

bool NetRule::names(const Endpoint& endpoint) const {
  return names_host(endpoint.host) && (port == 0 ? endpoint.is_on_web_port() : port == endpoint.port);
}

bool NetRule::names_method(std::string_view name) const {
  return method.empty() || method == name || (method == "GET" && name == "HEAD");
}

bool NetRule::covers(const NetRule& inner) const {
  const bool covers_ports =
      inner.port == 0 ? port == 0 && names_host(inner.host) : names({inner.host, inner.port});
  const std::string_view folder = std::string_view(path).substr(0, path.size() - 2);
  const bool covers_paths =
      path.empty() || path == inner.path || (path.ends_with("/**") && inner.path.starts_with(folder));
  return covers_ports && covers_paths && names_method(inner.method);
}

Result<NetRule> parse_net_rule(const Setting<std::string>& written) {
  const auto bad = [&](std::string_view fault, const char* remedy) {
    return refuse(written.origin, excerpt(written.value) + " " + std::string(fault), remedy);
  };
  NetRule rule{.written = written};
  std::string_view text = without_spaces_round(written.value);
  if (const std::size_t space = text.find_first_of(" \t"); space != std::string_view::npos) {
    rule.method = text.substr(0, space);
    text = without_spaces_round(text.substr(space));
    if (rule.method == "*") rule.method.clear();
    if (rule.method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != std::string::npos)
      return bad("starts with no method", R"(write one host in each entry, or "GET example.org/v1/**")");
  }
  if (take_scheme(text, "https://")) {
    rule.port = 443;
  } else if (take_scheme(text, "http://")) {
    rule.port = 80;
  }
  const std::size_t slash = std::min(text.find('/'), text.size());
  if (text.starts_with('[') || std::count(text.begin(), text.begin() + slash, ':') > 1)
    return bad("is an IPv6 address", "give it a name under network.hosts, and write that name here");
  if (!read_host_and_port(text.substr(0, slash), rule)) {
    return bad("names no host",
               "write NAME, NAME:PORT or *.NAME, in ASCII (xn--...), with a port from 1 to 65535");
  }
  if (slash == text.size()) return rule;
  const std::string_view path = text.substr(slash);
  if (path == "/" && rule.method.empty())
    return bad("may mean the host or one page", "drop the slash for the whole host, or put a method first");
  if (class_of_address(rule.host) && path.find_first_not_of("0123456789", 1) == std::string_view::npos &&
      rule.method.empty()) {
    return bad("is a range of addresses", "name each address");
  }
  const std::optional<UrlPath> read = read_url_path(path);
  if (!read || !wildcard_fault(read->normal).empty())
    return bad("has a malformed path", "write it without a query or spaces, with * and ** as wildcards");
  rule.path = read->normal;
  return rule;
}

Result<KeyHost> parse_key_host(const Setting<std::string>& written) {
  std::string_view text = without_spaces_round(written.value);
  KeyHost host{.rule = {.written = written}, .is_plain = take_scheme(text, "http://")};
  if (!host.is_plain) take_scheme(text, "https://");
  if (text.ends_with('/')) text.remove_suffix(1);
  host.rule.port = host.is_plain ? 80 : 443;
  if (read_host_and_port(text, host.rule) && !host.rule.host.ends_with('*')) return host;
  return refuse(written.origin, excerpt(written.value) + " is not a host for a credential",
                "write NAME, NAME:PORT or *.NAME, and put paths in network.allow");
}

bool reaches_key_host(const std::vector<Setting<std::string>>& allow, const Credential& credential) {
  return std::ranges::any_of(credential.hosts, [&](const auto& host) {
    return std::ranges::any_of(
        allow, [&](const auto& rule) { return parse_net_rule(rule)->covers(parse_key_host(host)->rule); });
  });
}

Result<PortPair> parse_port_pair(const Setting<std::string>& written) {
  const std::string_view text = written.value;
  const std::size_t colon = text.find(':');
  const auto on_host = parse_port(text.substr(0, colon));
  const auto in_jail = parse_port(text.substr(colon + 1));
  if (on_host && in_jail) return PortPair{*on_host, *in_jail};
  return refuse(written.origin, excerpt(text) + " is not a port",
                R"(write a number from 1 to 65535, or "HOST_PORT:PORT")");
}

std::optional<SshTarget> parse_ssh_target(std::string_view text) {
  const auto is_plain = [](std::string_view word) { return is_word(word, "._-") && !word.starts_with('-'); };
  SshTarget target;
  if (const std::size_t at = text.find('@'); at != std::string_view::npos) {
    target.user = text.substr(0, at);
    if (!is_plain(target.user)) return std::nullopt;
    text.remove_prefix(at + 1);
  }
  target.host = text.substr(0, text.find(':'));
  if (target.host.size() < text.size()) {
    target.port = parse_port(text.substr(target.host.size() + 1)).value_or(0);
    if (target.port == 0) return std::nullopt;
  }
  return is_plain(target.host) ? std::optional(target) : std::nullopt;
}

Result<Proxy> parse_proxy(const Setting<std::string>& written) {
  std::string_view text = without_spaces_round(written.value);
  take_scheme(text, "http://");
  if (text.ends_with('/')) text.remove_suffix(1);
  const std::size_t at = text.rfind('@');
  std::optional<Endpoint> endpoint = parse_endpoint(text.substr(at + 1));
  if (!endpoint || text.find("://") != std::string_view::npos)
    return refuse(written.origin, "this is not an HTTP proxy", "write http://[USER:PASSWORD@]HOST:PORT");
  if (endpoint->port == 0) endpoint->port = 80;
  return Proxy{std::move(*endpoint), at == std::string_view::npos ? "" : decode_escapes(text.substr(0, at))};
}

}  // namespace licol::policy
