// What the command line says about the policy, as it was typed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/os/text.h"

namespace licol::policy {

// The commands that take a flag. Each also takes those of the scopes before it.
enum class FlagScope : std::uint8_t {
  layers,   // `licol trust`
  policy,   // `licol why` and `licol policy show`
  run,      // `licol run`
  harness,  // `licol wrap`
  agent,    // `licol agent`
};

// `licol eval` hands a flag on to its trials, unless the suite alone is to decide on that.
enum class InEval : std::uint8_t { handed_on, refused };

struct Flag {
  std::string_view name;  // With its dashes. Empty if the key has none.
  std::string_view word;  // For the help, such as PATH. Empty for a switch.
  FlagScope scope = FlagScope::policy;
  InEval in_eval = InEval::handed_on;
};

// These choose files, and so are no keys in one.
constexpr const char* kProfileFlag = "--profile";
constexpr const char* kPolicyFlag = "--policy";
constexpr const char* kNoProjectFlag = "--no-project";
constexpr const char* kPlanFlag = "--plan";
// These are keys too.
constexpr const char* kBaseUrlFlag = "--base-url";
constexpr const char* kProviderFlag = "--provider";
constexpr const char* kModelFlag = "--model";

struct Flags {
  // By each flag's name, its words in their order. A switch has one. Relative paths start at
  // `Context::current_folder`.
  std::map<std::string, std::vector<std::string>> given;

  // The rest follows from the command.
  std::string harness;       // The profile that `licol wrap` names.
  bool reads_guards = true;  // The rules and hooks in that harness's own settings.
  bool reads_setup = false;  // What `licol agent` takes from .claude and .mcp.json.
  bool is_own_agent = false;
  bool replays = false;
  std::optional<std::string> signing_key;  // Its absolute path.

  [[nodiscard]] std::vector<std::string> all(const std::string& name) const { return value_of(given, name); }
  [[nodiscard]] std::optional<std::string> last(const std::string& name) const {
    const std::vector<std::string> words = all(name);
    return words.empty() ? std::nullopt : std::optional(words.back());
  }
  [[nodiscard]] bool has(const std::string& name) const { return !all(name).empty(); }
};

}  // namespace licol::policy
