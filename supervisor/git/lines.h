// Which lines two texts share.
#pragma once

#include <string_view>
#include <vector>

namespace licol::git {

struct Line {
  char mark;              // ' ', '-' or '+'
  std::string_view text;  // With its newline, if it has one.
};

// Each with its newline, if it has one.
[[nodiscard]] std::vector<std::string_view> lines_of(std::string_view text);

// The result points into the texts.
[[nodiscard]] std::vector<Line> compare_lines(std::string_view old_text, std::string_view new_text);

}  // namespace licol::git
