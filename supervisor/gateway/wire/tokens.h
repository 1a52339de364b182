// OAuth between a harness and its maker's servers. The harness gets only stand-ins for the tokens.
#pragma once

#include "supervisor/gateway/common/login_store.h"
#include "supervisor/gateway/wire/http.h"

namespace licol::gateway {

constexpr std::size_t kLargestTokenMessage = 256 << 10;

// The log-ins, as they bear on the requests to one server.
class ServersLogins {
 public:
  ServersLogins(const std::vector<Login>& logins, const policy::Endpoint& server, bool is_plain);

  [[nodiscard]] bool is_empty() const { return users_.empty() && issuers_.empty(); }

  // Puts the tokens that `stored` has in place of their stand-ins, and returns them.
  [[nodiscard]] std::vector<std::string> insert(Head& request, const Json& stored) const;

  // The log-in that has its tokens from this URL, or null. Fails if the server might take it for such a URL.
  Result<const Login*> issuer_of(const Head& request) const;

 private:
  std::vector<const Login*> users_;
  std::map<std::string, const Login*> issuers_;  // By path.
};

// One request for tokens, and its reply.
class TokenExchange {
 public:
  // `held` is what the store has of this log-in.
  TokenExchange(const Login& login, Json held, bool has_token_in_head)
      : login_(login), held_(std::move(held)), may_keep_(has_token_in_head) {}

  // Returns the body that the server is to get, and makes `head` fit it.
  Result<std::string> request(Head& head, const std::string& body);
  // The same for the jail. `now` is in milliseconds since 1970.
  Result<std::string> reply(Head& head, const std::string& body, std::int64_t now);

  [[nodiscard]] const Login& login() const { return login_; }
  // What the store is to have, if the reply has brought tokens.
  [[nodiscard]] const std::optional<Json>& renewed() const { return renewed_; }

 private:
  Result<> put_tokens_into(Json& fields);
  Result<> take_tokens_from(Json& fields, std::int64_t now);

  const Login& login_;
  Json held_;
  bool may_keep_;  // The request has shown that the tokens will be the user's.
  std::string grant_;
  std::string client_;
  std::optional<Json> renewed_;
};

}  // namespace licol::gateway
