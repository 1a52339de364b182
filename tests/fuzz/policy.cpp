// Policies, plans and suites, and other programs' settings.
#include "policy/commands/call_rules.h"
#include "policy/extensions/extensions.h"
#include "policy/import/import.h"
#include "policy/options/amend.h"
#include "policy/options/ceiling.h"
#include "policy/options/merge.h"
#include "policy/options/plan.h"
#include "policy/options/show.h"
#include "policy/options/widening.h"
#include "policy/syntax/json.h"
#include "policy/syntax/text.h"
#include "policy/syntax/units.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/eval/suite.h"
#include "target.h"

namespace licol::policy {
namespace {

using fuzz::check;

const Context kFuzzedContext{.workspace = "/nowhere/home/work",
                             .current_folder = "/nowhere/home/work",
                             .home = "/nowhere/home",
                             .variables = {{"A", "a"}, {"EMPTY", ""}},
                             .physical_memory = 1ULL << 33};
const Origin kFuzzedFile{"/nowhere/home/work/.claude/settings.json", 0, Author::user};

// Returns whether it is accepted. A refusal says what is wrong, and what to do.
template <typename T>
bool is_accepted(const Result<T>& result) {
  check(result || result.error().message.find("; ") != std::string::npos);
  return result.has_value();
}

bool is_safe_to_print(const std::string& text) {
  return std::ranges::none_of(text, [](char byte) { return byte >= 0 && byte < ' ' && byte != '\n'; }) &&
         valid_utf8(text) == text;
}

// What is shown is TOML, and what is left of an untrusted layer widens nothing.
void fuzz_layer(const std::string& input) {
  auto layer = read_layer(input, kFuzzedFile, kFuzzedContext);
  if (!is_accepted(layer)) return;
  Loaded loaded{{.workspace = kFuzzedContext.workspace}};
  merge(loaded.policy, *layer);
  const std::string shown = show(loaded.policy);
  check(is_safe_to_print(shown) && parse_document(shown, kFuzzedFile));
  const Policy in_force{.workspace = kFuzzedContext.workspace};
  if (check_ceiling_keys(*layer)) is_accepted(apply_ceiling(*layer, loaded));
  std::ignore = remove_widening(*layer, in_force);
  check(remove_widening(*layer, in_force).empty());
}

void fuzz_amendment(const std::string& input) {
  const Remedy remedy{"network.allow", "a.test"};
  const auto amended = amend(input, kFuzzedFile, remedy);
  if (is_accepted(amended)) check(amend(*amended, kFuzzedFile, remedy) == *amended);
}

void fuzz_plan(const std::string& input) {
  const auto steps = read_plan(input, kFuzzedFile, kFuzzedContext);
  if (!is_accepted(steps)) return;
  check(!steps->empty());
  for (const PlanStep& step : *steps)
    check(step.task.empty() != step.run.empty() &&
          std::ranges::count(*steps, step.name, &PlanStep::name) == 1);
}

void fuzz_suite(const std::string& input) {
  const auto suite = eval::load_suite(fuzz::scratch_file("suite.toml", input), kFuzzedContext.home);
  if (!suite) return;
  check(!suite->tasks.empty() && !suite->configurations.empty() && suite->repeats <= eval::kMostRepeats);
  for (const eval::Task& task : suite->tasks) {
    check(is_word(task.name, "-_.") && !task.name.starts_with('.') && !task.checks.empty());
    check(!task.fixture.starts_with('/') && ('/' + task.fixture).find("/.") == std::string::npos);
  }
}

void fuzz_units(const std::string& input) {
  if (const auto size = parse_size(input, kFuzzedContext.physical_memory, {}); is_accepted(size))
    check(parse_size(format_exact_size(*size), 0, {}) == *size && parse_size(format_size(*size), 0, {}));
  if (const auto time = parse_duration(input, {}); is_accepted(time))
    check(parse_duration(format_duration(*time), {}) == *time);
  check(parse_processes(input, {}).value_or(1) >= 1 && parse_cpus(input, {}).value_or(1) > 0);
}

// Whatever is imported is a policy that loads.
void fuzz_import(const std::string& input) {
  const auto imported = import_policy(input, kFuzzedFile.file, kFuzzedContext);
  if (is_accepted(imported))
    check(is_safe_to_print(imported->policy) && read_layer(imported->policy, kFuzzedFile, kFuzzedContext));
}

// The input is one command's rule, so that few inputs are lost on JSON's syntax.
void fuzz_imported_rule(const std::string& input) {
  fuzz_import(R"({"permissions": {"allow": [)" + quote("Bash(" + input + ')') + "]}}");
  fuzz_import(R"({"denyCommands": [)" + quote(input) + "]}");
}

void fuzz_settings(const std::string& input) {
  const auto settings = read_settings(input, kFuzzedFile, kFuzzedContext);
  if (!is_accepted(settings)) return;
  for (const Hook& hook : settings->hooks) {
    check(is_safe_to_print(describe(hook)) && hook.timeout.count() > 0);
    check(std::ranges::all_of(hook.scripts, [](const std::string& path) { return path.starts_with('/'); }));
    std::ignore = matches(hook, "mcp__server__a_tool_with_a_long_name");
  }
}

void fuzz_servers(const std::string& input) {
  Loaded loaded{{.workspace = kFuzzedContext.workspace}};
  std::vector<McpServer>& servers = loaded.policy.agent.servers;
  servers = read_servers(input, kFuzzedFile, loaded.notices);
  for (const McpServer& server : servers) check(is_safe_to_print(describe(server, {})));
  finalize_servers(loaded, kFuzzedContext);
  check(servers.size() <= kMostServers);
  for (const McpServer& server : servers) {
    check(server.command.empty() != server.url.empty() && is_call_rule("mcp__" + server.name));
    for (const auto& [name, value] : server.headers)
      check((name + value).find_first_of("\r\n") == std::string::npos);
    std::ignore = server_network(loaded.policy, server);
  }
}

const fuzz::Target kPolicyTarget(
    "policy",
    {{'l', fuzz_layer}, {'a', fuzz_amendment}, {'p', fuzz_plan}, {'s', fuzz_suite}, {'u', fuzz_units}});
const fuzz::Target kImportTarget(
    "import", {{'i', fuzz_import}, {'r', fuzz_imported_rule}, {'s', fuzz_settings}, {'m', fuzz_servers}});

}  // namespace
}  // namespace licol::policy
