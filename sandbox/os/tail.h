// The last lines of a stream, for the journal.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace licol {

class Tail {
 public:
  static constexpr std::size_t kBytes = 16 << 10;

  void add(std::string_view bytes) {
    text_ += bytes;
    if (text_.size() > 4 * kBytes) text_.erase(0, text_.size() - kBytes - 1);
  }

  // No line is cut, as half a secret would not be redacted.
  [[nodiscard]] std::string take() {
    std::string text = std::exchange(text_, {});
    if (text.size() <= kBytes) return text;
    const std::size_t line_end = text.find('\n', text.size() - kBytes - 1);
    return "[earlier lines left out]" + (line_end == std::string::npos ? "\n" : text.substr(line_end));
  }

 private:
  std::string text_;
};

}  // namespace licol
