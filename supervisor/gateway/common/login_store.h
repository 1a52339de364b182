// A harness's log-ins: one file that all of its runs share, and that no jail sees. docs/formats.md describes
// it.
#pragma once

#include <array>

#include "supervisor/encoding/json.h"
#include "supervisor/gateway/common/protocol.h"

namespace licol::gateway {

using protocol::Json;

// The members of a log-in that are secret.
inline constexpr std::array kTokenFields{"access_token", "refresh_token", "id_token", "api_key", "raw_key"};

inline constexpr std::string_view kStandInMark = "licol-stand-in";

// How a token's stand-in ends. It names no particular token, so it stays good when another run has renewed
// that. With no field, it is what all stand-ins of the log-in have in common.
[[nodiscard]] std::string stand_in_mark(const Login& login, std::string_view field = {});
// It keeps a provider's prefix, and a JWT keeps its form and the claims that the log-in lists.
[[nodiscard]] std::string stand_in_for_token(const Login& login, std::string_view field,
                                             std::string_view real);
// Null unless it is a JWT.
[[nodiscard]] Json claims_of(std::string_view token);

// Works on an open file, since the gateway can open none once it is confined.
class LoginStore {
 public:
  static Result<LoginStore> open(const std::string& path);

  // An object with a member for each log-in, or null if nothing was ever stored. It needs no lock.
  [[nodiscard]] Json read() const;
  // Under the lock. A crash leaves the old contents or the new.
  Result<> write(const Json& logins) const;

  // A refresh token is good for one use, so only one holder at a time may send it.
  [[nodiscard]] bool try_lock();
  void unlock();
  [[nodiscard]] bool is_locked() const { return is_locked_; }

 private:
  explicit LoginStore(Fd file) : file_(std::move(file)) {}

  [[nodiscard]] std::string contents() const;

  Fd file_;
  bool is_locked_ = false;  // flock does not keep out this process's own connections.
};

}  // namespace licol::gateway
