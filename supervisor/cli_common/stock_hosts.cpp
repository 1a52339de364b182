#include "supervisor/cli_common/stock_hosts.h"

#include "policy/files/grants.h"
#include "policy/network/net_syntax.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/git/config.h"
#include "supervisor/git/repository.h"

namespace licol {
namespace {

constexpr std::size_t kMostRemotes = 32;

// Repeats the stock rule `model` for the host of an HTTPS address, unless that rule is lifted.
void add_rule(policy::Network& network, std::string_view model, std::string_view url, std::string_view path) {
  const auto stock = std::ranges::find_if(network.ask, [&](const auto& rule) {
    return rule.value == model && rule.origin.author == policy::Author::stock;
  });
  const std::optional<policy::Endpoint> server = policy::server_of_url(url);
  if (stock == network.ask.end() || !server || !url.starts_with("https://")) return;
  const std::string host = server->port == 443 ? server->host : server->text();
  policy::Setting<std::string> rule{fmt::format("{} {}{}", model.substr(0, model.find(' ')), host, path),
                                    stock->origin};
  if (!contains(network.ask, rule) && policy::parse_net_rule(rule)) network.ask.push_back(std::move(rule));
}

}  // namespace

void add_stock_hosts(policy::Policy& policy, const Variables& host) {
  policy::Network& network = policy.network;
  if (network.allow.empty() && network.approved.empty() && network.otherwise.value != policy::Verdict::allow)
    return;
  std::size_t remotes = 0;
  const auto folder = git::outside_git_folder(policy.workspace).value_or(std::nullopt);
  for (const auto& [key, url] :
       git::read_config(join(folder.value_or(join(policy.workspace, ".git")), "config"))) {
    if (url && key.starts_with("remote.") && key.ends_with("url") && ++remotes <= kMostRemotes)
      add_rule(network, "POST */**/git-receive-pack", *url, "/**/git-receive-pack");
  }
  for (const auto& [name, url] : jail_variables(policy, host)) {
    if (policy::lower_case(name) == "npm_config_registry") add_rule(network, "PUT registry.*", url, "");
    if (name == "TWINE_REPOSITORY_URL" || name == "UV_PUBLISH_URL")
      add_rule(network, "POST */legacy", url, "");
  }
}

}  // namespace licol
