#include "supervisor/git/unfinished.h"

#include <set>

#include "sandbox/os/text.h"
#include "supervisor/git/config.h"
#include "supervisor/git/lines.h"

namespace licol::git {
namespace {

constexpr std::string_view kToDoList = "/rebase-merge/git-rebase-todo";
constexpr std::string_view kStrategy = "/rebase-merge/strategy";
constexpr std::string_view kOptions = "/sequencer/opts";

// For any other, git runs the program git-merge-NAME, and a name with a slash leads into the work tree.
bool is_own_strategy(std::string_view name) {
  return contains(split("ort recursive resolve octopus ours subtree", " "), name);
}

bool is_exec_line(std::string_view line) {
  const std::vector<std::string_view> words = split(line, " \t\r\n");
  return !words.empty() && (words.front() == "exec" || words.front() == "x");
}

std::string without_new_strategy(std::string_view text, std::string_view trusted) {
  const Config known = parse_config(trusted).value_or(Config{});
  const std::optional<Config> options = parse_config(text);
  Config kept = options.value_or(Config{});
  std::erase_if(kept, [&](const ConfigEntry& entry) {
    return entry.key == "options.strategy" && !is_own_strategy(entry.value.value_or("")) &&
           !contains(known, entry);
  });
  return kept == options ? std::string(text) : write_config(kept);
}

}  // namespace

bool may_name_commands(std::string_view path) {
  return path.ends_with(kToDoList) || path.ends_with(kStrategy) || path.ends_with(kOptions);
}

std::string without_new_commands(std::string_view path, std::string_view text, std::string_view trusted) {
  if (text == trusted) return std::string(text);
  if (path.ends_with(kOptions)) return without_new_strategy(text, trusted);
  if (path.ends_with(kStrategy)) return is_own_strategy(trim(text)) ? std::string(text) : "ort\n";
  std::set<std::string_view> known;
  for (const std::string_view line : lines_of(trusted)) known.insert(trim(line));
  std::string kept;
  for (const std::string_view line : lines_of(text)) {
    if (!is_exec_line(line) || known.contains(trim(line))) kept += line;
  }
  return kept;
}

}  // namespace licol::git
