#include "supervisor/git/refs.h"

#include <utility>

#include <fmt/core.h>

#include "sandbox/os/text.h"
#include "supervisor/git/index.h"
#include "supervisor/git/lines.h"

namespace licol::git {

bool is_object_id(std::string_view text) {
  return (text.size() == 2 * kSha1Bytes || text.size() == 2 * kSha256Bytes) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_null_id(std::string_view id) {
  return id.find_first_not_of('0') == std::string_view::npos;
}

std::string short_id(std::string_view id) {
  constexpr std::size_t kShortIdDigits = 7;
  return std::string(id.substr(0, kShortIdDigits));
}

bool is_ref_name(std::string_view name) {
  if (name == "HEAD") return true;
  const auto has = [&](std::string_view part) { return contains(name, part); };
  return name.starts_with("refs/") && !name.ends_with('/') && !name.ends_with(".lock") && !has("/.") &&
         !has("//") && std::ranges::none_of(name, [](unsigned char byte) { return byte <= ' '; });
}

std::optional<std::string> target_of_ref(std::string_view value) {
  if (!value.starts_with("ref:")) return std::nullopt;
  const std::string_view name = trim(value.substr(4));
  return is_ref_name(name) ? std::optional<std::string>(name) : std::nullopt;
}

Refs parse_packed_refs(std::string_view text) {
  Refs refs;
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view id = line.substr(0, line.find(' '));
    const std::string_view name = trim(line.substr(id.size()));
    if (is_object_id(id) && name != "HEAD" && is_ref_name(name)) refs.emplace_hint(refs.end(), name, id);
  }
  return refs;
}

std::string without_packed_refs(std::string_view text, const std::set<std::string>& names) {
  std::map<std::string, std::string> kept;  // The header has no name.
  std::string* last = nullptr;
  for (const std::string_view line : lines_of(text)) {
    if (!line.ends_with('\n')) break;
    // A line that starts with ^ has the commit of the tag above it.
    std::string* const above = std::exchange(last, nullptr);
    if (above != nullptr && line.starts_with('^') && is_object_id(trim(line.substr(1)))) *above += line;
    if (line.data() == text.data() && line.starts_with("# pack-refs with:")) kept[""] = line;
    for (const auto& [name, id] : parse_packed_refs(line)) {
      if (!names.contains(name) && !kept.contains(name))
        last = &(kept[name] = fmt::format("{} {}\n", id, name));
    }
  }
  std::string rest;
  for (const auto& [name, lines] : kept) rest += lines;
  return rest;
}

LogEntry parse_log_entry(std::string_view line) {
  const std::vector<std::string_view> words = split(line.substr(0, line.find('\t')), " \n");
  if (words.size() < 4 || !is_object_id(words[0]) || !is_object_id(words[1])) return {.rest = line};
  return {words[0], words[1], line.substr(static_cast<std::size_t>(words[1].end() - line.begin())),
          parse_number<std::int64_t>(words[words.size() - 2]).value_or(0)};
}

std::string identity_of_log_line(std::string_view line) {
  const LogEntry entry = parse_log_entry(line);
  return std::string(entry.new_id).append(entry.rest);
}

std::vector<std::string> log_lines_only_in(const std::string& text, const std::string& other) {
  std::set<std::string> known;
  for (const std::string_view line : lines_of(other)) known.insert(identity_of_log_line(line));
  std::vector<std::string> lines;
  for (const std::string_view line : lines_of(text)) {
    if (!known.contains(identity_of_log_line(line))) lines.emplace_back(line);
  }
  return lines;
}

}  // namespace licol::git
