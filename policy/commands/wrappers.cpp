// Programs and builtins whose arguments are another command.
#include <algorithm>
#include <array>

#include "policy/commands/call.h"
#include "policy/syntax/text.h"

namespace licol::policy::commands {
namespace {

using Kind = NestedCommand::Kind;
using Span = std::span<const std::string>;

struct Wrapper {
  std::string_view names;
  std::string_view subcommands;  // If there are any, one of them comes first.
  std::string_view value_options;
  std::string_view line_options;  // Their value is a line for a shell.
  std::size_t own_operands = 0;
};

constexpr std::array<Wrapper, 19> kWrappers{{
    {"builtin command noglob nohup setsid unbuffer busybox"},
    {"env", "", "-u -C -a --unset --chdir --argv0", "-S --split-string"},
    {"exec", "", "-a"},
    {"nice", "", "-n --adjustment"},
    {"ionice", "", "-c -n --class --classdata"},
    {"time", "", "-f -o --format --output"},
    {"timeout", "", "-s -k --signal --kill-after", "", 1},
    {"chrt taskset", "", "", "", 1},
    {"flock", "", "-w -E --timeout --wait --conflict-exit-code", "-c --command", 1},
    {"stdbuf", "", "-i -o -e --input --output --error"},
    {"sudo doas", "", "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir"},
    {"strace ltrace", "", "-o -e -p -s -u -E -P"},
    {"xargs", "", "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"},
    {"watch", "", "-n --interval"},
    {"npx bunx uvx pnpx", "", "-p --package --from --with", "-c --call"},
    {"npm", "exec x", "-w --package --workspace", "-c --call"},
    {"pnpm yarn", "exec dlx", "-p --package"},
    {"uv poetry pipx pdm pipenv", "run", "-p --with --python --project --spec --extra --group --directory"},
    {"bundle", "exec"},
}};

bool is_assignment(std::string_view word) {
  return word.find('=') != std::string_view::npos && is_word(word.substr(0, word.find('=')), "_");
}

// As in `sudo -Eu NAME`, the last of a cluster may be the one.
bool is_among(std::string_view options, const std::string& word) {
  return is_listed(options, word) ||
         (word.size() == 3 && word[1] != '-' && !is_listed(options, word.substr(0, 2)) &&
          is_listed(options, std::string{'-', word[2]}));
}

WrapperInfo unwrap(const Wrapper& wrapper, std::string_view name, Span words) {
  std::size_t at = wrapper.subcommands.empty() ? 1 : 2;
  const bool is_bare = at == 1;
  for (std::size_t operands = wrapper.own_operands; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (name == "command" && is_listed("-v -V", word)) return {};
    if (!word.starts_with('-')) {
      if (is_listed("env sudo", name) && is_assignment(word)) continue;
      if (operands-- == 0) break;
    } else if (is_among(wrapper.line_options, word)) {
      return {{{Kind::line, at + 1, words.size()}}, is_bare};
    } else if (is_among(wrapper.value_options, word)) {
      ++at;
    } else if (name == "env" &&
               (word.starts_with("--s") || (word[1] != '-' && word.find('S') != std::string::npos))) {
      return {{{Kind::input}}};  // The line is joined to its option, and is not read here.
    }
  }
  if (at >= words.size()) return {};
  return {{{name == "watch" ? Kind::line : Kind::command, at, words.size(), name == "xargs"}}, is_bare};
}

WrapperInfo unwrap_shell(Span words) {
  bool has_line = false;
  bool reads_input = false;
  std::size_t at = 1;
  for (; at < words.size() && (words[at].starts_with('-') || words[at].starts_with('+')); ++at) {
    const std::string& word = words[at];
    if (word == "--version" || word == "--help") return {};
    if (word == "--" || word == "-") {
      ++at;
      break;
    }
    if (word.starts_with("--")) {
      at += is_listed("--rcfile --init-file", word) ? 1U : 0U;
      continue;
    }
    has_line = has_line || word.find('c') != std::string::npos;
    reads_input = reads_input || word.find('s') != std::string::npos;
    at += static_cast<std::size_t>(std::ranges::count(word, 'o') + std::ranges::count(word, 'O'));
  }
  if (has_line && at < words.size()) return {{{Kind::line, at, at + 1}}, true};
  if (at < words.size() && !reads_input && !words[at].starts_with("/dev/") &&
      !words[at].starts_with("/proc/") && !words[at].starts_with("<(")) {
    return {};
  }
  return {{{Kind::input}}, at >= words.size()};
}

WrapperInfo unwrap_find(Span words) {
  WrapperInfo wrapping;
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (!is_listed("-exec -execdir -ok -okdir", words[at])) continue;
    const std::size_t first = ++at;
    while (at < words.size() && words[at] != ";" && (words[at] != "+" || words[at - 1] != "{}")) ++at;
    if (at > first) wrapping.nested_commands.push_back({Kind::command, first, at, true});
  }
  return wrapping;
}

}  // namespace

WrapperInfo wrapping_of(Span words) {
  const std::string name = words.front().substr(words.front().rfind('/') + 1);
  if (is_shell(name) || name == "source" || name == ".") return unwrap_shell(words);
  if (name == "find") return unwrap_find(words);
  const std::size_t first = words.size() > 1 && words[1] == "--" ? 2 : 1;
  if (first >= words.size()) return {};
  if (name == "eval") return {{{Kind::line, first, words.size()}}, true};
  if (name == "trap" && !words[first].starts_with('-')) return {{{Kind::line, first, first + 1}}, true};
  // After these, a word of a later command no longer says what runs.
  if (name == "alias" || (name == "hash" && words[1] == "-p")) return {{{Kind::input}}};
  for (const Wrapper& wrapper : kWrappers) {
    if (is_listed(wrapper.names, name) &&
        (wrapper.subcommands.empty() || is_listed(wrapper.subcommands, words[1])))
      return unwrap(wrapper, name, words);
  }
  return {};
}

}  // namespace licol::policy::commands
