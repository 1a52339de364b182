#include <array>

#include <fmt/format.h>

#include "packaging/generate/generators.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::generate {
namespace {

// Only the ids: the rest of each line is a jail's text.
constexpr std::string_view kListRuns = "licol runs 2>/dev/null | grep -oE \"^[0-9][0-9a-f-]+\"";

using ByKind = std::array<std::string, 6>;  // In the order of Offer::Kind.

std::string pick(const Offer& offer, const ByKind& texts) {
  return texts.at(static_cast<std::size_t>(offer.kind));
}

std::string escaped(std::string_view text, std::string_view special) {
  return policy::with_mark_before(text, special, '\\');
}

// For bash and zsh.
std::string in_double_quotes(std::string_view text) {
  return '"' + escaped(text, "\"\\`$") + '"';
}

std::string names_of(const std::vector<Outline>& commands) {
  std::string names;
  for (const Outline& command : commands) names += (names.empty() ? "" : " ") + command.name;
  return names;
}

std::string for_bash(const Commands& commands, const std::string& driver) {
  std::string flags;
  std::string offers;
  const auto branch = [](const std::string& pattern, const std::string& offer) {
    return fmt::format("        '{}') offer='{}' ;;\n", pattern, offer);
  };
  for (const auto& [words, command] : commands) {
    std::vector<std::string> all;
    if (!command.commands.empty()) offers += branch(words + ':', names_of(command.commands));
    for (const Outline::Option& option : command.options) {
      all.insert(all.end(), option.flags.begin(), option.flags.end());
      if (option.word.empty()) continue;
      const Offer offer = offer_for(option);
      for (const std::string& flag : option.flags.empty() ? std::vector<std::string>{""} : option.flags)
        offers += branch(words + ':' + flag,
                         pick(offer, {"", ":files", ":folders", ":users", ":runs", offer.choices}));
    }
    flags += branch(words, fmt::to_string(fmt::join(all, " ")));
  }
  const auto function = [](const char* name, const char* subject, const std::string& branches) {
    return fmt::format("\n{}() {{\n    case {} in\n{}        *) return 1 ;;\n    esac\n}}\n", name, subject,
                       branches);
  };
  return driver + function("_licol_flags", "$1", flags) + function("_licol_offer", "$1:$2", offers);
}

std::string zsh_function_of(const std::string& words) {
  return fmt::format("_{}", fmt::join(split(words, " "), "_"));
}

std::string zsh_body_of(const std::string& words, const Outline& command) {
  std::vector<std::string> specs;
  for (const Outline::Option& option : command.options) {
    const Offer offer = offer_for(option);
    const std::string action =
        pick(offer, {" ", "_files", "_files -/", "_users", "_licol_run_ids", '(' + offer.choices + ')'});
    const std::string value =
        option.word.empty() ? "" : fmt::format(":{}:{}", escaped(option.word, ":"), action);
    if (option.flags.empty()) specs.push_back(value);
    for (const std::string& flag : option.flags) {
      const bool may_join = !value.empty() && flag.starts_with("--");
      specs.push_back(
          fmt::format("*{}{}[{}]{}", flag, may_join ? "=" : "", escaped(option.help, "[]"), value));
    }
  }
  const bool has_children = !command.commands.empty();
  specs.emplace_back(has_children ? "*:: :->command" : words == "licol run" ? "*:: :_normal" : "*: :_files");
  std::string body;
  if (!has_children && words != "licol run") body = "  ((${words[(i)--]} < CURRENT)) && { _files; return }\n";
  body += "  local state state_descr line context\n  local -A opt_args\n  _arguments -S";
  body += has_children ? " -A '-*'" : "";
  for (const std::string& spec : specs) body += " \\\n    " + in_double_quotes(spec);
  if (!has_children) return body;
  body += "\n  local -a names=(";
  for (const Outline& child : command.commands)
    body += "\n    " + in_double_quotes(child.name + ':' + purpose_of(child));
  return body + fmt::format(R"()
  [[ $state == command ]] || return
  if ((CURRENT == 1)); then
    _describe command names
  elif (($+functions[{0}_$words[1]])); then
    {0}_$words[1]
  fi)",
                            zsh_function_of(words));
}

std::string for_zsh(const Commands& commands) {
  std::string script =
      fmt::format("#compdef licol\n\n_licol_run_ids() {{\n  compadd -- $({})\n}}\n", kListRuns);
  for (const auto& [words, command] : commands)
    script += fmt::format("\n{}() {{\n{}\n}}\n", zsh_function_of(words), zsh_body_of(words, command));
  return script + "\n_licol \"$@\"\n";
}

std::string for_fish(const Commands& commands) {
  std::string script = R"(# Whether the line starts with these words, and has come to no `--`.
function __licol_in
    set -l typed licol (commandline -opc)[2..]
    not contains -- -- $typed; and test "$typed[1..$(count $argv)]" = "$argv"
end

function __licol_right_after
    __licol_in $argv; and test (count (commandline -opc)) = (count $argv)
end

complete -c licol -f -n 'not contains -- -- (commandline -opc)'
)";
  const auto quoted = [](std::string_view text) { return '\'' + escaped(text, "'\\") + '\''; };
  for (const auto& [words, command] : commands) {
    const std::string start =
        fmt::format("complete -c licol -n '{} {}'",
                    command.commands.empty() ? "__licol_in" : "__licol_right_after", words);
    for (const Outline& child : command.commands)
      script += fmt::format("{} -a {} -d {}\n", start, child.name, quoted(purpose_of(child)));
    for (const Outline::Option& option : command.options) {
      script += start;
      for (const std::string& flag : option.flags)
        script += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
      if (!option.flags.empty() && !option.word.empty()) script += " -r";
      const Offer offer = offer_for(option);
      script +=
          pick(offer, {" -f", " -F", " -fa '(__fish_complete_directories)'", " -fa '(__fish_complete_users)'",
                       fmt::format(" -fa '({})'", kListRuns), " -fa " + quoted(offer.choices)});
      script += " -d " + quoted(option.help) + '\n';
    }
  }
  return script;
}

}  // namespace

Files completions(const Commands& commands, const std::string& bash_driver) {
  // Debian's zsh looks in the first below /usr, and in the second below /usr/local.
  return {{"zsh/vendor-completions/_licol", for_zsh(commands)},
          {"zsh/site-functions/_licol", for_zsh(commands)},
          {"bash-completion/completions/licol", for_bash(commands, bash_driver)},
          {"fish/vendor_completions.d/licol.fish", for_fish(commands)}};
}

}  // namespace licol::generate
