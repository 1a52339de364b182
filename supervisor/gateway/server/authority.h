// The run's certificate authority, whose key never leaves this process, and the trust in upstream servers.
#pragma once

#include <openssl/ssl.h>

#include <map>
#include <string>

#include "supervisor/gateway/server/trust_files.h"
#include "supervisor/gateway/wire/owned.h"

namespace licol::gateway {

using TlsSession = Owned<SSL, SSL_free>;

// Throws if OpenSSL fails.
class Authority {
 public:
  explicit Authority(Certificates upstream_roots);

  [[nodiscard]] std::string certificate() const;

  // To stand in for the host before the jail.
  [[nodiscard]] TlsSession accept_as(const std::string& host);
  // Its handshake fails unless the server proves to be the host.
  [[nodiscard]] TlsSession connect_to(const std::string& host);

 private:
  using KeyPair = Owned<EVP_PKEY, EVP_PKEY_free>;
  using Certificate = Owned<X509, X509_free>;
  using Context = Owned<SSL_CTX, SSL_CTX_free>;

  // With no host, the authority's own.
  [[nodiscard]] Certificate issue(const std::string& host) const;

  Certificates upstream_roots_;
  KeyPair own_key_;
  KeyPair hosts_key_;
  Certificate own_;
  std::map<std::string, Certificate> issued_;
  Context server_;
  Context client_;
};

}  // namespace licol::gateway
