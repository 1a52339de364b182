#include "supervisor/host/digest.h"

#include <sha1.h>
#include <sha2.h>
#include <unistd.h>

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

Result<std::string> sha256_of_file(int file) {
  SHA2_CTX context;
  SHA256Init(&context);
  std::array<std::uint8_t, 65536> block;
  while (const ssize_t size = TRY(sys(read(file, block.data(), block.size()), "read a file to hash it")))
    SHA256Update(&context, block.data(), static_cast<std::size_t>(size));
  std::array<char, SHA256_DIGEST_STRING_LENGTH> text{};
  return SHA256End(&context, text.data());
}

}  // namespace licol
