#include "supervisor/wrap/guard_hooks.h"

#include "policy/agent.h"
#include "policy/net_rules.h"
#include "policy/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"
#include "supervisor/run/run.h"
#include "supervisor/secrets/contents.h"

namespace licol::wrap {
namespace {

constexpr std::size_t kMostHookFiles = 200;

// Not a log or a database, which holds what the user did in other repositories. Only a guard gets its lists.
bool may_be_part_of_hook(const std::string& path, bool is_guards) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const std::string name = name_of(path);
  const std::string ending = name.substr(name.rfind('.') + 1);
  if (policy::is_listed("sh bash py js mjs cjs ts rb pl php awk jq", ending) ||
      (ending == name && access(path.c_str(), X_OK) == 0))
    return true;
  return is_guards && policy::is_listed("txt list conf json toml yaml yml", ending) &&
         secrets::key_in("/.env", read_file(AT_FDCWD, path).value_or("")).empty();
}

bool is_plain_relative(std::string_view path) {
  return policy::is_word(path, "_-./") && !path.starts_with('/') && path.find("..") == std::string_view::npos;
}

std::vector<std::string_view> words_of_script(std::string_view text) {
  return split(text, " \t\r\n\"'`()[]<>|&;=,");
}

std::vector<std::string> named_in_home(std::string_view text, const std::string& home) {
  std::vector<std::string> paths;
  for (const std::string_view word : words_of_script(text)) {
    for (const std::string_view start : {"~/", "$HOME/", "${HOME}/"}) {
      if (!word.starts_with(start)) continue;
      const std::string_view rest = word.substr(start.size(), word.find('$', 1) - start.size());
      if (is_plain_relative(rest)) paths.push_back(join(home, rest));
    }
  }
  return paths;
}

// As in "$(dirname "$0")/lib/rules.sh", and in "import rules".
std::set<std::string> named_beside(std::string_view text, const std::string& script) {
  std::set<std::string> paths;
  for (std::string_view rest : words_of_script(text)) {
    for (; !rest.empty(); rest.remove_prefix(std::min(rest.find('/'), rest.size() - 1) + 1)) {
      if (!is_plain_relative(rest) || rest.starts_with('.')) continue;
      const std::string path = join(parent_of(script), rest);
      paths.insert(path);
      if (script.ends_with(".py") || script.ends_with(".js"))
        paths.insert(path + script.substr(script.rfind('.')));
    }
  }
  return paths;
}

Result<> check_server_of(const policy::Hook& hook, const policy::Policy& policy) {
  const std::optional<policy::Endpoint> server = policy::server_of_url(hook.url);
  const policy::Network network = agent_network(policy);
  if (server && policy::NetRules(network).judge_connection(*server).verdict == policy::Verdict::allow)
    return {};
  const std::string remedy = server && !policy::is_loopback(server->host)
                                 ? fmt::format("add \"{}\" to allow under [agent], or ", server->text())
                                 : "";
  return fail(
      "{}: the harness could not reach this {} hook's server, and would let every call pass; {}make it a "
      "command hook",
      describe(hook.origin), hook.event, remedy);
}

}  // namespace

bool is_guard(const policy::Hook& hook) {
  return !hook.is_async && policy::is_listed("PreToolUse PermissionRequest UserPromptSubmit", hook.event);
}

bool has_given_no_answer(const journal::Ending& ending) {
  const auto says = [&](std::string_view text) {
    return ending.output && ending.output->find(text) != std::string::npos;
  };
  if (ending.signal != 0 || ending.exit_code >= kExitRefused || ending.status == "timeout") return true;
  // A script goes on without the command or the list that was to find the fault, and exits 0.
  if (says(": not found") || says(": command not found") || says(": No such file or directory")) return true;
  constexpr std::array kFaults{"No such file",
                               "no such file",
                               "Directory nonexistent",
                               "Permission denied",
                               "Operation not permitted",
                               "Read-only file system",
                               "ModuleNotFoundError",
                               "Cannot find module",
                               "resolve host"};
  return ending.exit_code != 0 && std::ranges::any_of(kFaults, says);
}

HookNeeds needs_of_hooks(const policy::Policy& policy, const std::string& home) {
  HookNeeds needs;
  std::vector<policy::Hook> hooks = policy.agent.harness_hooks;
  std::ranges::stable_partition(hooks, is_guard);
  for (const policy::Hook& hook : hooks) {
    std::vector<std::string> due = hook.scripts;
    const auto follow_home_paths = [&](std::string_view text) {
      for (const std::string& path : named_in_home(text, home)) {
        if (may_be_part_of_hook(path, is_guard(hook))) due.push_back(path);
        if (exists(parent_of(path))) needs.folders.insert(parent_of(path));
      }
    };
    follow_home_paths(hook.command);
    for (std::size_t next = 0; next < due.size() && needs.files.size() < kMostHookFiles; ++next) {
      const std::string path = due[next];
      const std::string text = read_file(AT_FDCWD, path).value_or("");
      if (is_within(path, policy.workspace) || !secrets::key_in(path, text).empty() ||
          !needs.files.insert(path).second)
        continue;
      follow_home_paths(text);
      for (const std::string& beside : named_beside(text, path)) {
        if (may_be_part_of_hook(beside, is_guard(hook))) due.push_back(beside);
      }
    }
  }
  return needs;
}

Result<> check_guard_hooks(const policy::Policy& policy, const view::Plan& plan) {
  for (const policy::Hook& hook : policy.agent.harness_hooks) {
    if (!is_guard(hook)) continue;
    if (!hook.url.empty()) TRY(check_server_of(hook, policy));
    for (const std::string& script : hook.scripts) {
      const auto real = resolve(script);
      if (!real) continue;  // It does not run outside either.
      const bool is_hidden =
          plan.is_masked(real->path) || judge_path(policy, {real->path, "/"}).guard == policy::Guard::secret;
      if (!is_hidden && plan.layout.is_visible(real->path)) continue;
      return fail("{}: the jail cannot read {}, so this {} hook would let every call pass; {}",
                  describe(hook.origin), script, hook.event,
                  is_hidden ? "it counts as a secret, so name it in files.lift" : "add --read " + real->path);
    }
  }
  return {};
}

}  // namespace licol::wrap
