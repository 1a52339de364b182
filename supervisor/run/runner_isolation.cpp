#include "supervisor/run/runner_isolation.h"

#include "sandbox/os/text.h"
#include "supervisor/git/config.h"
#include "supervisor/git/logins.h"

namespace licol {
namespace {

constexpr std::array kCommandFiles{"GITHUB_ENV",   "GITHUB_OUTPUT",       "GITHUB_PATH",
                                   "GITHUB_STATE", "GITHUB_STEP_SUMMARY", "GITLAB_ENV"};
constexpr std::array kTokens{"GITHUB_TOKEN",          "GH_TOKEN",
                             "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
                             "CI_JOB_TOKEN",          "CI_REGISTRY_PASSWORD",
                             "CI_DEPLOY_PASSWORD",    "CI_DEPENDENCY_PROXY_PASSWORD",
                             "SYSTEM_ACCESSTOKEN"};
constexpr std::size_t kShortestToken = 8;

Result<> check_command_files(const view::Layout& layout, const Variables& host) {
  for (const char* name : kCommandFiles) {
    const std::string path = value_of(host, name);
    const view::Mount* mount =
        path.starts_with('/') ? layout.mount_showing(resolve_as_far_as_possible(path).path) : nullptr;
    if (mount != nullptr)
      return fail(
          "the jail would see the runner's ${} ({}) through {}; grant a narrower folder, or take it off PATH",
          name, path, mount->path);
  }
  return {};
}

Result<> check_tokens(const JailHandle& jail, const Variables& host) {
  for (const char* name : kTokens) {
    const std::string token = value_of(host, name);
    if (token.size() < kShortestToken) continue;
    for (const std::string& variable : jail.spec.command.environment) {
      if (!contains(variable, token)) continue;
      return fail(
          "the jail's ${} would hold the runner's ${}; pass fewer variables, or name it under [credentials] "
          "to have it added to requests",
          variable.substr(0, variable.find('=')), name);
    }
  }
  return {};
}

}  // namespace

Result<> check_runner_is_out_of_reach(const policy::Policy& policy, const view::Layout& layout,
                                      const RunJails& jails, const Variables& host) {
  TRY(check_command_files(layout, host));
  for (const JailHandle* jail : jails.all()) TRY(check_tokens(*jail, host));
  const auto is_visible = [&](const std::string& path) {
    return layout.is_visible(resolve_as_far_as_possible(path).path);
  };
  std::vector<std::string> tokens;
  for (const char* name : kTokens) {
    if (value_of(host, name).size() >= kShortestToken) tokens.push_back(value_of(host, name));
  }
  for (const std::string& file : git::settings_files(policy.workspace)) {
    if (!is_visible(file)) continue;
    if (const auto setting = git::find_login(git::read_config(file), tokens)) {
      return fail(
          "{} holds the checkout's token, in {}, and the jail could read it. Remedy: give actions/checkout "
          "`persist-credentials: false`, or remove the login with `git remote set-url` or `git config "
          "--unset-all`",
          file, *setting);
    }
  }
  return {};
}

}  // namespace licol
