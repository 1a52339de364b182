#include "supervisor/host/digest.h"

#include <sha1.h>
#include <sha2.h>

#include <array>

namespace licol {

std::string sha1_of(std::string_view bytes) {
  std::array<char, SHA1_DIGEST_STRING_LENGTH> text{};
  return SHA1Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), text.data());
}

std::string sha256_of(std::string_view bytes) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> text{};
  return SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), text.data());
}

}  // namespace licol
