// A place in shell text. A backslash before a newline can split any token, so only the `raw` calls see it.
#pragma once

#include <cstddef>
#include <string_view>

namespace licol::policy::shell {

constexpr char kEnd = '\0';

[[nodiscard]] inline bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

[[nodiscard]] inline bool has_any_of(std::string_view text, std::string_view set) {
  return text.find_first_of(set) != std::string_view::npos;
}

[[nodiscard]] inline bool ends_word(char c) {
  return c == kEnd || is_one_of(c, " \t\n;&|()<>");
}

class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

  char peek() {
    for (; at_ < text_.size(); at_ += 2) {
      const char c = text_[at_];
      if (c != '\\' || !rest_raw().starts_with("\\\n")) return c;
    }
    return kEnd;
  }

  char take() { return peek() == kEnd ? kEnd : text_[at_++]; }

  bool take(std::string_view expected) {
    if (peek() != expected.front()) return false;
    Cursor ahead = *this;
    for (const char c : expected) {
      if (ahead.take() != c) return false;
    }
    *this = ahead;
    return true;
  }

  bool sees(std::string_view expected) { return peek() == expected.front() && Cursor(*this).take(expected); }

  char take_raw() { return at_ < text_.size() ? text_[at_++] : kEnd; }

  // Stops before `last`, or at the end.
  std::string_view take_raw_until(char last) {
    const std::string_view taken = rest_raw().substr(0, rest_raw().find(last));
    at_ += taken.size();
    return taken;
  }

  [[nodiscard]] std::string_view rest_raw() const { return text_.substr(at_); }
  [[nodiscard]] std::string_view since(std::size_t begin) const { return text_.substr(begin, at_ - begin); }
  [[nodiscard]] std::size_t offset() const { return at_; }

 private:
  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace licol::policy::shell
