// Which of the files that a scan has found get a stand-in file.
#pragma once

#include "supervisor/undo/store/ignored.h"
#include "supervisor/view/plan.h"

namespace licol::view {

class StandInFiles {
 public:
  StandInFiles(const policy::Policy& policy, const ViewPlan& plan, const Findings& findings);

  // Each file that may get one, with its format. One of git's settings files needs it only if it has a login.
  [[nodiscard]] std::map<std::string, secrets::Format> candidates();

 private:
  [[nodiscard]] std::optional<secrets::Format> format_of_secret(const std::string& path) const;
  [[nodiscard]] bool is_tracked_as_it_is(const std::string& path) const;
  [[nodiscard]] bool stays_out_of_commits(const std::string& path);

  const policy::Policy& policy_;
  const ViewPlan& plan_;
  const Findings& findings_;
  undo::IgnoreRules ignore_rules_;
};

// Of the host's file as it is now. Nothing if it is gone, or is one of git's and has no login but those in
// `kept`.
[[nodiscard]] Result<std::optional<secrets::Copy>> stand_in_of(const ViewPlan& plan, const std::string& path,
                                                               secrets::Format format,
                                                               const std::set<std::string>& kept = {});

// By no link, which a jail could have pointed elsewhere.
[[nodiscard]] Result<std::string> read_hosts_file(const std::string& path);

}  // namespace licol::view
