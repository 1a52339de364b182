#include "agent/session/imports.h"

#include "sandbox/os/text.h"

namespace licol::session {

std::vector<std::string> imports_in(std::string_view text) {
  std::vector<std::string> imports;
  bool is_fenced = false;
  for (const std::string_view line : split(text, "\n")) {
    const bool is_fence = trim(line).starts_with("```") || trim(line).starts_with("~~~");
    is_fenced = is_fenced != is_fence;
    if (is_fenced || is_fence) continue;
    bool is_code = false;
    for (std::string_view word : split(line, " \t")) {
      const bool is_import = !is_code && word.starts_with('@');
      is_code = is_code != (std::ranges::count(word, '`') % 2 == 1);
      word = word.substr(0, word.find_last_not_of(".,;:!?)") + 1);
      if (is_import && word.size() > 1) imports.emplace_back(word.substr(1));
    }
  }
  return imports;
}

}  // namespace licol::session
