// The data types of RFC 4251, as OpenSSH's agent protocol uses them. The bytes are hostile.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace licol::ssh {

// Past the end, everything is empty, and the message is not whole.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::size_t count) {
    is_short_ = is_short_ || count > rest_.size();
    if (is_short_) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::uint32_t number(std::size_t size = 4) {
    std::uint32_t value = 0;
    for (const char byte : bytes(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }
  std::string_view string() { return bytes(number()); }
  // Whether it has read exactly what there is.
  [[nodiscard]] bool is_whole() const { return !is_short_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool is_short_ = false;
};

inline std::string as_wire_string(std::string_view bytes) {
  std::string text;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) text += static_cast<char>(bytes.size() >> shift & 0xFF);
  return text += bytes;
}

}  // namespace licol::ssh
