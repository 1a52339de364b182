// What a policy is loaded in, and what loading it gives.
#pragma once

#include <functional>

#include "policy/model/flags.h"
#include "policy/model/policy.h"

namespace licol::policy {

constexpr const char* kSystemConfig = "/etc/licol";

// What one project file would widen.
struct Widening {
  std::string file;
  // One line for each entry, after expansion, sorted, without line numbers: the text that the user trusts.
  std::vector<std::string> entries;
  bool is_plan = false;
  std::vector<std::string> shown;  // In place of the entries, if those are only digests.
};

struct Context {
  std::string workspace;  // Absolute and free of links, as is `current_folder`.
  std::string current_folder;
  std::string home;
  std::string listed_home;    // As the user database has it, which no variable changes. Empty if it has none.
  std::string system_config;  // /etc/licol
  std::string user_config;    // ~/.config/licol
  std::string repository_policy;  // The user's own for this workspace, where "always" is saved.
  std::map<std::string, std::string> variables;
  std::uint64_t physical_memory = 0;  // For sizes given as a percentage.
  std::function<bool(const Widening&)> is_trusted;
};

struct Loaded {
  Policy policy;
  std::vector<Widening> trusted;     // Applied.
  std::vector<Widening> untrusted;   // Left out of `policy`.
  std::vector<std::string> notices;  // For the user, such as a limit that the ceiling lowered.
};

}  // namespace licol::policy
