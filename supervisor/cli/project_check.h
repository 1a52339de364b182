// The part of `licol doctor` that is about the project.
#pragma once

#include <string>
#include <vector>

#include "supervisor/cli/options.h"

namespace licol {

struct ProjectCheck {
  std::vector<std::string> profiles;  // Those that apply by what the workspace holds.
  std::vector<std::string> warnings;  // The ways to a secret's contents that no rule on its name can close.
  std::vector<std::string> differences;  // What will not be as outside, each with what to do about it.
};

Result<ProjectCheck> check_project(const UserSession& session, const ProjectOptions& project);

}  // namespace licol
