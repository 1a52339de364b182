#include "agent/session/call_authorizer.h"

#include "agent/protocol/tool_names.h"
#include "policy/commands/call_rules.h"
#include "policy/extensions/extensions.h"
#include "policy/options/key_kinds.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol::session {
namespace {

using protocol::text_at;

constexpr std::size_t kMostMatches = 200;
constexpr std::size_t kLongestMatch = 400;

// git knows what is ignored, but searches neither there nor outside a repository. It starts in the folder, as
// it would take a path for a pattern.
constexpr const char* kSearchScript = R"sh(
case $2 in /*) ;; *) set -- "$1" "./${2#./}" "$3" ;; esac
git -C "$2" check-ignore -q . 2>/dev/null
if [ $? = 1 ]; then
  folder=${2%/}/ && exec 4>&1
  status=$({ { git -C "$2" grep --untracked --no-color --no-full-name -nIP -e "$1" -- ":(glob)**/$3"; echo $? >&3; } |
    folder=${folder#./} awk 'BEGIN { f = ENVIRON["folder"]; sub(/^\.\//, "", f) } { print f $0 }' >&4; } 3>&1)
else
  grep -rHnIP -D skip --exclude-dir=.git --include="${3##*/}" -e "$1" -- "$2"
  status=$?
fi
[ "$status" != 1 ] || { echo "[no match]"; exit 0; }
exit "$status")sh";

std::string rule_of(const policy::Setting<policy::PermissionMode>& mode) {
  return fmt::format("agent.mode = {}", policy::quote(name_of(mode.value)));
}

}  // namespace

CallAuthorizer::CallAuthorizer(const policy::Policy& policy, journal::DecisionLog& decisions,
                               const ToolRunner& tool_runner, const McpServers& servers,
                               const SkillLibrary& library, JailRole role)
    : policy_(policy),
      decisions_(decisions),
      loop_(policy.agent.loop),
      tool_runner_(tool_runner),
      servers_(servers),
      library_(library),
      role_(role) {
  if (loop_.mode.value != policy::PermissionMode::ask && loop_.mode.value != policy::PermissionMode::edit)
    return;
  policy::Commands commands = policy.commands;
  commands.otherwise.value = policy::Verdict::ask;
  asking_rules_.emplace(commands);
}

std::optional<journal::Decision> CallAuthorizer::question_about_command(
    const std::string& line, const policy::commands::LineRuling& typed) const {
  if (!asking_rules_ || typed.verdict() == policy::Verdict::deny) return std::nullopt;
  std::vector<policy::commands::CommandRuling> unnamed = asking_rules_->judge_line(line).parts;
  // The shell itself can write a file, with no command for a rule to name.
  const bool needs_question =
      loop_.mode.value == policy::PermissionMode::ask && (unnamed.empty() || contains(line, '>'));
  const bool rules_ask_anyway = policy_.commands.otherwise.value == policy::Verdict::ask;
  std::erase_if(unnamed,
                [&](const auto& part) { return part.rule != "commands.default" || rules_ask_anyway; });
  if (unnamed.empty() && !needs_question) return std::nullopt;
  return journal::Decision{
      Action::exec,
      line,
      rule_of(loop_.mode),
      loop_.mode.origin,
      "this mode asks before a command",
      unnamed.size() == 1 && !needs_question ? unnamed.front().remedy : policy::Remedy{}};
}

ToolJob CallAuthorizer::job_for(const std::string& tool, const Json& arguments) const {
  const std::string& folder = tool_runner_.start_folder();
  if (tool == "bash") {
    ToolJob job = tool_runner_.shell_job(StepKind::command, arguments.at("command"), folder);
    job.question = question_about_command(job.start.line, job.typed);
    if (arguments.contains("timeout"))
      job.time_limit = {std::chrono::seconds(arguments.at("timeout")), {"the call's own timeout"}};
    return job;
  }
  if (tool == "skill") {
    ToolJob job =
        skill_job(tool_runner_, library_.skills.at(arguments.at("name")), text_at(arguments, "arguments"));
    job.start = {.kind = StepKind::tool, .command = {tool, arguments.at("name")}, .folder = folder};
    return job;
  }
  if (tool == "agent")
    return {.start = {.kind = StepKind::agent, .command = {tool, arguments.at("name")}, .folder = folder}};
  if (protocol::is_mcp_tool(tool))
    return {
        .start = {.kind = StepKind::mcp, .command = {tool, protocol::to_text(arguments)}, .folder = folder}};
  const std::string path = arguments.value("path", ".");
  ToolJob job = tool_runner_.tool_job(tool, arguments);
  job.start = {.kind = StepKind::tool, .command = {tool, path}, .folder = folder};
  if (tool == "search") {
    job.start.command = {tool, arguments.at("pattern"), path};
    job.words = {"/bin/sh",
                 "-c",
                 std::string(kInertGit) + kSearchScript,
                 tool,
                 arguments.at("pattern"),
                 path,
                 arguments.value("glob", "*")};
    job.excerpt = {Excerpt::End::first, kMostMatches, tool_runner_.most_bytes(), kLongestMatch};
  } else if (tool != "read" && loop_.mode.value == policy::PermissionMode::ask) {
    // Where a link leads, for the user to see. The broker still decides.
    const std::string target =
        resolve_as_far_as_possible(path.starts_with('/') ? path : join(folder, path)).path;
    job.question = {Action::write, target, rule_of(loop_.mode), loop_.mode.origin,
                    "this mode asks before a change"};
  }
  return job;
}

Result<ToolJob> CallAuthorizer::authorized_job(const Block& call, const Json& arguments,
                                               const HookRuling& hooked) const {
  ToolJob job = job_for(call.name, arguments);
  job.role = role_;
  job.start.call = call.id;
  const bool is_of_server = protocol::is_mcp_tool(call.name);
  const std::string name = is_of_server           ? servers_.full_name(call.name)
                           : call.name == "agent" ? "Agent(" + text_at(arguments, "name") + ')'
                           : call.name == "skill" ? "Skill(" + text_at(arguments, "name") + ')'
                                                  : "";
  const std::string target = (name.empty() ? call.name : name) + ' ' + protocol::to_text(arguments);
  // What a rule denies is not offered.
  const auto ruling = name.empty() ? std::nullopt : judge_call(policy_.calls, name);
  if (is_of_server && !ruling)
    job.question = {Action::call, target, "calls.allow", {}, "no rule allows it", {"calls.allow", name}};
  // A hook's allow answers no question of a rule's or the ceiling's.
  if (hooked.allows && job.question && job.question->origin.author != policy::Author::ceiling)
    job.question.reset();
  if (ruling && ruling->verdict != policy::Verdict::allow)
    job.question = {Action::call, target, ruling->rule.value, ruling->rule.origin, "a rule asks first"};
  if (std::optional<journal::Decision> decision = hooked.block ? hooked.block : hooked.question) {
    decision->target = target;
    job.question = decision;
    if (!hooked.block) return job;
    decisions_.refused(*decision);
    return fail("a hook has refused this call ({}): {}", describe(decision->origin), decision->reason);
  }
  return job;
}

}  // namespace licol::session
