// Puts real keys into requests, and takes them out of replies.
#pragma once

#include "policy/network/host_name.h"
#include "supervisor/gateway/wire/http.h"

namespace licol::gateway {

// Two texts of one length.
struct Swap {
  std::string real;
  std::string stand_in;

  bool operator==(const Swap&) const = default;
};

// For one connection, with the keys that may go to its host.
class Keyring {
 public:
  explicit Keyring(std::vector<Swap> keys) : keys_(keys), echoes_(std::move(keys)) {}

  [[nodiscard]] bool is_empty() const { return echoes_.empty(); }

  // Returns whether the request now holds a key. Then it also asks for a reply that can be searched.
  bool insert(Head& request);

  // For a secret that the gateway adds by itself.
  void hide(const std::string& text);

  // For a stream in pieces. Holds back the last word of each, until the next or `flush`.
  [[nodiscard]] std::string scrub(std::string_view piece);
  [[nodiscard]] std::string flush() { return std::exchange(held_, {}); }

 private:
  [[nodiscard]] std::string with_keys(std::string text) const;

  std::vector<Swap> keys_;
  std::vector<Swap> echoes_;  // Also as Basic authentication spelled them.
  std::string held_;
};

// Whether a host, as a credential or a log-in writes it, is this server, with or without TLS.
[[nodiscard]] bool is_key_host(const std::string& written, const policy::Endpoint& server, bool is_plain);

// One that can be searched for a key.
void ask_for_plain_reply(Head& request);

[[nodiscard]] std::string to_base64(std::string_view bytes);

}  // namespace licol::gateway
