// Skills and sub-agents: Markdown with YAML at its top. They are parsed here, in the tool jail.
#pragma once

#include "sandbox/os/result.h"
#include "supervisor/encoding/json.h"

namespace licol::agent {

struct Markdown {
  protocol::Json fields = protocol::Json::object();  // Each a string. A list's entries are joined by commas.
  std::string body;
};

Result<Markdown> parse_markdown(std::string_view text);

// For the supervisor: a list of those in the folders `skills` and `agents`, each with its `kind` and `path`,
// and its `fields` or an `error`. The `body` is whole for a sub-agent, and only its start for a skill.
Result<std::string> survey_tool(const protocol::Json& arguments);

// The instructions of the skill at `path`, with its `arguments` filled in.
Result<std::string> skill_tool(const protocol::Json& arguments);

}  // namespace licol::agent
