#include "supervisor/attest/signer/envelope.h"

#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>

#include <fmt/format.h>

#include "sandbox/os/text.h"
#include "supervisor/encoding/json.h"

namespace licol::attest {
namespace {

using protocol::Json;
using Context = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;

constexpr std::string_view kPayloadType = "application/vnd.in-toto+json";
constexpr std::size_t kSignatureBytes = 64;
constexpr std::size_t kMostSignatures = 16;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* room_in(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string to_base64(std::string_view bytes) {
  std::string text(4 * ((bytes.size() + 2) / 3) + 1, '\0');
  text.resize(static_cast<std::size_t>(
      EVP_EncodeBlock(room_in(text), bytes_of(bytes), static_cast<int>(bytes.size()))));
  return text;
}

// DSSE has a reader take both alphabets. Empty if it is neither.
std::string from_base64(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.erase(text.find_last_not_of('=') + 1);
  const std::size_t size = text.size() * 3 / 4;
  text.resize((text.size() + 3) / 4 * 4, '=');
  std::string bytes(text.size(), '\0');
  if (EVP_DecodeBlock(room_in(bytes), bytes_of(text), static_cast<int>(text.size())) < 0) return "";
  bytes.resize(size);
  return bytes;
}

// What is signed: DSSE's pre-authentication encoding.
std::string signed_text_of(const std::string& statement) {
  return fmt::format("DSSEv1 {} {} {} {}", kPayloadType.size(), kPayloadType, statement.size(), statement);
}

// The SHA-256 of the public key in DER.
std::string id_of(const Key& key) {
  std::string encoded(static_cast<std::size_t>(std::max(i2d_PUBKEY(key.get(), nullptr), 0)), '\0');
  unsigned char* end = room_in(encoded);
  i2d_PUBKEY(key.get(), &end);
  std::array<unsigned char, 32> digest{};
  EVP_Digest(encoded.data(), encoded.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Result<Key> read_key(const std::string& pem, decltype(PEM_read_bio_PUBKEY) read, const char* remedy) {
  const std::unique_ptr<BIO, int (*)(BIO*)> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                   BIO_free);
  const auto no_passphrase = [](char* /*room*/, int /*size*/, int /*writes*/, void* /*unused*/) {
    return -1;
  };
  Key key(read(source.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key || EVP_PKEY_is_a(key.get(), "ED25519") != 1) return fail("{}", remedy);
  return key;
}

}  // namespace

Result<Key> read_private_key(const std::string& pem) {
  if (contains(pem, "ENCRYPTED PRIVATE KEY"))
    return fail("has a passphrase; `openssl pkey -in KEY -out PLAIN` removes it");
  return read_key(pem, PEM_read_bio_PrivateKey,
                  "is no private Ed25519 key in PEM; `openssl genpkey -algorithm ed25519` makes one");
}

Result<Key> read_public_key(const std::string& pem) {
  return read_key(pem, PEM_read_bio_PUBKEY,
                  "is no public Ed25519 key in PEM; `openssl pkey -in PRIVATE -pubout` prints it");
}

Result<std::string> sign_statement(const Key& key, const std::string& statement) {
  const std::string text = signed_text_of(statement);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(kSignatureBytes, '\0');
  std::size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), room_in(signature), &size, bytes_of(text), text.size()) != 1)
    return fail("OpenSSL cannot sign");
  const Json entry{{"keyid", id_of(key)}, {"sig", to_base64(signature)}};
  return protocol::to_text({{"payloadType", kPayloadType},
                            {"payload", to_base64(statement)},
                            {"signatures", Json::array({entry})}}) +
         '\n';
}

Result<std::string> open_envelope(const Key& key, const std::string& envelope) {
  const Json parsed = protocol::parse_hostile(envelope).value_or(Json());
  const Json& signatures = protocol::member(parsed, "signatures");
  if (protocol::text_at(parsed, "payloadType") != kPayloadType || !signatures.is_array() ||
      signatures.size() > kMostSignatures)
    return fail("it is no DSSE envelope with an in-toto statement");
  std::string statement = from_base64(protocol::text_at(parsed, "payload"));
  const std::string text = signed_text_of(statement);
  for (const Json& entry : signatures) {
    const std::string signature = from_base64(protocol::text_at(entry, "sig"));
    const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    if (EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
        EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(text), text.size()) ==
            1)
      return statement;
  }
  return fail("it was changed, or signed with another key");
}

}  // namespace licol::attest
