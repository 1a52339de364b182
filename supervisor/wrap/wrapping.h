// What `licol wrap` adds to a run: from a harness's profile to its two jails.
#pragma once

#include "supervisor/run/furnish.h"
#include "supervisor/wrap/logins.h"
#include "supervisor/wrap/setup.h"
#include "supervisor/wrap/shells.h"

namespace licol::wrap {

class Wrapping {
 public:
  // Before the view is planned. Takes the harness's keys out of the tools' `variables`.
  [[nodiscard]] static Result<Wrapping> prepare(const std::string& name, policy::Policy& policy,
                                                const policy::Context& context, const Session& session,
                                                Variables& variables);

  // `tools` is what the one jail of `licol run` would get.
  [[nodiscard]] Result<Shells> furnish(Cells& cells, const Furnisher& furnisher, Furniture tools,
                                       const std::vector<std::string>& arguments,
                                       const Account& owner_of_home);
  // Once the tool jail's /tmp is there.
  [[nodiscard]] Result<> make_shared_folders(const sandbox::JailRoot& tools) const;
  // Those of the harness's gateway.
  [[nodiscard]] const network::Keys& keys() const { return keys_; }
  // Once the jails are gone. Returns what the user should hear.
  [[nodiscard]] std::vector<std::string> finish() { return logins_.finish(only_logs_in_); }

 private:
  Wrapping(std::string name, policy::Policy& policy, const Session& session)
      : name_(std::move(name)), policy_(&policy), session_(&session), setup_(policy, session.account.home) {}

  [[nodiscard]] policy::Harness harness() const { return policy::Harness(policy_->harness); }
  [[nodiscard]] std::string filled_in(std::string text) const;
  [[nodiscard]] Variables harness_variables(const Furniture& tools) const;
  // Returns where the host keeps it.
  [[nodiscard]] Result<std::string> fill_home(const view::Plan& plan, const Account& owner, Furniture& tools);
  [[nodiscard]] std::vector<std::string> command(const std::string& program,
                                                 const std::vector<std::string>& arguments) const;

  std::string name_;
  const policy::Policy* policy_;
  const Session* session_;
  Setup setup_;
  network::Keys keys_;
  Logins logins_;
  bool is_trusted_ = false;
  bool only_logs_in_ = false;
};

}  // namespace licol::wrap
