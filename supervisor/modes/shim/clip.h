// Shortens a stream to its first and last lines.
#pragma once

#include <deque>
#include <string>

#include <fmt/format.h>

namespace licol::wrap {

class Clip {
 public:
  explicit Clip(std::size_t lines) : head_left_(lines - lines / 2), tail_lines_(lines / 2) {}

  // Returns what can be passed on at once.
  [[nodiscard]] std::string add(std::string_view bytes) {
    std::string passed;
    while (!bytes.empty()) {
      const std::string_view piece =
          bytes.substr(0, std::min(bytes.find('\n'), kLongestLine - length_ - 1) + 1);
      bytes.remove_prefix(piece.size());
      if (head_left_ == 0 && length_ == 0) start_tail_line();
      (head_left_ > 0 ? passed : tail_.back()) += piece;
      length_ += piece.size();
      if (!piece.ends_with('\n') && length_ < kLongestLine) continue;
      length_ = 0;
      if (head_left_ > 0) --head_left_;
    }
    return passed;
  }

  // The rest, at the end.
  [[nodiscard]] std::string finish() const {
    std::string rest =
        dropped_ == 0 ? ""
                      : fmt::format("[licol: {} lines left out, by limits.tool.output_lines]\n", dropped_);
    for (const std::string& line : tail_) rest += line;
    return rest;
  }

 private:
  static constexpr std::size_t kLongestLine = 4096;  // A longer one counts as several.

  void start_tail_line() {
    tail_.emplace_back();
    if (tail_.size() <= tail_lines_) return;
    tail_.pop_front();
    ++dropped_;
  }

  std::size_t head_left_;
  std::size_t tail_lines_;  // At least 1.
  std::size_t length_ = 0;  // Of the line so far.
  std::deque<std::string> tail_;
  std::size_t dropped_ = 0;
};

}  // namespace licol::wrap
