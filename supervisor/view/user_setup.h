// What a jail gets of the user's set-up of their tools, by the policy's [setup] table.
#pragma once

#include "supervisor/secrets/stand_ins/stand_ins.h"
#include "supervisor/view/layout.h"
#include "supervisor/view/toolchains.h"

namespace licol::view {

// What comes of it, beside the layout's files.
struct CarriedSetup {
  Variables variables;
  network::Keys logins;
  std::vector<std::string> ca_files;
  std::set<std::string> registries;      // As a credential names a host.
  std::vector<std::string> faults;       // For the user, once.
  std::vector<std::string> differences;  // For `licol doctor`.
};

class SetupCarrier {
 public:
  // `host` has the user's variables.
  SetupCarrier(const policy::Policy& policy, const Variables& host, std::string users_home,
               std::string jail_home);

  // With the user's variables, which may have moved a folder.
  [[nodiscard]] OtherToolchains toolchains() const;
  // After the toolchains are in the layout.
  [[nodiscard]] CarriedSetup carry(Layout& layout, const secrets::Replacer& replacer) const;

 private:
  // For a path as [setup] writes it.
  [[nodiscard]] std::string on_host(const std::string& written) const;
  [[nodiscard]] std::string in_jail(const std::string& written) const;
  [[nodiscard]] bool keeps_its_path(const std::string& path) const;
  [[nodiscard]] bool may_read(const std::string& path, const policy::Origin& origin) const;
  void carry_variables(const secrets::Replacer& replacer, CarriedSetup& carried) const;
  void carry_files(Layout& layout, const secrets::Replacer& replacer, CarriedSetup& carried) const;

  const policy::Policy& policy_;
  const Variables& host_;
  std::string users_home_;
  std::string jail_home_;
  std::map<std::string, std::string> moved_;  // From a folder as written to the variable's value.
};

// Takes the copy's logins, and says which of them no request will get.
void take_logins(const secrets::Copy& copy, const std::string& source, CarriedSetup& carried);

}  // namespace licol::view
