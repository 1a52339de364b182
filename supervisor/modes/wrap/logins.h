// A harness decides by a file in its home whether it is logged in. That file gets stand-ins, and the gateway
// has the tokens.
#pragma once

#include <set>

#include "policy/model/harness.h"
#include "supervisor/gateway/common/login_store.h"
#include "supervisor/host/account.h"

namespace licol::wrap {

class Logins {  // NOLINT(bugprone-exception-escape): an empty Json allocates nothing.
 public:
  // `shared_home` is the one that all repositories had in version 1. Its tokens fill a store that is new.
  static Result<Logins> open(const policy::Policy& policy, const Account& account, const std::string& harness,
                             const std::string& shared_home);

  [[nodiscard]] gateway::Logins for_gateway() const;
  [[nodiscard]] bool is_empty() const { return written_.empty(); }
  // Paths in the home.
  [[nodiscard]] std::set<std::string> files() const;

  // Rewrites one of those files from the shared home, and returns the stand-ins that it now holds.
  std::set<std::string> put_stand_ins(const std::string& relative, std::string& text) const;

  // Makes the files say what the store does.
  Result<> write_files(const std::string& home);
  // After the run. Forgets each log-in that the harness has dropped, and returns what has changed.
  // If no model has run, a key that the harness has saved is the user's, and moves to the store.
  [[nodiscard]] std::vector<std::string> finish(bool has_only_logged_in);

 private:
  struct Kind {
    gateway::Login login;
    std::map<std::string, protocol::Json> templates;  // By file.
  };

  [[nodiscard]] protocol::Json real_tokens_in(const Fd& home) const;
  Result<> tell_files(const protocol::Json& stored, bool is_whole) const;
  Result<> take_typed_keys();
  Result<> import_from(const std::string& shared_home);
  Result<> change_store(const std::function<void(protocol::Json&)>& change);
  [[nodiscard]] bool is_dropped(const Kind& kind) const;

  std::string harness_;
  std::vector<Kind> kinds_;
  std::string store_path_;
  std::optional<gateway::LoginStore> store_;
  Fd home_;
  protocol::Json written_;  // When each log-in was made that the files were told of. It has no token.
  protocol::Json real_at_start_;
};

}  // namespace licol::wrap
