// Which of the files that a scan has found get a stand-in file.
#pragma once

#include "supervisor/git/patch.h"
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
[[nodiscard]] Status status_on_host(const std::string& path);
constexpr std::size_t kLargestVersion = 16 << 20;
// It has no mode if nothing is there, and no contents for a folder.
Result<git::Version> version_on_host(const std::string& path);

// As `IgnoreRules` wants the host's files.
[[nodiscard]] std::optional<std::string> read_for_ignore_rules(const std::string& path,
                                                               std::size_t most_bytes);

// By the lists as they are now, or by those of them that `counts`.
using CountsList = std::function<bool(const std::string& path)>;
[[nodiscard]] undo::IgnoreRules ignore_rules_of(const policy::Policy& policy, const ViewPlan& plan,
                                                CountsList counts = {});

}  // namespace licol::view
