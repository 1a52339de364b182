// The jail's global git settings: the user's own, as far as `setup.git` names them.
#pragma once

#include "supervisor/git/user_settings.h"
#include "supervisor/view/scan.h"
#include "supervisor/view/user_setup.h"

namespace licol::view {

constexpr const char* kGitIgnore = "/run/licol/gitignore";

class GitSetup {
 public:
  GitSetup(const policy::Policy& policy, const git::UserSettings& settings, const Account& account);

  // The hooks and the other files that the settings name.
  void add_needs(OtherToolchains& needs) const;
  // Git also gets to ignore the masks, which it could not read.
  void add_to(Layout& layout, const std::string& jail_home, const secrets::Replacer& replacer,
              const Findings& findings, const std::string& ignored, const std::string& git_folder,
              CarriedSetup& carried) const;

 private:
  void add_signing(Layout& layout, git::Config& config, CarriedSetup& carried) const;

  const policy::Policy& policy_;
  const git::UserSettings& settings_;
  std::string home_;
  git::Config selected_;
};

}  // namespace licol::view
