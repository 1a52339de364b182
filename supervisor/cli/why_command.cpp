// `licol why`: what a run with these options would say to one thing, and by which rule.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "policy/commands/rules.h"
#include "policy/net_rules.h"
#include "policy/paths.h"
#include "policy/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli/policy_commands.h"
#include "supervisor/guard/names.h"
#include "supervisor/host/messages.h"
#include "supervisor/journal/journal.h"

namespace licol {
namespace {

using policy::Verdict;

struct Finding : policy::Decision {
  std::string target;
  std::string reason;
};

class FileJudge {
 public:
  FileJudge(const policy::Policy& policy, const view::Plan& plan, const sandbox::JailRoot& host)
      : policy_(policy), plan_(plan), names_(policy, plan, host) {}

  [[nodiscard]] Finding judge(const std::string& typed, policy::Access access) const {
    const Resolved resolved = resolve_as_far_as_possible(typed);
    const std::string& path = resolved.path;
    const bool writes = access == policy::Access::write;
    const sandbox::Mount* mount = plan_.layout.mount_showing(path);
    if (mount == nullptr) return judge_absent(typed, writes);
    const policy::Decision grant = decide(policy_, {policy::Access::read, {path}});
    if (!writes && policy_.files.substitute.contains(path)) {
      const auto& source = policy_.files.substitute.at(path);
      return {{Verdict::allow, "files.substitute", source.origin}, path, "the jail reads " + source.value};
    }
    const auto ruling = names_.judge(path, resolved.type == 0 ? S_IFREG : resolved.type);
    if (!writes && plan_.has_substitute(path))
      return {{Verdict::allow, "files.reveal"},
              path,
              "the jail reads a copy with stand-ins for the secret values"};
    const bool is_masked = plan_.is_masked(path);
    const bool is_secret = ruling && ruling->guard == policy::Guard::secret;
    if (is_secret && (is_masked || writes || resolved.type == 0))
      return {{Verdict::deny, ruling->rule, ruling->origin}, path, "secret"};
    if (is_masked)
      return {{Verdict::deny}, path, "licol's own state, a socket, or what a secret's name leads to"};
    if (writes && ruling) {
      const bool is_supervised = ruling->part == guard::GitPart::config;
      return {{Verdict::deny, ruling->rule, ruling->origin},
              path,
              is_supervised ? "protected; git may change harmless keys" : "protected"};
    }
    if (writes && mount->kind == sandbox::MountKind::read_only) {
      if (is_within(path, policy_.workspace))
        return {{Verdict::deny, "files.workspace", policy_.files.workspace.origin},
                path,
                "the workspace is read-only"};
      return {{Verdict::deny, "files.write"}, path, "not granted; --write PATH grants a folder"};
    }
    const policy::Decision decision = writes ? decide(policy_, {access, {path}}) : grant;
    if (decision.verdict == Verdict::allow) return {decision, path};
    return {{Verdict::allow, mount->path}, path, "every jail in this workspace has that"};
  }

 private:
  [[nodiscard]] Finding judge_absent(const std::string& path, bool writes) const {
    for (const sandbox::Mount& mount : plan_.view.mounts) {
      const bool is_private =
          mount.kind == sandbox::MountKind::scratch || mount.kind == sandbox::MountKind::writable;
      // What the host has there is not what the jail would get.
      if (is_within(path, mount.path) && !exists(path) && is_private && (writes || path == mount.path))
        return {{Verdict::allow, mount.path}, path, "in the jail's private folder, not the host's"};
      if (path == mount.path && !writes) return {{Verdict::allow, mount.path}, path, "the jail has its own"};
    }
    if (!writes && is_within(path, "/proc")) return {{Verdict::allow, "/proc"}, path, "the jail has its own"};
    return {
        {Verdict::deny, writes ? "files.write" : "files.read"},
        path,
        writes ? "not granted; --write PATH grants a folder" : "not in the jail; --read PATH adds a folder"};
  }

  const policy::Policy& policy_;
  const view::Plan& plan_;
  guard::Names names_;
};

Result<std::vector<Finding>> judge_files(const Session& session, const Invocation& invocation,
                                         const policy::Policy& policy, const policy::Context& context) {
  const view::Plan plan =
      TRY(view::plan_view(policy, context, session.account, jail_variables(policy, session.variables)));
  const sandbox::JailRoot host(TRY(open_at(AT_FDCWD, "/", O_PATH | O_DIRECTORY)));
  const FileJudge judge(policy, plan, host);
  std::vector<Finding> findings;
  for (const std::string& typed : invocation.targets) {
    if (typed.empty()) return fail("the path is empty");
    const std::string path = typed.starts_with("~/") ? context.home + typed.substr(1) : typed;
    findings.push_back(
        judge.judge(policy::absolute_path(context.current_folder, path),
                    invocation.action == "write" ? policy::Access::write : policy::Access::read));
  }
  return findings;
}

Result<Finding> judge_address(const policy::Network& network, const std::string& method, std::string typed) {
  typed.erase(std::min(typed.find_first_of("?#"), typed.size()));
  const bool is_url = typed.find("://") != std::string::npos;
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
  const policy::Passage passage = rules.judge_connection(*endpoint);
  if (method.empty() && slash == typed.size())
    return Finding{
        passage, endpoint->text(),
        passage.checks_requests && passage.verdict == Verdict::allow ? "each request is judged too" : ""};
  const std::string verb = method.empty() ? "GET" : method;
  const policy::Decision request = rules.judge_request(*endpoint, verb, *path);
  const bool is_unseen = request.verdict == Verdict::ask && request.origin.author == policy::Author::stock &&
                         passage.verdict == Verdict::allow && !passage.checks_requests;
  return Finding{passage.verdict < request.verdict ? passage : request,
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

Result<int> explain_decision(const Session& session, const Invocation& invocation) {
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
