#include "policy/patterns/ignore_file.h"

#include <algorithm>

#include "policy/syntax/paths.h"

namespace licol::policy {

IgnoreFile::IgnoreFile(std::string_view text, std::string folder) : folder_(std::move(folder)) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (!text.empty()) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.pop_back();
    // To git these starts mean nothing special.
    const std::size_t start = line.starts_with('!') ? 1 : 0;
    if (line.find_first_of("~$.", start) == start) line.insert(start, 1, '\\');
    auto readings = compile_pattern(line, {folder_, {}, folder_}, {});
    if (readings) patterns_.push_back(std::move(readings->front()));
  }
}

std::optional<bool> IgnoreFile::ignores(std::string_view path, bool is_folder) const {
  const Candidate candidate{path, path.substr(path.rfind('/') + 1), path_below(folder_, path), is_folder};
  const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(),
                                 [&](const NamePattern& pattern) { return pattern.matches(candidate); });
  return last == patterns_.rend() ? std::nullopt : std::optional(!last->negated);
}

}  // namespace licol::policy
