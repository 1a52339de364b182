#include "supervisor/ssh/link/hosts.h"

#include <algorithm>
#include <set>

#include "policy/network/net_rules.h"
#include "policy/network/net_syntax.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/resolve.h"

namespace licol::ssh {
namespace {

std::map<std::string, std::string> settings_of(const policy::SshTarget& target, const std::string& config,
                                               const std::vector<std::string>& variables) {
  // ssh would take its home from the account, whatever HOME says.
  std::vector<std::string> words{"ssh", "-G", "-F", "/dev/stdin"};
  if (!target.user.empty()) words.insert(words.end(), {"-l", target.user});
  if (target.port != 0) words.insert(words.end(), {"-p", std::to_string(target.port)});
  words.push_back(target.host);
  const std::string text = output_of(
      words, variables, fmt::format("Include {}\nInclude /etc/ssh/ssh_config\n", policy::quote(config)));
  std::map<std::string, std::string> settings;
  for (const std::string_view line : split(text, "\n"))
    settings.emplace(line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1));
  return settings;
}

std::vector<std::string> known_keys(const std::string& name, const std::set<std::string>& files,
                                    const std::vector<std::string>& variables) {
  std::set<std::string> keys;
  std::string revoked;
  for (const std::string& file : files) {
    const std::string found = output_of({"ssh-keygen", "-F", name, "-f", file}, variables);
    for (const std::string_view line : split(found, "\n")) {
      const std::vector<std::string_view> words = split(line, " \t\r");
      if (line.starts_with("@revoked")) revoked += line;
      if (words.size() >= 3 && !line.starts_with('#') && !line.starts_with('@'))
        keys.insert(fmt::format("{} {}", words[1], words[2]));
    }
  }
  std::erase_if(keys,
                [&](const std::string& key) { return contains(revoked, key.substr(key.find(' ') + 1)); });
  return {keys.begin(), keys.end()};
}

std::string known_name_of(const policy::Endpoint& server) {
  return server.port == 22 ? server.host : fmt::format("[{}]:{}", server.host, server.port);
}

}  // namespace

bool Host::has_key(const std::string& digest) const {
  return std::ranges::any_of(
      keys, [&](const std::string& key) { return sha256_of(key.substr(key.find(' ') + 1)) == digest; });
}

Result<Host> find_host(const policy::Setting<std::string>& written, const Account& account,
                       const Variables& host, const IsWritable& is_writable) {
  const auto refuse = [&](const std::string& why) {
    return fail("{}: {}: {}", describe(written.origin), written.value, why);
  };
  const std::optional<policy::SshTarget> target = policy::parse_ssh_target(written.value);
  const std::string config = join(account.home, ".ssh/config");
  if (!target) return refuse("write it as [USER@]HOST");
  if (is_in_a_jails_reach(config, is_writable))
    return refuse("a jail can write your ssh settings; grant less of your home");

  const std::vector<std::string> variables = environment_out_of_reach(host, is_writable);
  std::map<std::string, std::string> settings = settings_of(*target, config, variables);
  const auto server = policy::parse_endpoint(settings["hostname"] + ':' + settings["port"]);
  if (!server || !policy::is_word(settings["user"], "._-@+"))
    return refuse(fmt::format("`ssh -G {}` names no host and user for it", target->host));
  if (settings.contains("proxyjump") || settings.contains("proxycommand"))
    return refuse(
        "your ssh settings reach it through another host or program, and a jail connects only directly");

  std::set<std::string> files{join(account.home, ".ssh/known_hosts")};
  for (const char* key : {"userknownhostsfile", "globalknownhostsfile"}) {
    for (const std::string_view file : split(settings[key], " "))
      files.emplace(file.starts_with("~/") ? join(account.home, file.substr(2)) : std::string(file));
  }
  std::erase_if(files, [&](const std::string& file) {
    return !exists(file) || is_in_a_jails_reach(file, is_writable);
  });
  Host found{written, target->host, *server, settings["user"],
             known_keys(settings.contains("hostkeyalias") ? settings["hostkeyalias"] : known_name_of(*server),
                        files, variables)};
  if (found.keys.empty())
    return refuse("your known_hosts has no key of that host; connect to it once outside the jail");
  return found;
}

std::string config_for(const std::vector<Host>& hosts, const std::string& known_hosts) {
  std::string text;
  for (const Host& host : hosts) {
    text += fmt::format("Host {}\n  HostName {}\n  Port {}\n  User {}\n", host.alias, host.server.host,
                        host.server.port, host.user);
  }
  return text + fmt::format("Host *\n  GlobalKnownHostsFile {} /etc/ssh/ssh_known_hosts\n", known_hosts);
}

std::string known_hosts_for(const std::vector<Host>& hosts) {
  std::string text;
  for (const Host& host : hosts) {
    for (const std::string& key : host.keys) text += fmt::format("{} {}\n", known_name_of(host.server), key);
  }
  return text;
}

Result<> add_to_network(const Host& host, const policy::Policy& policy, policy::Network& network) {
  const policy::Origin& origin = host.written.origin;
  const auto& bound = policy.network.bound;
  const bool is_local = policy::is_loopback(host.server.host);
  if (is_local ? policy.bounds.origins.contains("network.host_ports")
               : bound && policy::NetRules({.allow = bound->value}).judge_connection(host.server).verdict !=
                              policy::Verdict::allow)
    return fail("{}: {} is at {}, which the ceiling's {} keeps --ssh from opening", describe(origin),
                host.written.value, host.server.text(), is_local ? "network.host_ports" : "network.allow");
  (is_local ? network.host_ports : network.allow)
      .push_back({is_local ? std::to_string(host.server.port) : host.server.text(), origin});
  return {};
}

}  // namespace licol::ssh
