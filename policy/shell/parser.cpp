#include "policy/shell/parser.h"

#include <functional>

#include "policy/shell/bash_reading.h"
#include "policy/shell/reader.h"
#include "policy/shell/shape.h"
#include "sandbox/os/parser_process.h"

namespace licol::policy::shell {
namespace {

// Bash marks quoted text with the last two, and does not always tell them from the line's own.
constexpr std::string_view kForbiddenBytes{"\0\1\177", 3};
// A long pipeline at the deepest nesting would otherwise take over 100 MB.
constexpr std::size_t kMostFeeders = 4 * kLongestLine;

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

// From the tree of a line to its list of commands.
struct Flattener {
  const std::function<bool(const Node&)>& is_wanted;
  std::vector<Command>& commands;
  std::size_t feeders = 0;

  void feed(Range readers, Range writers) {
    if (writers.begin == writers.end) return;
    for (std::size_t i = readers.begin; i < readers.end && ++feeders <= kMostFeeders; ++i)
      commands[i].fed_by.push_back(writers);
  }

  // `owner` is where the command that has the token starts.
  Range add_substitutions(const Token& token, std::size_t owner) {
    const std::size_t begin = commands.size();
    for (const Node& node : token.substitutions) {
      const Range inner = add(node);
      if (node.reads_writer) feed(inner, {owner, inner.begin});
    }
    return {begin, commands.size()};
  }

  Range add(const Node& node) {
    const std::size_t begin = commands.size();
    const bool is_listed = !node.words.empty() && is_wanted(node);
    if (is_listed) commands.emplace_back();
    for (const Token& word : node.words) {
      const Range substituted = add_substitutions(word, begin);
      const bool expands = word.has_expansion || has_pattern(word.shape) || has_braces(word.shape);
      if (is_listed) commands[begin].words.push_back({word.text, !expands, substituted});
    }
    for (const Token& operand : node.operands) add_substitutions(operand, begin);
    for (const Node& child : node.children) {
      const Range stage = add(child);
      if (node.kind == Node::Kind::pipeline) feed(stage, {begin, stage.begin});
    }

    const std::size_t body_end = commands.size();
    for (const auto& [target, replaces_input, is_text] : node.redirections) {
      const Range substituted = add_substitutions(*target, begin);
      feed(substituted, {body_end, substituted.begin});  // The earlier redirections are already in place.
      if (!is_listed || !replaces_input) continue;
      commands[begin].input.reset();
      if (is_text) commands[begin].input = Word{target->text, !target->has_expansion, substituted};
    }
    // A simple command's words are expanded before its redirections are made.
    const std::size_t readers_end = node.kind != Node::Kind::simple ? body_end
                                    : is_listed                     ? begin + 1
                                                                    : begin;
    feed({begin, readers_end}, {body_end, commands.size()});
    return {begin, commands.size()};
  }
};

// Appends each simple command that `is_wanted`, before those that are substituted in it. False if they have
// too many feeders between them.
bool flatten(const Node& script, const std::function<bool(const Node&)>& is_wanted,
             std::vector<Command>& commands) {
  Flattener flattener{is_wanted, commands};
  flattener.add(script);
  return flattener.feeders <= kMostFeeders;
}

}  // namespace

std::optional<std::vector<Command>> parse(std::string_view line) {
  if (line.size() > kLongestLine || has_any_of(line, kForbiddenBytes)) return std::nullopt;
  if (has_parser_process())
    return parse_elsewhere<std::optional<std::vector<Command>>>(Syntax::shell, std::string(line));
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
