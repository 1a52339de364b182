// `licol why`: what a run with these options would say to one thing, and by which rule.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "policy/commands/rules.h"
#include "policy/files/grants.h"
#include "policy/network/net_rules.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli/commands.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/enforce/file_rules.h"
#include "supervisor/journal/log/hash_chain.h"

namespace licol {
namespace {

using policy::Verdict;

struct Finding : policy::Decision {
  std::string target;
  std::string reason;
};

// What the jail has in a place where it does not see the host's files.
std::optional<Finding> find_private_place(const view::ViewPlan& plan, const std::string& path, bool writes) {
  for (const sandbox::Mount& mount : plan.view.mounts) {
    const bool is_private =
        mount.kind == sandbox::MountKind::scratch || mount.kind == sandbox::MountKind::writable;
    // What the host has there is not what the jail would get.
    if (is_within(path, mount.path) && !exists(path) && is_private && (writes || path == mount.path))
      return Finding{{Verdict::allow, mount.path}, path, "in the jail's private folder, not the host's"};
    if (path == mount.path && !writes)
      return Finding{{Verdict::allow, mount.path}, path, "the jail has its own"};
  }
  if (!writes && is_within(path, "/proc"))
    return Finding{{Verdict::allow, "/proc"}, path, "the jail has its own"};
  return std::nullopt;
}

// The verdict is that of `FileRules::decide`, as in a run. The plan stands in for the jail's mounts.
Finding judge_file(const enforce::FileRules& rules, const std::string& typed, policy::Access access) {
  const view::ViewPlan& plan = rules.plan;
  const Resolved resolved = resolve_as_far_as_possible(typed);
  const bool writes = access == policy::Access::write;
  const sandbox::Mount* mount = plan.layout.mount_showing(resolved.path);
  const std::string& path = mount == nullptr ? typed : resolved.path;
  if (mount == nullptr) {
    if (auto found = find_private_place(plan, path, writes)) return *found;
  } else if (!writes && rules.policy.files.substitute.contains(path)) {
    const auto& source = rules.policy.files.substitute.at(path);
    return {{Verdict::allow, "files.substitute", source.origin}, path, "the jail reads " + source.value};
  } else if (!writes && (plan.own_secrets.contains(path) ||
                         (plan.has_substitute(path) && plan.findings.changed_secrets.contains(path)))) {
    return {{Verdict::allow, "workspace"},
            path,
            plan.own_secrets.contains(path) ? "a jail has made it" : "the jail reads what git has committed"};
  } else if (!writes && plan.has_substitute(path)) {
    return {
        {Verdict::allow, "files.reveal"}, path, "the jail reads a copy with stand-ins for the secret values"};
  }

  enforce::FileRequest request{writes ? enforce::FileOperation::change : enforce::FileOperation::read,
                               path,
                               {resolved.type == 0 ? S_IFREG : resolved.type},
                               mount != nullptr};
  std::optional<enforce::Denial> denial = rules.decide(request);
  const bool is_masked = mount != nullptr && plan.is_masked(path);
  if (is_masked && (!denial || denial->protection != policy::Protection::secret))
    return {{Verdict::deny}, path, "licol's own state, a socket, or what a secret's name leads to"};
  // Deep inside a toolchain, no scan looks for secrets.
  if (!writes && mount != nullptr && !is_masked && resolved.type != 0) denial.reset();
  if (!denial && writes && mount->kind == sandbox::MountKind::read_only) {
    request.is_granted = false;
    denial = rules.decide(request);
  }
  if (denial && writes && resolved.type == 0 && rules.own_secrets.has_or_takes(path)) {
    request.as_exempt = true;
    denial = rules.decide(request);
    if (!denial) return {{Verdict::allow, "workspace"}, path, "a jail may make a secret of its own there"};
  }
  if (denial && writes && rules.own_secrets.has(path) &&
      !rules.decide({request.operation, path, request.status, true, true}))
    return {{Verdict::allow, "workspace"}, path, "a jail has made it"};
  if (denial) {
    const journal::Decision refusal = rules.describe(writes ? Action::write : Action::read, path, *denial);
    return {{Verdict::deny, refusal.rule, refusal.origin},
            path,
            refusal.reason + (denial->part == enforce::GitPart::config ? "; git may change harmless keys"
                              : rules.judges_contents(path, *denial)
                                  ? "; a version that you have had passes, and any other needs your approval"
                                  : "")};
  }
  if (const auto grant = grant_for(rules.policy, access, path))
    return {{Verdict::allow, grant->value, grant->origin}, path};
  return {{Verdict::allow, mount->path}, path, "every jail in this workspace has that"};
}

Result<std::vector<Finding>> judge_files(const UserSession& session, const Invocation& invocation,
                                         const policy::Policy& policy, const policy::Context& context) {
  const view::ViewPlan plan = TRY(
      view::plan_view(policy, context, session.account, jail_variables(policy, session.variables), say_line));
  const sandbox::JailRoot host(TRY(open_at(AT_FDCWD, "/", O_PATH | O_DIRECTORY)));
  const enforce::FileRules rules(policy, plan, host, {});
  std::vector<Finding> findings;
  for (const std::string& typed : invocation.targets) {
    if (typed.empty()) return fail("the path is empty");
    const std::string path = typed.starts_with("~/") ? context.home + typed.substr(1) : typed;
    findings.push_back(
        judge_file(rules, policy::absolute_path(context.current_folder, path),
                   invocation.action == "write" ? policy::Access::write : policy::Access::read));
  }
  return findings;
}

Result<Finding> judge_address(const policy::Network& network, const std::string& method, std::string typed) {
  typed.erase(std::min(typed.find_first_of("?#"), typed.size()));
  const bool is_url = contains(typed, "://");
  const std::size_t slash = std::min(typed.find('/', is_url ? typed.find("://") + 3 : 0), typed.size());
  auto endpoint = is_url ? policy::server_of_url(typed) : policy::parse_endpoint(typed.substr(0, slash));
  const auto path = policy::read_url_path(slash == typed.size() ? "/" : typed.substr(slash));
  if (!endpoint || !path) return fail("{} is not [METHOD] [https://]HOST[:PORT][/PATH]", typed);
  if (endpoint->port == 0) endpoint->port = 443;
  if (endpoint->host == "localhost" ||
      policy::class_of_address(endpoint->host) == policy::AddressClass::loopback) {
    for (const auto& port : network.host_ports) {
      if (policy::parse_port_pair(port)->on_host == endpoint->port)
        return Finding{{Verdict::allow, port.value, port.origin}, endpoint->text()};
    }
    return Finding{
        {Verdict::deny, "network.host_ports"}, endpoint->text(), "the jail has a loopback of its own"};
  }
  const policy::NetRules rules(network);
  const policy::ConnectionDecision connection_decision = rules.judge_connection(*endpoint);
  if (method.empty() && slash == typed.size())
    return Finding{connection_decision, endpoint->text(),
                   connection_decision.checks_requests && connection_decision.verdict == Verdict::allow
                       ? "each request is judged too"
                       : ""};
  const std::string verb = method.empty() ? "GET" : method;
  const policy::Decision request = rules.judge_request(*endpoint, verb, *path);
  const bool is_unseen = request.verdict == Verdict::ask && request.origin.author == policy::Author::stock &&
                         connection_decision.verdict == Verdict::allow &&
                         !connection_decision.checks_requests;
  return Finding{connection_decision.verdict < request.verdict ? connection_decision : request,
                 verb + ' ' + endpoint->text() + path->normal,
                 is_unseen ? "over HTTPS, only if this host has a credential" : ""};
}

Result<std::vector<Finding>> judge_addresses(const Invocation& invocation, const policy::Policy& policy) {
  std::vector<Finding> findings;
  std::string method;
  for (const std::string& target : invocation.targets) {
    for (const std::string_view word : split(target, " ")) {
      if (method.empty() && word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string_view::npos) {
        method = word;
        continue;
      }
      Finding finding = TRY(judge_address(policy.network, std::exchange(method, {}), std::string(word)));
      findings.push_back(std::move(finding));
    }
  }
  if (findings.empty() || !method.empty()) return fail("name a host: [METHOD] [https://]HOST[:PORT][/PATH]");
  return findings;
}

// One word is a line for a shell, and several are a program and its arguments.
std::vector<Finding> judge_command(const Invocation& invocation, const policy::Policy& policy) {
  const std::vector<std::string>& words = invocation.targets;
  const policy::commands::Rules rules(policy.commands);
  const bool is_line = words.size() == 1 && !policy::is_word(words.front(), "-_./+");
  std::vector<Finding> findings;
  for (const auto& part : (is_line ? rules.judge_line(words.front()) : rules.judge_typed(words)).parts)
    findings.push_back({part, policy::as_typed(part.words), part.reason});
  if (findings.empty()) findings.push_back({{Verdict::allow}, words.front(), "it starts no program"});
  return findings;
}

std::string as_line(const Finding& finding, const Invocation& invocation) {
  const std::string_view verdict =
      std::array{"deny", "ask", "allow"}.at(static_cast<std::size_t>(finding.verdict));
  if (invocation.json) {
    return journal::to_line(
        {{"action", invocation.action},
         {"target", valid_utf8(finding.target)},
         {"verdict", verdict},
         {"rule", {{"text", finding.rule}, {"file", finding.origin.file}, {"line", finding.origin.line}}},
         {"reason", finding.reason}});
  }
  std::vector<std::string> grounds{finding.reason, finding.rule.empty() ? "" : "rule " + finding.rule,
                                   describe(finding.origin)};
  std::erase(grounds, "");
  return printable(
      fmt::format("{:<6}{} {} ({})", verdict, invocation.action, finding.target, fmt::join(grounds, "; ")));
}

}  // namespace

Result<int> explain_decision(UserSession& session, const Invocation& invocation) {
  const policy::Context context = TRY(enter_project(invocation.project, session.account, session.variables));
  const bool is_about_files = invocation.action == "read" || invocation.action == "write";
  if (is_about_files) TRY(check_workspace_is_narrow(invocation.project, context));
  const policy::Policy policy = TRY(load_policy(context, invocation.project.flags));
  const std::vector<Finding> findings = TRY(is_about_files ? judge_files(session, invocation, policy, context)
                                            : invocation.action == "net" ? judge_addresses(invocation, policy)
                                                                         : judge_command(invocation, policy));
  Verdict strictest = Verdict::allow;
  for (const Finding& finding : findings) {
    TRY(write_all(STDOUT_FILENO, as_line(finding, invocation) + '\n'));
    strictest = std::min(strictest, finding.verdict);
  }
  return strictest == Verdict::allow ? 0 : strictest == Verdict::deny ? 1 : 3;
}

}  // namespace licol
