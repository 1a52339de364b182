// CI runners take orders from a job's log: GitHub's `::name::` and `##[name]`, Azure's `##vso[`, TeamCity's
// `##teamcity[`, and GitLab's sections, which hide lines. A space in the marker makes each plain text, also
// inside a JSON string.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace licol {

// For one stream, which may come in any pieces.
class RunnerEscape {
 public:
  [[nodiscard]] std::string pass(std::string_view bytes) {
    std::string passed;
    for (const char byte : bytes) {
      if (needs_space_before(byte)) passed += ' ';
      passed += byte;
    }
    return passed;
  }

 private:
  static constexpr std::array<std::string_view, 5> kMarkers{"##[", "##vso[", "##teamcity[",
                                                            "section_start:", "section_end:"};
  static constexpr std::size_t kRemembered = 16;

  bool needs_space_before(char byte) {
    const auto code = static_cast<unsigned char>(byte);
    // A byte-order mark would have GitHub's runner read the rest as UTF-16 or UTF-32.
    if (std::exchange(is_first_, false) && (code == 0 || code >= 0xfe)) return true;
    if (byte == '\n' || byte == '\r') line_.clear();
    // A runner may trim or pass over all but plain ASCII.
    if (code < ' ' || code > '~' || (byte == ' ' && line_.empty())) return false;
    if (line_.size() == 2 * kRemembered) line_.erase(0, kRemembered);
    line_ += byte;
    if (byte != ':' && byte != '[') return false;
    return line_ == "::" ||
           std::ranges::any_of(kMarkers, [&](auto marker) { return line_.ends_with(marker); });
  }

  bool is_first_ = true;
  std::string line_;  // Its last plain characters.
};

}  // namespace licol
