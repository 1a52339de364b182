// In version 1 a harness had one home for all repositories. Each takes its own part of that, once.
#pragma once

#include <set>

#include "policy/model/harness.h"

namespace licol::wrap {

struct HomeMigration {
  std::string shared_home;  // It is only read.
  std::string home;
  std::string workspace;
  bool has_run_before = false;     // Here, under version 1.
  std::set<std::string> left_out;  // Files that get into the home by another way.
};

// Copies the workspace's conversations, and if it has any, all that belongs to no conversation.
Result<> migrate_shared_home(const policy::Harness& harness, const HomeMigration& migration);

}  // namespace licol::wrap
