#include "supervisor/cli_common/project.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include <filesystem>

#include "policy/files/grants.h"
#include "policy/load/load.h"
#include "policy/network/net_syntax.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/git/config.h"
#include "supervisor/git/repository.h"
#include "supervisor/host/state.h"

namespace licol {
namespace {

constexpr std::size_t kMostRemotes = 32;

Result<std::string> real_folder(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  if (error) return fail_with(error.value(), "find the folder {}", path);
  if (!std::filesystem::is_directory(real, error)) return fail_with(ENOTDIR, "use the folder {}", path);
  return real.string();
}

// Dotfiles are often kept in a repository at the top of the home folder.
std::string default_workspace(const std::string& current_folder, const std::string& home) {
  const std::optional<std::string> top = git::find_top_level(current_folder);
  return top && !is_within(home, *top) ? *top : current_folder;
}

std::uint64_t physical_memory() {
  struct sysinfo machine {};
  sysinfo(&machine);
  return std::uint64_t{machine.totalram} * machine.mem_unit;
}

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

// The stock questions about pushing and publishing hold for any host, but see into TLS only where a rule
// names one. This names the workspace's git remotes, and the registries in the jail's environment.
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

}  // namespace

Result<policy::Context> enter_project(const ProjectOptions& options, const Account& account,
                                      const Variables& variables) {
  if (options.folder) TRY(sys(chdir(options.folder->c_str()), "change to {}", *options.folder));
  policy::Context context{.home = account.home,
                          .listed_home = account.listed_home,
                          .system_config = policy::kSystemConfig,
                          .user_config = account.config_folder,
                          .variables = variables,
                          .physical_memory = physical_memory()};
  context.variables["HOME"] = account.home;
  context.current_folder = TRY(real_folder("."));
  context.workspace = TRY(options.workspace ? real_folder(*options.workspace)
                                            : default_workspace(context.current_folder, account.home));
  context.repository_policy =
      fmt::format("{}/repositories/{}.toml", account.config_folder, key_for(context.workspace));
  context.is_trusted = [account, workspace = context.workspace](const policy::Widening& widening) {
    return is_trusted(account, workspace, widening);
  };
  return context;
}

policy::Audit audit_if_possible() {
  return {policy::load_audit(policy::kSystemConfig).value_or(policy::Audit{}).to};
}

Result<> check_workspace_is_narrow(const ProjectOptions& options, const policy::Context& context) {
  if (options.workspace || !is_within(context.home, context.workspace)) return {};
  return fail(
      "the workspace would be {0}, which holds all your files; change to a project's folder, or say "
      "--workspace {0}",
      context.workspace);
}

Result<policy::Policy> load_policy(const policy::Context& context, const policy::Flags& flags) {
  policy::Loaded loaded = TRY(policy::load(context, flags));
  for (const std::string& notice : loaded.notices) say("{}", notice);
  for (const policy::Widening& widening : loaded.untrusted) {
    say("{} widens the policy and is not trusted, so that part is left out; `licol trust{}` shows it",
        widening.file, widening.is_plan ? " --plan " + widening.file : "");
  }
  add_stock_hosts(loaded.policy, context.variables);
  return std::move(loaded.policy);
}

}  // namespace licol
