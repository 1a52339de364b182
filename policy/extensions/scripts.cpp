// Which files a hook's or a server's command runs, as far as its words tell.
#include <unistd.h>

#include <filesystem>

#include "policy/extensions/extensions.h"
#include "policy/shell/parser.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

bool has_scripts_ending(const std::string& word) {
  const std::size_t dot = word.rfind('.');
  return dot != std::string::npos && is_listed("sh bash py js mjs cjs ts rb pl php", word.substr(dot + 1));
}

bool is_program_file(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path, unknown) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string with_places(std::string word, const Context& context) {
  const auto replace = [&](std::initializer_list<std::string_view> names, const std::string& place) {
    for (const std::string_view name : names) {
      if ((word + '/').starts_with(std::string(name) + '/')) word.replace(0, name.size(), place);
    }
  };
  replace({"$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}", "${CLAUDE_PROJECT_DIR:-.}", "$PWD", "${PWD}",
           "$(pwd)", "$(git rev-parse --show-toplevel)"},
          context.workspace);
  replace({"$HOME", "${HOME}", "~"}, context.home);
  return word;
}

Scripts scripts_in(const std::string& line, const Context& context) {
  Scripts scripts;
  std::string folder = context.workspace;
  for (const shell::Command& command : shell::parse(line).value_or(std::vector<shell::Command>{})) {
    if (command.words.front().text == "cd" && command.words.size() == 2) {
      folder = absolute_path(folder, with_places(command.words.back().text, context));
      continue;
    }
    bool follows_interpreter = false;
    for (const shell::Word& typed : command.words) {
      const std::string word = with_places(typed.text, context);
      follows_interpreter = follows_interpreter && word != "-c" && word != "-m";
      if (word.empty() || word.starts_with('-')) continue;
      const std::string path = absolute_path(folder, word);
      const bool is_first = &typed == command.words.data();
      const bool is_script = follows_interpreter || has_scripts_ending(word) ||
                             (contains(word, '/') && (is_first || is_program_file(path)));
      follows_interpreter =
          is_listed("sh bash dash zsh python python3 node ruby perl", word.substr(word.rfind('/') + 1)) ||
          (is_first && is_listed(". source", word));
      if (!is_script || word.find_first_of("*?;\n") != std::string::npos) continue;
      if (word.find_first_of("$`") == std::string::npos && !contains(folder, '$')) {
        scripts.paths.push_back(path);
      } else {
        scripts.unknown = word;
      }
    }
  }
  return scripts;
}

}  // namespace licol::policy
