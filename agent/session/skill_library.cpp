#include "agent/session/skill_library.h"

#include "agent/protocol/tool_names.h"
#include "policy/commands/call_rules.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol::session {
namespace {

using protocol::Json;
using protocol::member;
using protocol::text_at;

constexpr std::size_t kLongestDescription = 1536;
constexpr std::size_t kLongestLibraryName = 64;

bool says_yes(const std::string& text) {
  return policy::is_listed("true yes on 1", policy::lower_case(text));
}

// `Bash(git diff *)` cannot be told from all of Bash here, so it grants nothing and denies the whole.
std::vector<std::string> tool_patterns(const std::string& list, bool grants) {
  static const std::map<std::string, const char*> own_names{
      {"grep", "search"}, {"glob", "search"}, {"ls", "read"}, {"multiedit", "edit"}};
  std::vector<std::string> patterns;
  for (std::size_t start = 0, end = 0;
       (start = list.find_first_not_of(", \t\n)", end)) != std::string::npos;) {
    end = list.find_first_of(", \t\n(", start);
    const std::string name = list.substr(start, end - start);
    const bool is_partial = end != std::string::npos && list[end] == '(' && list.compare(end, 3, "(*)") != 0;
    if (end != std::string::npos && list[end] == '(') end = list.find(')', end);
    const std::string lower = policy::lower_case(name);
    if (!is_partial || !grants)
      patterns.push_back(protocol::is_mcp_tool(name) ? name
                         : own_names.contains(lower) ? own_names.at(lower)
                                                     : lower);
  }
  return patterns;
}

bool names_tool(const std::vector<std::string>& patterns, const std::string& tool) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return policy::wildcard_match(pattern, tool) || policy::wildcard_match(pattern + "__*", tool);
  });
}

bool may_have(const Subagent& agent, const std::string& tool) {
  // A long name has lost its end.
  const auto shares_start = [&](const std::string& pattern) {
    return pattern.starts_with(tool.substr(0, protocol::kKeptOfLongName));
  };
  if (tool.size() == protocol::kLongestToolName && std::ranges::any_of(agent.denied_tools, shares_start))
    return false;
  return (!agent.tools || names_tool(*agent.tools, tool)) && !names_tool(agent.denied_tools, tool);
}

Result<std::string> model_for(const std::string& named, const policy::LoopSettings& loop) {
  const bool inherits = named.empty() || !loop.models.empty() ||
                        policy::is_listed("inherit haiku sonnet opus fable", policy::lower_case(named));
  std::string model = loop.models.contains(named) ? loop.models.at(named).value
                      : inherits                  ? loop.model.value().value
                                                  : named;
  if (!policy::is_word(model, ":/._~%-@+[]")) return fail("its model is not one plain word");
  if (loop.max_cost && !loop.prices.contains(model))
    return fail("max_cost needs a price for its model, {}", model);
  return model;
}

Result<Subagent> subagent_of(const Json& file, const policy::LoopSettings& loop) {
  const Json& fields = member(file, "fields");
  if (text_at(fields, "name").empty() || text_at(fields, "description").empty())
    return fail("it needs a name and a description in its front matter");
  if (fields.contains("hooks"))
    return fail("licol runs no hooks of a sub-agent's own; move them to settings.json");
  std::string model = TRY(model_for(text_at(fields, "model"), loop));
  Subagent agent{.description = text_at(fields, "description").substr(0, kLongestDescription),
                 .instructions = text_at(file, "body"),
                 .model = std::move(model),
                 .denied_tools = tool_patterns(text_at(fields, "disallowedTools"), false),
                 .most_turns = parse_number<std::uint64_t>(text_at(fields, "maxTurns")).value_or(0)};
  if (fields.contains("maxTurns") && agent.most_turns == 0)
    return fail("maxTurns must be a whole number from 1 up");
  if (fields.contains("tools")) agent.tools = tool_patterns(text_at(fields, "tools"), true);
  agent.is_read_only =
      text_at(fields, "permissionMode") == "plan" || (!may_have(agent, "write") && !may_have(agent, "edit"));
  return agent;
}

// The first of a name wins.
Result<> add_to_library(const Json& file, const policy::Policy& policy, SkillLibrary& library) {
  if (file.contains("error")) return fail("{}", text_at(file, "error"));
  const Json& fields = member(file, "fields");
  const bool is_skill = text_at(file, "kind") == "skill";
  const auto is_plain = [](const std::string& word) {
    return policy::is_word(word, "_-.:") && word.size() <= kLongestLibraryName;
  };
  std::string name = text_at(fields, "name");
  const std::string path = text_at(file, "path");
  if (!is_plain(name)) name = name_of(is_skill ? parent_of(path) : path.substr(0, path.rfind('.')));
  std::optional<Subagent> agent;
  if (!is_skill) agent = TRY(subagent_of(file, policy.agent.loop));
  if (!is_plain(name)) return fail("its name must be up to 64 letters, digits and hyphens");
  const auto ruling = judge_call(policy.calls, (is_skill ? "Skill(" : "Agent(") + name + ')');
  if (ruling && ruling->verdict == policy::Verdict::deny) return {};
  if (agent) {
    if (contains(text_at(fields, "tools"), '('))
      library.notices.push_back(
          fmt::format("the sub-agent {} does not get a tool that its file narrows in brackets", name));
    library.subagents.emplace(name, std::move(*agent));
    return {};
  }
  const std::string description =
      (fields.contains("description") ? text_at(fields, "description") : text_at(file, "body")) + ' ' +
      text_at(fields, "when_to_use");
  if (trim(description).empty()) return fail("it is empty");
  library.skills.emplace(
      name, Skill{text_at(file, "path"), std::string(trim(description)).substr(0, kLongestDescription),
                  !says_yes(text_at(fields, "disable-model-invocation")),
                  !fields.contains("user-invocable") || says_yes(text_at(fields, "user-invocable"))});
  return {};
}

}  // namespace

Json Subagent::narrow(const Json& offered) const {
  Json kept = Json::array();
  for (const Json& tool : offered) {
    const std::string name = tool.at("name");
    // Nobody knows what a server's tool changes, so one that only reads gets those that its file names.
    const bool may_write = name == "write" || name == "edit" ||
                           (protocol::is_mcp_tool(name) && (!tools || contains(*tools, "*")));
    if (name != "agent" && may_have(*this, name) && !(is_read_only && may_write)) kept.push_back(tool);
  }
  return kept;
}

bool may_have_subagents(const std::string& workspace, const std::string& home) {
  return exists(join(workspace, ".claude/agents")) || exists(join(home, ".claude/agents"));
}

SkillLibrary read_library(std::string_view survey, const policy::Policy& policy) {
  const std::optional<Json> files = protocol::parse_hostile(survey);
  if (!files)
    return {.notices = {"the skills and sub-agents are left out, as they are too many or too large"}};
  SkillLibrary library;
  for (const Json& file : *files) {
    if (const auto added = add_to_library(file, policy, library); !added)
      library.notices.push_back(fmt::format("the {} {} is left out: {}", text_at(file, "kind"),
                                            text_at(file, "path"), added.error().message));
  }
  return library;
}

SkillLibrary gather_library(const policy::Policy& policy, const std::string& home, ToolRunner& tool_runner) {
  // In Claude Code's order.
  Json folders{{"skills", Json::array()}, {"agents", Json::array()}};
  for (const auto& [kind, folder] : {std::pair("skills", join(home, ".claude/skills")),
                                     {"skills", join(home, ".agents/skills")},
                                     {"skills", join(policy.workspace, ".claude/skills")},
                                     {"skills", join(policy.workspace, ".agents/skills")},
                                     {"agents", join(policy.workspace, ".claude/agents")},
                                     {"agents", join(home, ".claude/agents")}}) {
    if (exists(folder)) folders[kind].push_back(folder);
  }
  if (folders["skills"].empty() && folders["agents"].empty()) return {};
  return read_library(tool_runner.run(tool_runner.tool_job("survey", folders)).output, policy);
}

ToolJob skill_job(const ToolRunner& tool_runner, const Skill& skill, const std::string& arguments) {
  return tool_runner.tool_job(
      "skill", {{"path", skill.path}, {"arguments", arguments}, {"workspace", tool_runner.workspace()}});
}

}  // namespace licol::session
