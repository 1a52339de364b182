#include "supervisor/ssh/filter/signatures.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include <algorithm>
#include <array>

#include "supervisor/gateway/wire/owned.h"
#include "supervisor/ssh/filter/wire.h"

namespace licol::ssh {
namespace {

using gateway::Owned;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Number = Owned<BIGNUM, BN_free>;

struct Scheme {
  std::string_view signature;
  std::string_view key;
  const char* digest;
  const char* curve;
};

// Not "ssh-rsa", whose SHA-1 lets one signature serve two sessions.
constexpr std::array<Scheme, 6> kSchemes{{{"ssh-ed25519", "ssh-ed25519", nullptr, nullptr},
                                          {"rsa-sha2-256", "ssh-rsa", "SHA256", nullptr},
                                          {"rsa-sha2-512", "ssh-rsa", "SHA512", nullptr},
                                          {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", "SHA256", "P-256"},
                                          {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", "SHA384", "P-384"},
                                          {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", "SHA512", "P-521"}}};

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Number number_of(std::string_view bytes) {
  return Number(BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr));
}

Key read_key(WireReader& fields, const Scheme& scheme) {
  const std::string_view first = fields.string();
  if (scheme.digest == nullptr)
    return Key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, bytes_of(first), first.size()));
  const std::string_view second = fields.string();
  const Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder(OSSL_PARAM_BLD_new());
  const Number exponent = number_of(first);
  const Number modulus = number_of(second);
  if (scheme.curve == nullptr) {
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
  } else {
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, scheme.curve, 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, second.data(), second.size());
  }
  const Owned<OSSL_PARAM, OSSL_PARAM_free> parameters(OSSL_PARAM_BLD_to_param(builder.get()));
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
      EVP_PKEY_CTX_new_from_name(nullptr, scheme.curve == nullptr ? "RSA" : "EC", nullptr));
  EVP_PKEY* key = nullptr;
  if (parameters && EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return Key(key);
}

std::string as_der(std::string_view ecdsa) {
  WireReader fields(ecdsa);
  Number r = number_of(fields.string());
  Number s = number_of(fields.string());
  const Owned<ECDSA_SIG, ECDSA_SIG_free> signature(ECDSA_SIG_new());
  if (!fields.is_whole() || ECDSA_SIG_set0(signature.get(), r.release(), s.release()) != 1) return "";
  std::string der(static_cast<std::size_t>(std::max(i2d_ECDSA_SIG(signature.get(), nullptr), 0)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_ECDSA_SIG(signature.get(), &end);
  return der;
}

}  // namespace

bool is_signed_by(std::string_view host_key, std::string_view signature, std::string_view data) {
  WireReader of_key(host_key);
  WireReader of_signature(signature);
  const auto* scheme = std::ranges::find(kSchemes, of_signature.string(), &Scheme::signature);
  if (scheme == kSchemes.end() || of_key.string() != scheme->key) return false;
  const Key key = read_key(of_key, *scheme);
  const std::string_view written = of_signature.string();
  const std::string value = scheme->curve != nullptr ? as_der(written) : std::string(written);
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  return key && of_key.is_whole() && of_signature.is_whole() &&
         EVP_DigestVerifyInit_ex(context.get(), nullptr, scheme->digest, nullptr, nullptr, key.get(),
                                 nullptr) == 1 &&
         EVP_DigestVerify(context.get(), bytes_of(value), value.size(), bytes_of(data), data.size()) == 1;
}

std::string digest_of(const std::string& algorithm, std::string_view data) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  std::size_t size = 0;
  if (EVP_Q_digest(nullptr, algorithm.c_str(), nullptr, data.data(), data.size(), digest.data(), &size) != 1)
    return "";
  return {reinterpret_cast<const char*>(digest.data()), size};
}

}  // namespace licol::ssh
