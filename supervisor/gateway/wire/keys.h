// Puts real keys into requests, and takes them out of replies.
#pragma once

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

  [[nodiscard]] bool is_empty() const { return keys_.empty(); }

  // Returns whether the request now holds a key. Then it also asks for a reply that can be searched.
  bool insert(Head& request);

  // For a stream in pieces. Holds back the end of one if a key may begin there, until the next or `flush`.
  [[nodiscard]] std::string scrub(std::string_view piece);
  [[nodiscard]] std::string flush();

 private:
  [[nodiscard]] std::string with_keys(std::string text) const;

  std::vector<Swap> keys_;
  std::vector<Swap> echoes_;  // Also as Basic authentication spelled them.
  std::string tail_;          // The end of the stream so far.
  std::size_t passed_ = 0;    // How much of that has gone on.
};

[[nodiscard]] std::string to_base64(std::string_view bytes);

}  // namespace licol::gateway
