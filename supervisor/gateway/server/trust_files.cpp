#include "supervisor/gateway/server/trust_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <array>

#include "sandbox/os/files.h"
#include "supervisor/gateway/wire/owned.h"

namespace licol::gateway {
namespace {

constexpr std::size_t kLargestBundle = 8 << 20;

void append_number(std::string& bytes, std::uint64_t number, int size) {
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
}

void append_sized(std::string& bytes, std::string_view text, int size_of_length) {
  append_number(bytes, text.size(), size_of_length);
  bytes += text;
}

}  // namespace

Result<Certificates> read_certificates(const std::string& path) {
  const std::string text = TRY(read_file(AT_FDCWD, path, kLargestBundle));
  const Owned<BIO, BIO_free> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  Certificates certificates;
  unsigned char* bytes = nullptr;
  long size = 0;
  while (PEM_bytes_read_bio(&bytes, &size, nullptr, PEM_STRING_X509, input.get(), nullptr, nullptr) == 1) {
    certificates.emplace_back(bytes, bytes + size);
    OPENSSL_free(bytes);
  }
  const auto* whole = reinterpret_cast<const unsigned char*>(text.data());
  if (const Owned<X509, X509_free> one{d2i_X509(nullptr, &whole, static_cast<long>(text.size()))})
    certificates.emplace_back(text.data(), reinterpret_cast<const char*>(whole));
  ERR_clear_error();
  if (certificates.empty()) return fail("{} holds no certificate in PEM or DER", path);
  return certificates;
}

std::string as_pem(const Certificates& certificates) {
  const Owned<BIO, BIO_free> output(BIO_new(BIO_s_mem()));
  for (const std::string& encoded : certificates) {
    PEM_write_bio(output.get(), PEM_STRING_X509, "", reinterpret_cast<const unsigned char*>(encoded.data()),
                  static_cast<long>(encoded.size()));
  }
  char* text = nullptr;
  const long size = BIO_get_mem_data(output.get(), &text);
  return {text, text + size};
}

// JKS, which every Java reads. OpenSSL 3.0 cannot mark a certificate in PKCS #12 as one that Java trusts.
std::string as_java_store(const Certificates& certificates) {
  constexpr std::uint64_t kMagicAndVersion = 0xfeedfeed00000002;
  constexpr std::uint64_t kTrustedEntry = 2;
  std::string store;
  append_number(store, kMagicAndVersion, 8);
  append_number(store, certificates.size(), 4);
  for (std::size_t index = 0; index < certificates.size(); ++index) {
    append_number(store, kTrustedEntry, 4);
    append_sized(store, "root" + std::to_string(index), 2);
    append_number(store, 0, 8);  // When it was added.
    append_sized(store, "X.509", 2);
    append_sized(store, certificates[index], 4);
  }
  // The checksum takes in the customary password, as UTF-16, and the format's fixed phrase.
  std::string summed;
  for (const unsigned char character : std::string_view("changeit")) append_number(summed, character, 2);
  summed.append("Mighty Aphrodite").append(store);
  std::array<unsigned char, SHA_DIGEST_LENGTH> sum{};
  SHA1(reinterpret_cast<const unsigned char*>(summed.data()), summed.size(), sum.data());
  return store.append(sum.begin(), sum.end());
}

}  // namespace licol::gateway
