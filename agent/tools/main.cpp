// licol-tool TOOL: one call of a file tool, with its arguments as JSON on standard input.
#include <limits>
#include <map>

#include "agent/tools/files.h"
#include "agent/tools/markdown.h"
#include "sandbox/os/files.h"

namespace licol::agent {
namespace {

Result<std::string> call_tool(std::string_view name) try {
  const std::map<std::string_view, decltype(&read_tool)> tools{
      {"read", read_tool},    {"write", write_tool},   {"edit", edit_tool},
      {"fetch", fetch_files}, {"survey", survey_tool}, {"skill", skill_tool}};
  if (!tools.contains(name)) return fail("there is no such tool");
  const std::string arguments = TRY(read_all(STDIN_FILENO, std::numeric_limits<std::size_t>::max()));
  return tools.at(name)(protocol::Json::parse(arguments));
} catch (const std::exception& error) {
  return fail("{}", error.what());
}

}  // namespace
}  // namespace licol::agent

int main(int argc, char** argv) {
  const auto outcome = licol::agent::call_tool(argc == 2 ? argv[1] : "");
  return licol::write_all(STDOUT_FILENO, outcome ? *outcome : outcome.error().message) && outcome ? 0 : 1;
}
