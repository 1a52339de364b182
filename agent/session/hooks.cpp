#include "agent/session/hooks.h"

#include "agent/protocol/tool_names.h"
#include "agent/session/halt.h"
#include "policy/commands/rule.h"
#include "policy/extensions/extensions.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/host/exit_codes.h"
#include "supervisor/host/resolve.h"

namespace licol::session {
namespace {

using protocol::member;
using protocol::text_at;

constexpr std::size_t kLongestHookText = 10'000;
constexpr std::size_t kLargestHookOutput = 8 << 20;
constexpr int kBlockingExit = 2;
constexpr std::array kPermissionModes{"plan", "default", "acceptEdits", "auto"};

// A tool as Claude Code calls it, and each of our arguments that has another name there.
struct ClaudeTool {
  std::vector<std::string> names;
  std::map<std::string, std::string> arguments;
};

ClaudeTool claude_tool(const std::string& tool) {
  static const std::map<std::string, ClaudeTool> tools{
      {"bash", {{"Bash"}}},
      {"read", {{"Read"}, {{"path", "file_path"}}}},
      {"write", {{"Write"}, {{"path", "file_path"}}}},
      {"edit", {{"Edit"}, {{"path", "file_path"}, {"old_text", "old_string"}, {"new_text", "new_string"}}}},
      {"search", {{"Grep"}}},
      {"skill", {{"Skill"}, {{"name", "skill"}, {"arguments", "args"}}}},
      {"agent", {{"Agent", "Task"}, {{"name", "subagent_type"}}}}};
  return tools.contains(tool) ? tools.at(tool) : ClaudeTool{{tool}};
}

Json as_claude_input(const std::string& tool, const Json& arguments, const std::string& folder) {
  const auto renamed = claude_tool(tool).arguments;
  Json input = Json::object();
  for (const auto& [name, value] : arguments.items())
    input[renamed.contains(name) ? renamed.at(name) : name] = value;
  if (renamed.contains("path"))
    input["file_path"] = policy::absolute_path(folder, text_at(input, "file_path"));
  if (tool == "bash" && input.contains("timeout"))
    input["timeout"] = protocol::count_at(input, "timeout") * 1000;
  return input;
}

Json from_claude_input(const std::string& tool, Json input) {
  if (protocol::is_mcp_tool(tool)) return input;
  for (const auto& [ours, theirs] : claude_tool(tool).arguments) {
    if (!input.contains(theirs)) continue;
    Json value = input.at(theirs);
    input.erase(theirs);
    input[ours] = std::move(value);
  }
  input.erase("description");
  if (input.contains("timeout")) input["timeout"] = (protocol::count_at(input, "timeout") + 999) / 1000;
  return input;
}

// In doubt the hook runs.
bool meets_condition(const std::string& condition, const Json& input) {
  const std::size_t open = condition.find('(');
  if (condition.empty() || !input.contains("tool_name")) return true;
  const std::string tool = condition.substr(0, open);
  const std::string name = text_at(input, "tool_name");
  if (policy::is_listed("Bash Read Write Edit Grep", tool) && tool != name &&
      !(tool == "Edit" && name == "Write"))
    return false;
  if (open == std::string::npos || !condition.ends_with(')')) return true;
  std::string pattern = condition.substr(open + 1, condition.size() - open - 2);
  const Json& arguments = member(input, "tool_input");
  if (arguments.contains("file_path") && pattern.find_first_of("/{~") == std::string::npos)
    return policy::wildcard_match("**/" + pattern + "/**", text_at(arguments, "file_path") + "/.");
  if (tool != "Bash") return true;
  if (pattern.ends_with(":*") || pattern.ends_with(" *")) pattern.resize(pattern.size() - 2);
  if (!policy::commands::parse_rule(pattern, {})) return true;
  return policy::commands::Rules({.deny = {{{pattern, true}}}})
             .judge_line(text_at(arguments, "command"))
             .verdict() != policy::Verdict::allow;
}

bool can_block(const policy::Hook& hook) {
  return !hook.is_async &&
         policy::is_listed("PreToolUse UserPromptSubmit Stop SubagentStop PreCompact", hook.event);
}

// Why it has given no answer, or nothing if it has.
std::string silence_of(const policy::Hook& hook, const JobResult& outcome, bool has_bad_json) {
  const int code = outcome.ending.exit_code;
  for (const std::string& script : hook.scripts) {
    if (code != 0 && !exists(script) && contains(outcome.errors, name_of(script)))
      return script + " is missing";
  }
  if (outcome.ending.status == RunStatus::timeout) return "it has timed out";
  if (code > kExitForSignal) return "it was killed";
  if (code >= kExitRefused) return "it could not run";
  if (code != kBlockingExit && has_bad_json) return "its output is not valid JSON";
  return code != 0 && code != kBlockingExit && hook.blocks_on_failure ? fmt::format("it has exited {}", code)
                                                                      : "";
}

std::string capped(std::string_view text) {
  return valid_utf8(trim(text).substr(0, kLongestHookText));
}

}  // namespace

JobResult Hooks::run(const policy::Hook& hook, const Json& input) const {
  ToolJob job = tool_runner_.shell_job(StepKind::hook, hook.command, tool_runner_.workspace());
  if (hook.arguments) {
    job.words = {"/bin/sh", "-c", "exec \"$@\"", "hook"};
    job.words.insert(job.words.end(), hook.arguments->begin(), hook.arguments->end());
    job.start.line = policy::as_typed(*hook.arguments);
  }
  // Or a json.py of the model's in the workspace would be imported.
  if (contains(job.start.line, " -c") &&
      std::ranges::none_of(hook.scripts, [](const std::string& path) { return path.ends_with(".py"); }))
    job.words.insert(job.words.begin(), {"/usr/bin/env", "PYTHONSAFEPATH=1"});
  job.role = JailRole::hooks;
  job.typed = {};  // The user has chosen it. The rules still hold for what it starts.
  job.input = protocol::to_text(input) + '\n';
  job.excerpt = {Excerpt::End::first, kLargestHookOutput, kLargestHookOutput, kLargestHookOutput};
  job.time_limit = {hook.timeout, hook.origin};
  job.keeps_errors_apart = true;
  return tool_runner_.run(std::move(job));
}

Result<> Hooks::take_answer(const policy::Hook& hook, const JobResult& outcome, const std::string& target,
                            HookRuling& ruling) const {
  const bool is_json = trim(outcome.output).starts_with('{');
  const std::optional<Json> parsed = is_json ? protocol::parse_hostile(outcome.output) : std::nullopt;
  const Json said = parsed.value_or(Json());
  const Json& specific = member(said, "hookSpecificOutput");
  const auto decided = [&](const std::string& reason) {
    return journal::Decision{Action::call, target, "a hook on " + hook.event, hook.origin,
                             trim(reason).empty() ? "no reason is given" : capped(reason)};
  };
  const auto add_context = [&](const std::string& text) {
    if (!trim(text).empty()) ruling.context.append(ruling.context.empty() ? "" : "\n") += capped(text);
  };
  std::string silence = silence_of(hook, outcome, is_json && !parsed);
  // A script goes on without the command that was to find the fault, and exits 0.
  const bool lacks_command =
      decisions_.has_refused_a_command(outcome.step) || contains(outcome.errors, ": command not found");
  if (silence.empty() && lacks_command && policy::is_listed("PreToolUse UserPromptSubmit", hook.event))
    silence = "a command in it is missing or was refused";
  const int code = outcome.ending.exit_code;
  const std::string complaint = outcome.errors.empty() ? "" : "; it said: " + capped(outcome.errors);
  if (!silence.empty() && can_block(hook)) {
    ruling.block = decided("the hook has given no answer: " + silence + complaint);
    ruling.is_broken = true;
    return {};
  }
  if (!silence.empty() || (code != 0 && code != kBlockingExit))
    lead_.notify(fmt::format("the hook at {} has failed: {}{}", describe(hook.origin),
                             silence.empty() ? fmt::format("exit code {}", code) : silence, complaint));
  if (!silence.empty()) return {};

  if (!text_at(said, "systemMessage").empty()) lead_.notify(capped(text_at(said, "systemMessage")));
  if (member(said, "continue") == false && !hook.is_async)
    return halt(ErrorKind::not_approved, "the hook at {} has ended the work: {}", describe(hook.origin),
                decided(text_at(said, "stopReason")).reason);
  add_context(text_at(specific, "additionalContext"));
  if (code == 0 && !is_json && policy::is_listed("SessionStart UserPromptSubmit", hook.event))
    add_context(outcome.output);

  const std::string permission = hook.event == "PreToolUse" ? text_at(specific, "permissionDecision") : "";
  const std::string reason = text_at(specific, "permissionDecisionReason") + text_at(said, "reason");
  // What is not understood does not let a call through.
  if (code == kBlockingExit || text_at(said, "decision") == "block" ||
      (!permission.empty() && !policy::is_listed("allow ask", permission))) {
    const std::string why = code == kBlockingExit && !trim(outcome.errors).empty() ? outcome.errors : reason;
    if (can_block(hook)) {
      ruling.block = decided(why);
    } else {
      add_context(why);
    }
  }
  for (const char* key : {"updatedMCPToolOutput", "updatedToolOutput"}) {
    if (!member(specific, key).is_null()) ruling.response = specific.at(key);
  }
  if (hook.event != "PreToolUse" || hook.is_async) return {};
  if (permission == "ask") ruling.question = decided(reason);
  ruling.allows = ruling.allows || permission == "allow" || text_at(said, "decision") == "approve";
  if (member(specific, "updatedInput").is_object()) ruling.arguments = specific.at("updatedInput");
  return {};
}

Result<HookRuling> Hooks::fire(const std::string& event, const std::vector<std::string>& subjects,
                               Json input) const {
  HookRuling ruling;
  input.update({{"session_id", run_id_},
                {"transcript_path", "/dev/null"},
                {"cwd", tool_runner_.start_folder()},
                {"permission_mode", kPermissionModes.at(static_cast<std::size_t>(settings_.loop.mode.value))},
                {"hook_event_name", event}});
  std::set<std::string> done;
  for (const policy::Hook& hook : settings_.hooks) {
    const bool is_named = subjects.empty() || std::ranges::any_of(subjects, [&](const std::string& subject) {
                            return matches(hook, subject);
                          });
    if (hook.event != event || !is_named || !meets_condition(hook.condition, input) ||
        !done.insert(describe(hook)).second)
      continue;
    const JobResult outcome = run(hook, input);
    if (tool_runner_.is_interrupted()) return halt(ErrorKind::interrupted, "interrupted");
    TRY(take_answer(hook, outcome, subjects.empty() ? event : subjects.front(), ruling));
    // Or the next hook's answer would bring back what this one has taken out.
    if (ruling.response && input.contains("tool_response")) input["tool_response"] = *ruling.response;
  }
  return ruling;
}

Result<HookRuling> Hooks::fire_for_call(const std::string& event, const Block& call, const Json& arguments,
                                        Json input) const {
  if (settings_.hooks.empty()) return HookRuling{};
  const std::vector<std::string> names = claude_tool(call.name).names;
  input.update({{"tool_name", names.front()},
                {"tool_input", as_claude_input(call.name, arguments, tool_runner_.start_folder())},
                {"tool_use_id", call.id}});
  HookRuling ruling = TRY(fire(event, names, input));
  if (!ruling.arguments) return ruling;
  // Each must have seen what really runs.
  input["tool_input"] = *ruling.arguments;
  const HookRuling second = TRY(fire(event, names, input));
  if (second.block) ruling.block = second.block;
  if (second.question) ruling.question = second.question;
  ruling.arguments = from_claude_input(call.name, *ruling.arguments);
  return ruling;
}

}  // namespace licol::session
