// Text from policy files, made fit for messages and for TOML output.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace licol::policy {

// The length of the UTF-8 character that starts `text`, or 0 if there is no valid one.
[[nodiscard]] std::size_t character_length(std::string_view text);

// A TOML string with no control or invisible character. Different texts never give the same string.
[[nodiscard]] std::string quote(std::string_view text);

// As `quote`, but cut short for a message.
[[nodiscard]] std::string excerpt(std::string_view text);

// True if `text` is not empty and has only ASCII letters, digits and the characters of `others`.
[[nodiscard]] bool is_word(std::string_view text, std::string_view others);

// True if `text` has nothing but spaces, tabs and line ends.
[[nodiscard]] bool is_blank(std::string_view text);

// `list` is words with one space between each two.
[[nodiscard]] bool is_listed(std::string_view list, std::string_view word);

// As a shell, and a command rule, would read them back.
[[nodiscard]] std::string as_typed(std::span<const std::string> words);

[[nodiscard]] std::string lower_case(std::string_view text);

inline bool take_start(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

inline bool take_end(std::string_view& text, std::string_view end) {
  if (!text.ends_with(end)) return false;
  text.remove_suffix(end.size());
  return true;
}

// Puts `mark` before each of `characters` in the text.
[[nodiscard]] std::string with_mark_before(std::string_view text, std::string_view characters, char mark);

// The candidate that `typed` is most likely a slip for, or nothing if none is close.
[[nodiscard]] std::string_view nearest(std::string_view typed,
                                       const std::vector<std::string_view>& candidates);

}  // namespace licol::policy
