// Splitting text, and paths taken as text. Paths here are absolute and normal: no "..", no trailing slash.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace licol {

// Leaves out empty pieces.
[[nodiscard]] inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

[[nodiscard]] inline std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

inline void replace_all(std::string& text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; !old.empty() && (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
}

// "1 file", "2 files".
[[nodiscard]] inline std::string count_of(std::size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

template <typename Number>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

// An element of a range, or a piece of a text.
template <typename Range, typename Value>
[[nodiscard]] bool contains(const Range& range, const Value& value) {
  if constexpr (std::is_convertible_v<const Range&, std::string_view>) {
    return std::string_view(range).find(value) != std::string_view::npos;
  } else {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
  }
}

// Empty if the map lacks the key.
template <typename Map>
[[nodiscard]] typename Map::mapped_type value_of(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type{} : found->second;
}

// True for the folder itself, too.
[[nodiscard]] inline bool is_within(std::string_view path, std::string_view folder) {
  return folder == "/" ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

// `path` must be within `folder`. Empty for the folder itself.
[[nodiscard]] inline std::string relative_to(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return std::string(path.starts_with('/') ? path.substr(1) : path);
}

[[nodiscard]] inline std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

[[nodiscard]] inline std::string name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

[[nodiscard]] inline std::string join(std::string_view folder, std::string_view relative) {
  std::string path(folder);
  if (!relative.empty() && !path.ends_with('/')) path += '/';
  return path += relative;
}

}  // namespace licol
