// Which of the files that a scan has found get a stand-in file.
#pragma once

#include "supervisor/undo/store/ignored.h"
#include "supervisor/view/plan.h"

namespace licol::view {

// Each file that may get one, with its format. One of git's settings files needs it only if it has a login.
[[nodiscard]] std::map<std::string, secrets::Format> stand_in_candidates(const policy::Policy& policy,
                                                                         const ViewPlan& plan,
                                                                         const Findings& findings);

// Of the host's file as it is now. Nothing if it is gone, or is one of git's and has no login but those in
// `kept`.
Result<std::optional<secrets::Copy>> stand_in_of(const ViewPlan& plan, const std::string& path,
                                                 secrets::Format format,
                                                 const std::set<std::string>& kept = {});

// By no link, which a jail could have pointed elsewhere.
Result<std::string> read_hosts_file(const std::string& path);

}  // namespace licol::view
