// How a run ended: its status, its exit code, and what licol has to say about it.
#pragma once

#include "policy/policy.h"
#include "sandbox/cgroup/limits.h"
#include "supervisor/journal/record.h"
#include "supervisor/run/attend.h"

namespace licol {

// With the remedy for whatever on this host stands in a jail's way.
[[nodiscard]] journal::Ending refusal(const std::string& failure, bool privileged);

[[nodiscard]] journal::Ending ending_by_status(int wait_status);

[[nodiscard]] journal::Ending conclude(const Result<Attended>& attended, const Result<sandbox::Usage>& usage,
                                       const policy::Policy& policy, const std::string& program,
                                       bool privileged);

void fail_for_refusals(journal::Ending& ending, std::uint64_t refusals,
                       const policy::Setting<bool>& is_wanted);

}  // namespace licol
