#include "policy/shell/parser.h"

#include "policy/shell/bash_reading.h"
#include "policy/shell/flatten.h"
#include "policy/shell/reader.h"

namespace licol::policy::shell {
namespace {

// Bash marks quoted text with the last two, and does not always tell them from the line's own.
constexpr std::string_view kForbiddenBytes{"\0\1\177", 3};

std::optional<Node> read_script(std::string_view line, Dialect dialect) {
  Reading reading{dialect};
  Node script;
  try {
    Reader(line, reading).read_lines(script);
  } catch (const Malformed&) {
    // Dash stops at much of bash's syntax, but has run the lines before it by then.
    if (dialect == Dialect::bash) return std::nullopt;
  } catch (const Refused&) {
    return std::nullopt;
  }
  return script;
}

}  // namespace

std::optional<std::vector<Command>> parse(std::string_view line) {
  if (line.size() > kLongestLine || has_any_of(line, kForbiddenBytes)) return std::nullopt;
  const std::optional<Node> bash = read_script(line, Dialect::bash);
  if (!bash) return std::nullopt;
  const std::optional<Node> dash = read_script(line, Dialect::dash);
  if (!dash) return std::nullopt;

  std::vector<Command> commands;
  const auto is_any = [](const Node&) { return true; };
  if (!flatten(*bash, is_any, commands)) return std::nullopt;
  // All of dash's reading is added, not only what is new, since it may also connect the commands differently.
  const BashReading known(*bash, line.size());
  const auto is_real = [&](const Node& command) { return !known.is_debris(command); };
  if (known.lacks_any_of(*dash) && !flatten(*dash, is_real, commands)) return std::nullopt;
  return commands;
}

}  // namespace licol::policy::shell
