// Finds the layers of a run's policy and merges them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"

namespace licol::policy {

// The command line's layer, as typed. Relative paths start at `Context::current_folder`.
struct Flags {
  bool no_project = false;
  bool fail_on_refusal = false;
  std::vector<std::string> profiles;
  std::vector<std::string> policy_files;
  std::vector<std::string> read;
  std::vector<std::string> write;
  std::vector<std::string> protect;
  std::vector<std::string> secret;
  std::vector<std::string> env;  // NAME or NAME=VALUE.
  std::vector<std::string> net;
  std::vector<std::string> publish;
  std::vector<std::string> verify;
  std::string harness;       // The profile that `licol wrap` names.
  bool reads_guards = true;  // The rules and hooks in that harness's own settings.
  std::optional<std::string> base_url;
  std::optional<std::string> approvals;
  std::optional<std::string> timeout;
  std::optional<std::string> tool_timeout;
  std::optional<std::string> memory;
  std::optional<std::string> processes;
  std::optional<std::string> cpus;
  std::optional<std::string> disk;
  bool reads_setup = false;   // What `licol agent` takes from .claude and .mcp.json.
  bool is_own_agent = false;  // For `licol agent`, as is all below.
  bool replays = false;
  std::optional<std::string> provider;
  std::optional<std::string> model;
  std::optional<std::string> mode;
  std::optional<std::string> tools;
  std::optional<std::string> plan;
  std::optional<std::string> max_steps;
  std::optional<std::string> max_tokens;
  std::optional<std::string> max_cost;
};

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
  std::string system_config;      // /etc/licol
  std::string user_config;        // ~/.config/licol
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

[[nodiscard]] Result<Loaded> load(const Context& context, const Flags& flags);

// Reads one file and the profiles that it extends, and reports the first fault.
[[nodiscard]] Result<void> check_file(const Context& context, const std::string& path);

}  // namespace licol::policy
