// Markup comes only from format strings, which are fixed at compile time. All else is escaped.
#pragma once

#include <fmt/format.h>

#include "supervisor/encoding/printable.h"

namespace licol::report {

class Html {
 public:
  Html() = default;

  // An argument that is no `Html` goes in as text, fit for an element or a quoted attribute.
  template <typename... Args>
  static Html of(fmt::format_string<std::conditional_t<true, std::string, Args>...> markup,
                 const Args&... args) {
    return Html(fmt::format(markup, inserted(args)...));
  }

  // Keeps newlines and tabs, for a <pre>.
  static Html lines(std::string_view text) { return Html(escaped(printable_lines(text))); }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  [[nodiscard]] bool empty() const { return markup_.empty(); }
  [[nodiscard]] const std::string& str() const { return markup_; }

 private:
  explicit Html(std::string markup) : markup_(std::move(markup)) {}

  static std::string inserted(const Html& html) { return html.markup_; }
  static std::string inserted(const auto& value) { return escaped(printable(fmt::to_string(value))); }

  // `#` and `:` as well, so that a page that is printed into a CI log gives the runner no order.
  static std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : text) {
      const bool is_repeat = (letter == ':' || letter == '#') && safe.ends_with(letter);
      if (is_repeat || std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
        safe += fmt::format("&#{};", int{letter});
      } else {
        safe += letter;
      }
    }
    return safe;
  }

  std::string markup_;
};

}  // namespace licol::report
