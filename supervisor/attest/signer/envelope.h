// DSSE envelopes round in-toto statements, with Ed25519 keys.
#pragma once

#include <openssl/evp.h>

#include <memory>

#include "sandbox/os/result.h"

namespace licol::attest {

using Key = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;

// Their errors complete "KEY ...".
Result<Key> read_private_key(const std::string& pem);
Result<Key> read_public_key(const std::string& pem);

Result<std::string> sign_statement(const Key& key, const std::string& statement);

// The envelope is hostile. Returns the statement, if one of its signatures is this key's.
Result<std::string> open_envelope(const Key& key, const std::string& envelope);

}  // namespace licol::attest
