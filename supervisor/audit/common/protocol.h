// What a run says to licol-audit, once the service has passed its connection on. Each Record is answered by a
// Receipt.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "sandbox/os/channel.h"

namespace licol::audit {

constexpr std::size_t kLongestRecord = 1 << 20;

// Letters, digits, `-` and `_`.
class Word {
 public:
  Word() = default;
  explicit Word(std::string_view text) { text.copy(bytes_.data(), bytes_.size()); }

  [[nodiscard]] std::string_view view() const {
    return {bytes_.data(), strnlen(bytes_.data(), bytes_.size())};
  }
  [[nodiscard]] bool is_valid() const {
    return !view().empty() && std::ranges::all_of(view(), [](unsigned char byte) {
      return std::isalnum(byte) != 0 || byte == '-' || byte == '_';
    });
  }

 private:
  std::array<char, 64> bytes_{};
};

// It carries a file in memory with the journal's line, which is printable ASCII, or with the start of a
// longer one than kLongestRecord.
struct Record {
  Word run;
  Word type;
  std::uint64_t sequence = 0;
};

struct Receipt {
  MessageText failure;  // Empty if the record is in the spool of every destination.
};

}  // namespace licol::audit
