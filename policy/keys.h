// The one list of a policy's keys. Reading, merging, trust and `show` all go through it, with an overload for
// each kind of key: a new key is a row here, and a new kind does not compile until each of them handles it.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "policy/policy.h"

namespace licol::policy {

struct Key {
  std::string_view table;
  std::string_view name;

  [[nodiscard]] std::string dotted() const { return std::string(table).append(".").append(name); }
};

struct PathsKey : Key {};
struct GuardKey : Key {};  // Patterns that tighten.
struct LiftKey : Key {};   // Patterns that widen.
struct AccessKey : Key {};
struct SubstituteKey : Key {};
struct SwitchKey : Key {};  // On is the tighter.
struct PassKey : Key {};
struct SetKey : Key {};
struct DefaultKey : Key {};
struct AllowKey : Key {};   // Network rules that widen.
struct RefuseKey : Key {};  // Those that tighten.
struct LiftRulesKey : Key {};
struct CommandsKey : Key {
  Verdict verdict;
};
struct AskingKey : Key {};
struct ReviewerKey : Key {};
struct PinsKey : Key {};
struct PortsKey : Key {};
struct ProxyKey : Key {};
struct CredentialKey : Key {};  // Stands for every key of its table.
struct HarnessKey : Key {};     // So does this.
struct ChecksKey : Key {};
struct LimitKey : Key {};
struct TimeKey : LimitKey {};
struct SizeKey : LimitKey {};
struct CountKey : LimitKey {};
struct LinesKey : CountKey {};
struct CpusKey : LimitKey {};
struct NumberKey : LimitKey {
  std::uint64_t least;
  std::uint64_t most;
};
struct CostKey : LimitKey {};
struct WordKey : Key {
  std::string_view choices;  // With a space between each two. Empty for any.
};
struct ModeKey : Key {};
struct ToolsKey : Key {};
struct PricesKey : Key {};
struct CallsKey : Key {
  Verdict verdict;
};
struct ServerHostsKey : Key {};
struct ModelsKey : Key {};

constexpr std::string_view kToolNames = "read write edit search bash skill agent mcp";
constexpr std::uint64_t kLargestBudget = 1'000'000'000'000;

// Calls `visit(key, member...)` with that key's member of each of `all`, which are policies or layers.
template <typename Visit, typename... Settings>
void for_each_key(const Visit& visit, Settings&... all) {
  visit(AccessKey{{"files", "workspace"}}, all.files.workspace...);
  visit(PathsKey{{"files", "read"}}, all.files.read...);
  visit(PathsKey{{"files", "write"}}, all.files.write...);
  visit(PathsKey{{"files", "sockets"}}, all.files.sockets...);
  visit(PathsKey{{"files", "devices"}}, all.files.devices...);
  visit(GuardKey{{"files", "protect"}}, all.files.protect...);
  visit(GuardKey{{"files", "secret"}}, all.files.secret...);
  visit(LiftKey{{"files", "lift"}}, all.files.lift...);
  visit(PassKey{{"files", "reveal"}}, all.files.reveal...);
  visit(SubstituteKey{{"files", "substitute"}}, all.files.substitute...);
  visit(SwitchKey{{"files", "undo"}}, all.files.undo...);
  visit(PassKey{{"environment", "pass"}}, all.environment.pass...);
  visit(SetKey{{"environment", "set"}}, all.environment.set...);
  visit(DefaultKey{{"network", "default"}}, all.network.otherwise...);
  visit(AllowKey{{"network", "allow"}}, all.network.allow...);
  visit(RefuseKey{{"network", "ask"}}, all.network.ask...);
  visit(RefuseKey{{"network", "deny"}}, all.network.deny...);
  visit(AllowKey{{"network", "approved"}}, all.network.approved...);
  visit(LiftRulesKey{{"network", "lift"}}, all.network.lift...);
  visit(PinsKey{{"network", "hosts"}}, all.network.hosts...);
  visit(PortsKey{{"network", "host_ports"}}, all.network.host_ports...);
  visit(PortsKey{{"network", "publish"}}, all.network.publish...);
  visit(PathsKey{{"network", "ca_files"}}, all.network.ca_files...);
  visit(ProxyKey{{"network", "proxy"}}, all.network.proxy...);
  visit(CredentialKey{{"credentials", "NAME"}}, all.credentials...);
  visit(DefaultKey{{"commands", "default"}}, all.commands.otherwise...);
  visit(CommandsKey{{"commands", "allow"}, Verdict::allow}, all.commands.allow...);
  visit(CommandsKey{{"commands", "ask"}, Verdict::ask}, all.commands.ask...);
  visit(CommandsKey{{"commands", "deny"}, Verdict::deny}, all.commands.deny...);
  visit(CommandsKey{{"commands", "approved"}, Verdict::allow}, all.commands.approved...);
  visit(LiftRulesKey{{"commands", "lift"}}, all.commands.lift...);
  visit(CallsKey{{"calls", "allow"}, Verdict::allow}, all.calls.allow...);
  visit(CallsKey{{"calls", "ask"}, Verdict::ask}, all.calls.ask...);
  visit(CallsKey{{"calls", "deny"}, Verdict::deny}, all.calls.deny...);
  visit(AskingKey{{"approvals", "mode"}}, all.approvals.mode...);
  visit(TimeKey{{{"approvals", "timeout"}}}, all.approvals.timeout...);
  visit(ReviewerKey{{"approvals", "command"}}, all.approvals.command...);
  visit(TimeKey{{{"limits", "time"}}}, all.limits.time...);
  visit(SizeKey{{{"limits", "memory"}}}, all.limits.memory...);
  visit(CountKey{{{"limits", "processes"}}}, all.limits.processes...);
  visit(CpusKey{{{"limits", "cpus"}}}, all.limits.cpus...);
  visit(SizeKey{{{"limits", "disk"}}}, all.limits.disk...);
  visit(TimeKey{{{"limits.tool", "time"}}}, all.limits.tool_time...);
  visit(SizeKey{{{"limits.tool", "memory"}}}, all.limits.tool_memory...);
  visit(LinesKey{{{{"limits.tool", "output_lines"}}}}, all.limits.tool_output_lines...);
  visit(ChecksKey{{"verify", "commands"}}, all.verify.commands...);
  visit(GuardKey{{"verify", "pinned"}}, all.verify.pinned...);
  visit(SwitchKey{{"terminal", "block_clipboard"}}, all.terminal.block_clipboard...);
  visit(SwitchKey{{"ci", "runner"}}, all.ci.runner...);
  visit(SwitchKey{{"ci", "fail_on_refusal"}}, all.ci.fail_on_refusal...);
  visit(AllowKey{{"agent", "allow"}}, all.agent.allow...);
  visit(WordKey{{"agent", "provider"}, "openai anthropic"}, all.agent.loop.provider...);
  visit(WordKey{{"agent", "model"}, ""}, all.agent.loop.model...);
  visit(WordKey{{"agent", "base_url"}, ""}, all.agent.loop.base_url...);
  visit(WordKey{{"agent", "reasoning"}, "low medium high xhigh max"}, all.agent.loop.reasoning...);
  visit(ModeKey{{"agent", "mode"}}, all.agent.loop.mode...);
  visit(ToolsKey{{"agent", "tools"}}, all.agent.loop.tools...);
  visit(NumberKey{{{"agent", "max_steps"}}, 1, kLargestBudget}, all.agent.loop.max_steps...);
  visit(NumberKey{{{"agent", "max_tokens"}}, 1, kLargestBudget}, all.agent.loop.max_tokens...);
  visit(CostKey{{{"agent", "max_cost"}}}, all.agent.loop.max_cost...);
  visit(NumberKey{{{"agent", "retries"}}, 0, 100}, all.agent.loop.retries...);
  visit(NumberKey{{{"agent", "concurrency"}}, 1, 32}, all.agent.loop.concurrency...);
  visit(NumberKey{{{"agent", "repeats"}}, 2, 1000}, all.agent.loop.repeats...);
  visit(TimeKey{{{"agent", "check_time"}}}, all.agent.loop.check_time...);
  visit(NumberKey{{{"agent", "context_tokens"}}, 2000, 4'000'000}, all.agent.loop.context_tokens...);
  visit(NumberKey{{{"agent", "output_tokens"}}, 16, 1'000'000}, all.agent.loop.output_tokens...);
  visit(PricesKey{{"agent", "prices"}}, all.agent.loop.prices...);
  visit(ModelsKey{{"agent", "models"}}, all.agent.loop.models...);
  visit(TimeKey{{{"agent", "server_time"}}}, all.agent.loop.server_time...);
  visit(ServerHostsKey{{"agent", "server_hosts"}}, all.agent.server_hosts...);
  visit(HarnessKey{{"harness", "program"}}, all.harness...);
}

// A value as TOML that reads back exactly.
[[nodiscard]] std::string spell(const AccessKey& key, Access value);
[[nodiscard]] std::string spell(const DefaultKey& key, Verdict value);
[[nodiscard]] std::string spell(const AskingKey& key, Asking value);
[[nodiscard]] std::string spell(const CommandsKey& key, const CommandEntry& value);
[[nodiscard]] std::string spell(const ReviewerKey& key, const std::vector<std::string>& value);
[[nodiscard]] std::string spell(const SwitchKey& key, bool value);
[[nodiscard]] std::string spell(const TimeKey& key, std::chrono::milliseconds value);
[[nodiscard]] std::string spell(const SizeKey& key, std::uint64_t value);
[[nodiscard]] std::string spell(const CountKey& key, std::uint64_t value);
[[nodiscard]] std::string spell(const CpusKey& key, double value);
// loop.cpp
[[nodiscard]] std::string spell(const NumberKey& key, std::uint64_t value);
[[nodiscard]] std::string spell(const CostKey& key, double value);
[[nodiscard]] std::string spell(const WordKey& key, const std::string& value);
[[nodiscard]] std::string spell(const ModeKey& key, Mode value);
[[nodiscard]] std::string spell(const ToolsKey& key, const std::vector<std::string>& value);
[[nodiscard]] std::string spell(const PricesKey& key, const Price& value);
[[nodiscard]] std::string_view name_of(Mode mode);

[[nodiscard]] bool is_table_name(std::string_view name);

// For an unknown key in a table that has its own list: the one that was likely meant, or else all of them.
[[nodiscard]] std::string suggest_key(std::string_view typed, const std::vector<std::string_view>& keys);

// Explains a key that is not in the list. `table` is empty at the top of a file.
[[nodiscard]] tl::unexpected<Error> refuse_key(const Key& key, const Origin& origin);

}  // namespace licol::policy
