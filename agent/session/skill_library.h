// The skills and sub-agents of the user and the project.
#pragma once

#include "agent/session/tool_runner.h"
#include "supervisor/encoding/json.h"

namespace licol::session {

struct Skill {
  std::string path;
  std::string description;
  bool is_for_model = true;
  bool is_for_user = true;
};

struct Subagent {
  std::string description;
  std::string instructions;
  std::string model;
  std::optional<std::vector<std::string>> tools;  // Patterns. All, if absent.
  std::vector<std::string> denied_tools;
  std::uint64_t most_turns = 0;  // 0 for no limit of its own.
  bool is_read_only = false;

  // Those of `offered` that it may have.
  [[nodiscard]] protocol::Json narrow(const protocol::Json& offered) const;
};

struct SkillLibrary {
  std::map<std::string, Skill> skills;
  std::map<std::string, Subagent> subagents;
  std::vector<std::string> notices;
};

[[nodiscard]] bool may_have_subagents(const std::string& workspace, const std::string& home);

// `survey` is what the tool jail has found, and hostile.
[[nodiscard]] SkillLibrary read_library(std::string_view survey, const policy::Policy& policy);
// The files are read and parsed in the tool jail. One that is broken gets a notice.
[[nodiscard]] SkillLibrary gather_library(const policy::Policy& policy, const std::string& home,
                                          ToolRunner& tool_runner);

[[nodiscard]] ToolJob skill_job(const ToolRunner& tool_runner, const Skill& skill,
                                const std::string& arguments);

}  // namespace licol::session
