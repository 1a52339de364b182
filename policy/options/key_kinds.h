// The kinds of value that a policy's keys have. Reading, printing and the schema each have an overload for a
// kind, so a new one does not compile until all three handle it.
#pragma once

#include "policy/model/flags.h"
#include "policy/model/policy.h"
#include "policy/syntax/text.h"

namespace licol::policy {

// What a flag's words become, before they are read as a file's value would be.
enum class FlagForm : std::uint8_t { list, pairs, commas, string, integer, decimal, boolean };

struct Key {
  std::string_view table;
  std::string_view name;
  std::string_view help;  // One phrase with no full stop, for `--help`, the schema and the reference.
  Flag flag;

  static constexpr FlagForm kFlagForm = FlagForm::list;

  [[nodiscard]] std::string dotted() const { return std::string(table).append(".").append(name); }
};

template <FlagForm Form>
struct KeyWith : Key {
  static constexpr FlagForm kFlagForm = Form;
};

// Lists, which add up from layer to layer.
struct PathsKey : Key {};
struct WorkspacesKey : PathsKey {};  // Only in the ceiling.
struct DestinationsKey : Key {};     // Only for the administrator.
struct PatternsKey : Key {};         // gitignore patterns.
struct NamesKey : Key {};            // With `*` as a wildcard.
struct AllowKey : Key {};            // Network rules that allow.
struct RefuseKey : Key {};           // Those that ask or deny.
struct LiftRulesKey : Key {};        // Stock rules, by their text.
struct PortsKey : Key {};
struct WordsKey : Key {};
struct SetupPathsKey : Key {};  // They start with `~/` or `/`, and are kept as they were written.
struct SshHostsKey : Key {};
struct RefusalsKey : Key {};
struct ChecksKey : Key {};  // Shell lines.
struct CommandsKey : Key {
  Verdict verdict;
};
struct CallsKey : Key {
  Verdict verdict;
};

// Tables, in which a later entry replaces one of the same name.
struct SetKey : KeyWith<FlagForm::pairs> {};  // Variables.
struct TextTableKey : Key {};
struct SubstituteKey : TextTableKey {};
struct PinsKey : TextTableKey {};
struct PricesKey : Key {};
struct ModelsKey : TextTableKey {};
struct ListTableKey : Key {};
struct ServerHostsKey : ListTableKey {};
struct SetupFilesKey : ListTableKey {};
struct SetupFoldersKey : TextTableKey {};
struct SetupTextsKey : TextTableKey {};
struct CredentialKey : Key {};  // Stands for every key of its table.
struct HarnessKey : Key {};     // So does this.

// Single values, of which the latest holds.
struct SwitchKey : KeyWith<FlagForm::boolean> {};
struct AuditSwitchKey : SwitchKey {};  // Only for the administrator.
struct ChoiceKey : KeyWith<FlagForm::string> {
  std::string_view choices;  // For the values of an enum, in their order, with a space between each two.
};
struct ProxyKey : KeyWith<FlagForm::string> {};
struct ReviewerKey : Key {};
struct ToolsKey : KeyWith<FlagForm::commas> {};
struct WordKey : KeyWith<FlagForm::string> {
  std::string_view choices;  // With a space between each two. Empty for any.
};

// Limits, which are absent if there is none.
struct TimeKey : KeyWith<FlagForm::string> {};
struct SizeKey : KeyWith<FlagForm::string> {};
struct ProcessesKey : KeyWith<FlagForm::integer> {};
struct LinesKey : KeyWith<FlagForm::integer> {};
struct CpusKey : KeyWith<FlagForm::decimal> {};
struct CostKey : KeyWith<FlagForm::decimal> {};
struct NumberKey : KeyWith<FlagForm::integer> {
  std::uint64_t least;
  std::uint64_t most;
};

constexpr std::string_view kVerdictNames = "deny ask allow";
constexpr std::string_view kModeNames = "read-only ask edit auto";
constexpr std::string_view kToolNames = "read write edit search bash skill agent mcp";

// A value as TOML that reads back exactly.
template <typename Enum>
requires std::is_enum_v<Enum>
[[nodiscard]] std::string to_toml(const ChoiceKey& key, Enum value) {
  return quote(split(key.choices, " ").at(static_cast<std::size_t>(value)));
}
[[nodiscard]] std::string to_toml(const SwitchKey& key, bool value);
[[nodiscard]] std::string to_toml(const SizeKey& key, std::uint64_t value);
[[nodiscard]] std::string to_toml(const KeyWith<FlagForm::integer>& key, std::uint64_t value);
[[nodiscard]] std::string to_toml(const KeyWith<FlagForm::decimal>& key, double value);
[[nodiscard]] std::string to_toml(const Key& key, std::chrono::milliseconds value);
[[nodiscard]] std::string to_toml(const Key& key, const std::string& value);
[[nodiscard]] std::string to_toml(const Key& key, const std::vector<std::string>& value);
[[nodiscard]] std::string to_toml(const Key& key, const CommandEntry& value);
[[nodiscard]] std::string to_toml(const Key& key, const Price& value);
[[nodiscard]] std::string harness_to_toml(const std::string& key, const std::vector<std::string>& words);
[[nodiscard]] std::string_view name_of(PermissionMode mode);

}  // namespace licol::policy
