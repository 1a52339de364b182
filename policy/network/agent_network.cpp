// The hosts and keys of the agent jail, and what the tool jail loses by them.
#include "policy/network/agent_network.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/network/net_syntax.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

constexpr std::size_t kShortestSecretKey = 8;

// Profiles put the URL into JSON, TOML and JavaScript, so it has no character that could end a string.
Result<> finalize_base_url(Policy& policy, const Context& context, const Flags& flags) {
  const Harness harness(policy.harness);
  const std::string variable = harness.text("url_variable");
  Setting<std::string> url{flags.last(kBaseUrlFlag).value_or(value_of(context.variables, variable)),
                           {flags.has(kBaseUrlFlag) ? "--base-url" : '$' + variable, 0, Author::user}};
  if (flags.is_own_agent && !flags.has(kBaseUrlFlag) && policy.agent.loop.base_url)
    url = *policy.agent.loop.base_url;
  if (!flags.has(kBaseUrlFlag) && url.value.empty()) return {};
  if (!server_of_url(url.value) || !is_word(url.value, ":/._~%-")) {
    // Not quoted, as it may hold a login.
    return refuse(
        url.origin, "this is not a plain URL",
        "write it like http://localhost:8000/v1, with a name or an IPv4 address, and no login or query");
  }
  while (url.value.ends_with('/')) url.value.pop_back();
  policy.agent.base_url = std::move(url);
  return {};
}

Setting<std::string> rule_for(const Setting<std::string>& key_host) {
  const NetRule rule = parse_key_host(key_host).value().rule;
  return {fmt::format("{}:{}", rule.host, rule.port), key_host.origin};
}

// Returns whether there is a key for that host. A credential of this name goes only where it says.
bool take_key(Policy& policy, const Context& context, const std::string& name,
              const Setting<std::string>& host) {
  if (const auto named = policy.credentials.find(name); named != policy.credentials.end()) {
    return std::ranges::any_of(named->second.hosts, [&](const auto& own) {
      return parse_key_host(own)->rule.covers(parse_key_host(host)->rule);
    });
  }
  const std::string value = value_of(context.variables, name);
  if (value.size() >= kShortestSecretKey) {
    policy.agent.credentials[name] = {.place = name, .hosts = {host}, .origin = host.origin};
  } else if (!value.empty()) {
    policy.agent.plain_keys[name] = value;
  }
  return !value.empty();
}

void take_keys_for_base_url(Policy& policy, const Context& context, const Setting<std::string>& url) {
  AgentSettings& agent = policy.agent;
  const std::string server = model_server_of(policy).text();
  std::erase_if(agent.allow, [](const auto& rule) { return rule.origin.author == Author::stock; });
  agent.allow.push_back({server, url.origin});
  agent.model_hosts.push_back(agent.allow.back());
  const Setting<std::string> host{model_key_host_of(policy), url.origin};
  const std::vector<std::string> names = Harness(policy.harness).list("url_keys");
  bool has_key = false;
  for (const std::string& name : names) has_key = take_key(policy, context, name, host) || has_key;
  // A local server wants no key, but a harness does not start without one.
  if (!has_key && !names.empty() && url.origin.file == "--base-url") agent.plain_keys[names.front()] = "none";
}

void use_model_server(const Policy& policy, Network& network) {
  if (policy.agent.base_url)
    use_local_server(model_server_of(policy), policy.agent.base_url->origin, network);
}

bool is_key_given(const Policy& policy, const Context& context, const std::string& name) {
  return policy.credentials.contains(name) || !value_of(context.variables, name).empty();
}

std::string likely_provider(const Policy& policy, const Context& context, const Flags& flags) {
  const LoopSettings& loop = policy.agent.loop;
  if (loop.model->value.starts_with("claude")) return "anthropic";
  // Most servers of one's own speak OpenAI's protocol.
  if (flags.has(kBaseUrlFlag) || loop.base_url || is_key_given(policy, context, "OPENAI_API_KEY"))
    return "openai";
  return value_of(context.variables, "OPENAI_BASE_URL").empty() &&
                 !value_of(context.variables, "ANTHROPIC_BASE_URL").empty()
             ? "anthropic"
             : "openai";
}

}  // namespace

Result<> finalize_own_agent(Policy& policy, const Context& context, const Flags& flags) {
  LoopSettings& loop = policy.agent.loop;
  const Origin stock{"stock:agent"};
  if (!policy.limits.tool_time) policy.limits.tool_time = {std::chrono::minutes(5), stock};
  if (!policy.limits.tool_output_lines) policy.limits.tool_output_lines = {200, stock};
  if (flags.replays) {
    loop.model = {"a recording", stock};
    loop.prices[loop.model->value] = {};
  }
  if (!loop.model) {
    return refuse({"agent"}, "no model is named",
                  fmt::format("say --provider anthropic --model NAME with ANTHROPIC_API_KEY set, --provider "
                              "openai --model NAME "
                              "with OPENAI_API_KEY set, or --base-url http://localhost:11434/v1 --model NAME "
                              "for a server of your own. "
                              "To keep the choice, put model = \"NAME\" under [agent] in {}/policy.toml",
                              context.user_config));
  }
  if (!loop.provider) loop.provider = {likely_provider(policy, context, flags), loop.model->origin};
  const std::string& provider = loop.provider->value;
  const std::string prefix = provider == "openai" ? "OPENAI" : "ANTHROPIC";
  const std::string key = prefix + "_API_KEY";
  policy.harness = {{"program", {{"licol-agent"}, stock}},
                    {"keys", {{fmt::format("{}=api.{}.com", key, provider)}, stock}},
                    {"url_variable", {{prefix + "_BASE_URL"}, stock}},
                    {"url_keys", {{key}, stock}}};
  const bool is_keyless = !is_key_given(policy, context, key);
  TRY(finalize_agent(policy, context, flags));
  if (flags.replays) policy.agent.allow.clear();
  if (is_keyless && !policy.agent.base_url && !flags.replays) {
    return refuse({"agent"},
                  fmt::format("there is no key for {}, which serves {}", provider, quote(loop.model->value)),
                  fmt::format("set {}, or name another --provider or a --base-url", key));
  }
  return {};
}

Result<> apply_loop(Policy& policy) {
  const LoopSettings& loop = policy.agent.loop;
  if (loop.max_cost && !loop.prices.contains(loop.model->value)) {
    return refuse(loop.max_cost->origin, "a limit on cost needs the model's price",
                  fmt::format("add {} = {{ input = 3, output = 15 }} under [agent.prices], with its own US "
                              "dollars for a million tokens",
                              quote(loop.model->value)));
  }
  if (loop.mode.value != PermissionMode::read_only) return {};
  Files& files = policy.files;
  files.workspace = {Access::read, loop.mode.origin};
  files.read.insert(files.read.end(), files.write.begin(), files.write.end());
  files.write.clear();
  return {};
}

Result<> finalize_agent(Policy& policy, const Context& context, const Flags& flags) {
  const Harness harness(policy.harness);
  if (harness.text("program").empty()) {
    return refuse({"wrap"}, "the profile " + quote(flags.harness) + " describes no harness",
                  "name pi, claude or codex, or give it a [harness] table with a program");
  }
  TRY(finalize_base_url(policy, context, flags));
  AgentSettings& agent = policy.agent;
  agent.model_hosts = agent.allow;
  for (const auto& [name, text] : harness.pairs("keys")) {
    const Setting<std::string> host{text, harness.origin("keys")};
    agent.model_hosts.push_back(rule_for(host));
    if (!agent.base_url && take_key(policy, context, name, host)) agent.allow.push_back(rule_for(host));
  }
  if (agent.base_url) take_keys_for_base_url(policy, context, *agent.base_url);

  for (const auto& [name, credential] : std::map(policy.credentials)) {
    if (reaches_key_host(agent.allow, credential)) agent.credentials.insert(policy.credentials.extract(name));
  }
  return {};
}

std::map<std::string, Credential> all_credentials(const Policy& policy) {
  std::map<std::string, Credential> all = policy.credentials;
  all.insert(policy.agent.credentials.begin(), policy.agent.credentials.end());
  for (const McpServer& server : policy.agent.servers)
    all.insert(server.credentials.begin(), server.credentials.end());
  // It goes to no host, and is hidden as the file of any other key is.
  if (const auto& key = policy.signing_key)
    all[key->origin.file] = {Credential::Kind::file, key->value, {}, key->origin};
  return all;
}

Endpoint model_server_of(const Policy& policy) {
  return policy.agent.base_url ? server_of_url(policy.agent.base_url->value).value_or(Endpoint{})
                               : Endpoint{};
}

std::string model_key_host_of(const Policy& policy) {
  const bool is_plain = policy.agent.base_url && policy.agent.base_url->value.starts_with("http://");
  return (is_plain ? "http://" : "") + model_server_of(policy).text();
}

void use_local_server(const Endpoint& server, const Origin& origin, Network& network) {
  if (!is_loopback(server.host)) return;
  std::erase_if(network.host_ports,
                [&](const auto& port) { return parse_port_pair(port)->in_jail == server.port; });
  network.host_ports.push_back({std::to_string(server.port), origin});
  network.hosts[server.host] = {server.host == "localhost" ? "127.0.0.1" : server.host, origin};
}

Network walled_network(const Policy& policy, const std::vector<Setting<std::string>>& hosts) {
  const Network& tools = policy.network;
  Network network{.allow = hosts,
                  .deny = tools.deny,
                  .hosts = tools.hosts,
                  .ca_files = tools.ca_files,
                  .proxy = tools.proxy};
  // Any other question would open a host.
  std::ranges::copy_if(tools.ask, std::back_inserter(network.ask),
                       [](const auto& rule) { return rule.origin.author == Author::ceiling; });
  return network;
}

Network agent_network(const Policy& policy) {
  Network network = walled_network(policy, policy.agent.allow);
  use_model_server(policy, network);
  return network;
}

Network tool_network(const Policy& policy) {
  Network network = policy.network;
  network.deny.insert(network.deny.begin(), policy.agent.model_hosts.begin(), policy.agent.model_hosts.end());
  // The port is there only so that an attempt on it is refused in words.
  use_model_server(policy, network);
  return network;
}

}  // namespace licol::policy
