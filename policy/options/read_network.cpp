// The overloads of ValueReader for [network] and [credentials].
#include "policy/network/net_syntax.h"
#include "policy/options/value_reader.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

constexpr std::size_t kLongestAddress = 64;

template <typename Parse>
Result<> check_each(const ValueReader::Strings& entries, const Parse& parse) {
  for (const auto& entry : entries) TRY(parse(entry));
  return {};
}

}  // namespace

Result<> ValueReader::read(const RefuseKey& key, const Node& node, Strings& rules) const {
  TRY(read_strings(key, node, rules));
  return check_each(rules, parse_net_rule);
}

Result<> ValueReader::read(const AllowKey& key, const Node& node, Strings& rules) const {
  TRY(read(RefuseKey{{key.table, key.name}}, node, rules));
  return check_each(rules, [](const Setting<std::string>& entry) -> Result<> {
    const std::string host = parse_net_rule(entry)->host;
    if (host.ends_with(".*"))
      return refuse(entry.origin, excerpt(entry.value) + " would allow a host in anyone's domain",
                    "name the domain");
    if (!is_loopback(host)) return {};
    return refuse(entry.origin, excerpt(entry.value) + " would be the jail's own loopback",
                  "list the port under network.host_ports");
  });
}

Result<> ValueReader::read(const SshHostsKey& key, const Node& node, Strings& hosts) const {
  TRY(read_strings(key, node, hosts));
  for (const auto& [text, origin] : hosts) {
    if (!parse_ssh_target(text))
      return refuse(origin, excerpt(text) + " is not [USER@]HOST[:PORT]",
                    R"(write it like "git@github.com", with no scheme or path)");
  }
  return {};
}

Result<> ValueReader::read(const PortsKey& key, const Node& node, Strings& ports) const {
  Node as_strings = node;
  for (Node& entry : as_strings.children) {
    if (entry.type == Node::Type::integer) entry.type = Node::Type::string;
  }
  TRY(expect(key, node, {Node::Type::list}, "[3000]"));
  TRY(read_strings(key, as_strings, ports));
  return check_each(ports, parse_port_pair);
}

Result<> ValueReader::read(const PinsKey& key, const Node& node,
                           std::map<std::string, Setting<std::string>>& pins) const {
  TRY(expect(key, node, {Node::Type::table}, R"({ "db.test" = "127.0.0.1" })"));
  for (const Node& entry : node.children) {
    if (entry.type == Node::Type::table)
      return refuse(origin_of(entry), "a name with dots needs quotes", R"(write "db.test" = "127.0.0.1")");
  }
  TRY(check_entries(key, node, kLongestAddress));
  for (const Node& entry : node.children) {
    const std::optional<std::string> name = normal_host(entry.key);
    if (!name || class_of_address(*name) || !class_of_address(entry.text)) {
      return refuse(origin_of(entry), "cannot pin " + excerpt(entry.key) + " to " + excerpt(entry.text),
                    "put a host's name on the left, and one IPv4 or IPv6 address on the right");
    }
    pins[*name] = {entry.text, origin_of(entry)};
  }
  return {};
}

Result<> ValueReader::read(const ProxyKey& key, const Node& node,
                           std::optional<Setting<std::string>>& proxy) const {
  TRY(expect(key, node, {Node::Type::string}, R"("http://proxy.example:3128")"));
  proxy = {node.text, origin_of(node)};
  return node.text.empty() ? Result<>{} : check_each({*proxy}, parse_proxy);
}

Result<> ValueReader::read_source(const Node& node, Credential& credential) const {
  using Kind = Credential::Kind;
  const std::size_t colon = node.text.find(':');
  const std::string prefix = node.text.substr(0, colon);
  credential.place = colon == std::string::npos ? "" : node.text.substr(colon + 1);
  if (prefix == "env" && is_word(credential.place, "_.-")) return {};
  if (prefix == "command" && !is_blank(credential.place) && !contains(node.text, '\0')) {
    credential.kind = Kind::command;
    return {};
  }
  // The text is not quoted, as it may be the key itself.
  if (colon == std::string::npos || (prefix != "file" && prefix != "dotenv"))
    return refuse(origin_of(node), "from must say where the key is",
                  R"(write "env:NAME", "file:PATH", "dotenv:PATH" or "command:LINE")");
  credential.kind = prefix == "file" ? Kind::file : Kind::dotenv;
  std::vector<PathGrant> paths;
  const Node list{.type = Node::Type::list, .children = {{.line = node.line, .text = credential.place}}};
  TRY(read(PathsKey{{"credentials", "from"}}, list, paths));
  credential.place = paths.empty() ? "" : paths.front().value;
  return {};
}

Result<> ValueReader::read(const CredentialKey& key, const Node& node,
                           std::map<std::string, Credential>& credentials) const {
  if (node.type != Node::Type::table || !is_word(node.key, "_")) {
    return refuse(origin_of(node), "a credential is a table that has a variable's name",
                  "write [credentials.GITHUB_TOKEN], with from and hosts below it");
  }
  Credential credential{.place = node.key, .origin = origin_of(node)};
  for (const Node& entry : node.children) {
    if (entry.key == "from") {
      TRY(read_source(entry, credential));
    } else if (entry.key == "hosts") {
      TRY(read_strings({key.table, "hosts"}, entry, credential.hosts));
    } else {
      return refuse(origin_of(entry), "unknown key " + excerpt(entry.key) + " in a credential",
                    "the keys here are from, hosts");
    }
  }
  if (credential.hosts.empty())
    return refuse(credential.origin, node.key + " names no host", R"(add hosts = ["api.example.org"])");
  credentials[node.key] = credential;
  return check_each(credential.hosts, parse_key_host);
}

}  // namespace licol::policy
