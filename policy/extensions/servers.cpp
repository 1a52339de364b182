#include "policy/extensions/extensions.h"
#include "policy/extensions/members.h"
#include "policy/network/agent_network.h"
#include "policy/network/net_syntax.h"
#include "policy/syntax/json.h"

namespace licol::policy {
namespace {

constexpr std::size_t kLongestServerName = 40;

McpServer read_server(const std::string& name, Members members) {
  McpServer server{.name = name, .url = members.text("url"), .origin = members.origin()};
  // Two underscores end its name in a rule.
  if (!is_word(name, "_-. ") || contains(name + '_', "__") || name.size() > kLongestServerName)
    members.fail("its name is not plain", "use up to 40 letters, digits, - and single _");
  std::ranges::replace_if(
      server.name, [](char character) { return character == '.' || character == ' '; }, '_');
  const std::string type = members.text("type");
  if (type == "http" || type == "streamable-http") {
    if (server.url.empty()) members.fail("it has no url", "add one");
    for (const auto& [header, value] : members.texts("headers", Node::Type::table)) {
      if (!is_word(header, "_-")) members.fail(excerpt(header) + " is no header's name", "correct it");
      server.headers[header] = value;
    }
    if (!members.text("headersHelper").empty())
      members.fail("licol runs no headersHelper", "name a credential in headers");
  } else if (!type.empty() && type != "stdio") {
    members.fail("licol does not speak " + excerpt(type), R"(use "stdio" or "http")");
  } else {
    if (!server.url.empty()) members.fail("it has a url", R"(add "type": "http")");
    server.command = {members.text("command")};
    if (server.command.front().empty()) members.fail("it has no command", "add one");
    for (const auto& [key, word] : members.texts("args", Node::Type::list)) server.command.push_back(word);
    for (const auto& [variable, value] : members.texts("env", Node::Type::table))
      server.environment[variable] = value;
  }
  return server;
}

// A credential stays as ${NAME}, for the supervisor to put its stand-in there.
Result<> fill_in(std::string& text, McpServer& server, const Policy& policy, const Context& context) {
  for (std::size_t at = 0, end = 0;
       (at = text.find("${", at)) != std::string::npos && (end = text.find('}', at)) != std::string::npos;) {
    const std::string inner = text.substr(at + 2, end - at - 2);
    const std::string name = inner.substr(0, inner.find(":-"));
    std::string value = inner.substr(std::min(name.size() + 2, inner.size()));
    const auto set = context.variables.find(name);
    if (policy.credentials.contains(name) || policy.agent.credentials.contains(name)) {
      value = "${" + name + '}';
    } else if (name == "CLAUDE_PROJECT_DIR") {
      value = policy.workspace;
    } else if (set != context.variables.end() && (!set->second.empty() || name == inner)) {
      value = set->second;
      server.variables.push_back(name);
    } else if (name == inner) {
      return refuse(server.origin, fmt::format("the variable {} is not set", excerpt(name)), "set it");
    }
    text.replace(at, end + 1 - at, value);
    at += value.size();
  }
  return {};
}

Result<> finalize_server(McpServer& server, const Policy& policy, const Context& context) {
  std::vector texts{&server.url};
  for (std::string& word : server.command) texts.push_back(&word);
  for (auto* table : {&server.environment, &server.headers}) {
    for (auto& [name, value] : *table) texts.push_back(&value);
  }
  for (std::string* text : texts) TRY(fill_in(*text, server, policy, context));
  for (const auto& [name, value] : server.headers) {
    if (value.find_first_of("\r\n") != std::string::npos)
      return refuse(server.origin, "the header " + name + " has a line break", "remove it");
  }
  if (const auto hosts = policy.agent.server_hosts.find(server.name);
      hosts != policy.agent.server_hosts.end())
    server.hosts = hosts->second;
  if (!server.command.empty()) return {};
  const auto endpoint = server_of_url(server.url);
  // Not quoted, as it may hold a key.
  if (!endpoint)
    return refuse(server.origin, "its url is not plain", "write it like https://example.org/mcp");
  server.hosts.push_back({endpoint->text(), server.origin});
  return {};
}

std::string left_out(const std::string& name, const Error& error) {
  return fmt::format("the MCP server {} is left out: {}", excerpt(name), error.message);
}

}  // namespace

std::vector<McpServer> read_servers(std::string_view text, const Origin& file,
                                    std::vector<std::string>& notices) {
  const Result<Node> root = !contains(text, '\0')
                                ? importing::parse_json(text, file)
                                : refuse(file, "the file is not UTF-8 text", "save it as UTF-8");
  std::optional<Error> fault = root ? std::nullopt : std::optional(root.error());
  const Node* table = root ? Members(*root, file, fault).find("mcpServers", Node::Type::table) : nullptr;
  if (table == nullptr) {
    notices.push_back("no MCP server is taken from " +
                      fault.value_or(error_at(file, "it has no mcpServers", "add that object")).message);
    return {};
  }
  std::vector<McpServer> servers;
  for (const Node& entry : table->children) {
    McpServer server = read_server(entry.key, {entry, file, fault});
    if (fault) {
      notices.push_back(left_out(entry.key, *fault));
      fault.reset();
    } else {
      servers.push_back(std::move(server));
    }
  }
  return servers;
}

std::string describe(const McpServer& server, const Policy& in_force) {
  std::string text =
      fmt::format("MCP server {}: {}", server.name, quote(as_typed(server.command) + server.url));
  for (const auto* table : {&server.environment, &server.headers}) {
    for (const auto& [name, value] : *table) text += fmt::format(", with {} = {}", quote(name), quote(value));
  }
  if (const auto hosts = in_force.agent.server_hosts.find(server.name);
      hosts != in_force.agent.server_hosts.end()) {
    for (const auto& host : hosts->second) text += fmt::format(", with your host {}", quote(host.value));
    for (const auto& [name, credential] : in_force.credentials) {
      if (reaches_key_host(hosts->second, credential)) text += ", with your credential " + name;
    }
  }
  return text + (std::ranges::count(in_force.agent.servers, server.name, &McpServer::name) > 0
                     ? ", in place of yours"
                     : "");
}

void finalize_servers(Loaded& loaded, const Context& context) {
  Policy& policy = loaded.policy;
  for (McpServer& server : std::exchange(policy.agent.servers, {})) {
    auto settled = finalize_server(server, policy, context);
    if (settled && policy.agent.servers.size() == kMostServers)
      settled = refuse(server.origin, fmt::format("a run has at most {}", kMostServers), "remove some");
    if (!settled) {
      loaded.notices.push_back(left_out(server.name, settled.error()));
      continue;
    }
    for (const auto& [name, credential] : policy.credentials) {
      if (reaches_key_host(server.hosts, credential)) server.credentials[name] = credential;
    }
    // Or the model could have its own code run with the server's hosts and keys.
    std::ranges::move(scripts_in(as_typed(server.command), context).paths,
                      std::back_inserter(policy.sources));
    policy.agent.servers.push_back(std::move(server));
  }
  // Or a command could do what a call must ask for.
  for (const McpServer& server : policy.agent.servers) {
    for (const auto& [name, credential] : server.credentials) {
      if (!reaches_key_host(policy.network.allow, credential)) policy.credentials.erase(name);
    }
  }
}

Endpoint named_server_of(const McpServer& server) {
  if (const auto endpoint = server_of_url(server.url)) return *endpoint;
  for (const auto& [name, credential] : server.credentials) {
    for (const auto& host : credential.hosts) {
      const NetRule rule = parse_key_host(host).value().rule;
      if (is_loopback(rule.host)) return {rule.host, rule.port};
    }
  }
  return {};
}

Network server_network(const Policy& policy, const McpServer& server) {
  Network network = walled_network(policy, server.hosts);
  network.deny.insert(network.deny.begin(), policy.agent.model_hosts.begin(), policy.agent.model_hosts.end());
  for (const auto& host : server.hosts) {
    const NetRule rule = parse_net_rule(host).value();
    if (rule.port != 0) use_local_server({rule.host, rule.port}, host.origin, network);
  }
  return network;
}

}  // namespace licol::policy
