// From the policy to what each jail of a run is to be.
#pragma once

#include "supervisor/run/run_jails.h"
#include "supervisor/run/run_spec.h"
#include "supervisor/secrets/stand_ins/credentials.h"
#include "supervisor/view/plan.h"

namespace licol {

// Where one jail differs from the others.
struct JailConfig {
  view::Layout layout;
  Variables variables;
  policy::Network network;
  network::Keys keys;
  std::optional<policy::Endpoint> named_server;  // As the gateway's, if it is not the model's.
  gateway::Logins logins;
};

// What the policy passes on, with stand-ins for all these keys.
[[nodiscard]] Variables variables_inside(const RunSpec& spec, const network::Keys& keys);

class JailBuilder {
 public:
  JailBuilder(const RunSpec& spec, const view::ViewPlan& plan, bool can_ask, Notify notify)
      : spec_(spec), plan_(plan), can_ask_(can_ask), notify_(std::move(notify)) {}

  [[nodiscard]] const view::ViewPlan& plan() const { return plan_; }

  // Gives the jail its gateway, and its spec but for the command and the watch. Returns its variables.
  Result<Variables> configure(JailHandle& jail, JailConfig config, sandbox::JailKind kind) const;

  // For calls that must find nothing in their home that a tool has left. `linked` are paths in the user's
  // home.
  Result<> configure_with_fresh_home(JailHandle& jail, JailConfig config,
                                     const std::vector<std::string>& linked = {}) const;

 private:
  const RunSpec& spec_;
  const view::ViewPlan& plan_;
  bool can_ask_;
  Notify notify_;
};

}  // namespace licol
