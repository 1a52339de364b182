#include "supervisor/run/ending.h"

#include <sys/wait.h>

#include <algorithm>

#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/host/exit_codes.h"
#include "supervisor/host/resolve.h"
#include "supervisor/run/limits.h"
#include "supervisor/run/remedies.h"

namespace licol {
namespace {

using journal::Ending;
using sandbox::Controller;
using sandbox::Report;

Ending not_started(const sandbox::CommandSpec& command, int code) {
  const std::string& program = command.arguments.front();
  if (code == EAGAIN || code == ENOMEM)
    return {RunStatus::refused, kExitRefused, {fail_for_resources(code, "run " + program).value().message}};
  if (code != ENOENT)
    return {RunStatus::failed, kExitNotExecutable, {fail_with(code, "run {}", program).value().message}};
  const bool is_on_host = program.find('/') != std::string::npos &&
                          exists(program.starts_with('/') ? program : join(command.folder, program));
  return {RunStatus::failed,
          kExitNotFound,
          {fmt::format("{}: {}", program,
                       is_on_host ? "it or its interpreter is not in the jail; --read PATH adds a folder"
                                  : "command not found")}};
}

Ending as_reported(const Attended& attended, const sandbox::Usage& usage, const policy::Policy& policy,
                   const sandbox::CommandSpec& command) {
  if (!attended.denial.empty()) return {RunStatus::refused, kExitNotExecutable, {attended.denial}, true};
  if (!attended.failure.empty()) return {RunStatus::crashed, kExitRefused, {attended.failure}};
  if (!attended.last_report) {
    if (usage.hits[Controller::memory] > 0) return {RunStatus::failed, kExitForSignal + SIGKILL};
    return {RunStatus::crashed, kExitRefused, {"the jail's init was killed, and the jail with it"}};
  }
  const Report& report = *attended.last_report;
  if (report.kind == Report::Kind::broke)
    return {RunStatus::crashed, kExitRefused, {report.text.str() + ", so the jail was ended"}};
  if (report.kind == Report::Kind::not_started) return not_started(command, report.value);
  if (report.kind == Report::Kind::tool_timed_out)
    return {RunStatus::timeout, kExitTimedOut, {describe_timeout(policy.limits.tool_time, usage)}};
  if (report.kind == Report::Kind::timed_out) {
    if (!attended.stop_reason.empty())
      return {RunStatus::failed, kExitForSignal + SIGTERM, {attended.stop_reason}};
    return {RunStatus::timeout, kExitTimedOut, {describe_timeout(policy.limits.time, usage)}};
  }
  return attended.verdict.value_or(ending_by_status(report.value));
}

}  // namespace

Ending ending_by_status(int wait_status) {
  const int code =
      WIFSIGNALED(wait_status) ? kExitForSignal + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
  return {.status = code == 0 ? RunStatus::passed : RunStatus::failed,
          .exit_code = code,
          .signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0};
}

Ending refusal(const std::string& failure, bool privileged) {
  Ending ending{RunStatus::refused, kExitRefused, {"nothing was run: " + failure}};
  std::vector obstacles{obstacle_to_namespaces(privileged), obstacle_to_proc(), obstacle_to_landlock(),
                        obstacle_to_seccomp()};
  if (std::ranges::none_of(obstacles, [](const auto& found) { return found.has_value(); }))
    obstacles.push_back(obstacle_in_filter(failure));
  for (const auto& obstacle : obstacles) {
    if (obstacle) ending.notes.push_back(fmt::format("{}. Remedy: {}", obstacle->cause, obstacle->remedy));
  }
  return ending;
}

void fail_for_refusals(Ending& ending, std::uint64_t refusals, const policy::Setting<bool>& is_wanted) {
  if (!is_wanted.value || refusals == 0 || ending.exit_code != 0) return;
  ending.status = RunStatus::refused;
  ending.exit_code = kExitNotExecutable;
  ending.notes.push_back(
      fmt::format("the run fails for {} ({})", count_of(refusals, "refusal"), describe(is_wanted.origin)));
}

Ending conclude(const Result<Attended>& attended, const Result<sandbox::Usage>& usage,
                const policy::Policy& policy, const sandbox::CommandSpec& command, bool privileged) {
  if (!attended) return refusal(attended.error().message, privileged);
  const Report report = attended->last_report.value_or(Report{Report::Kind::ended});
  if (report.kind == Report::Kind::failed) return refusal(report.text.str(), privileged);
  if (!usage) return {RunStatus::crashed, kExitRefused, {usage.error().message}};
  Ending ending = as_reported(*attended, *usage, policy, command);
  const std::vector<std::string> hits = describe_hits(policy.limits, *usage);
  ending.notes.insert(ending.notes.begin(), hits.begin(), hits.end());
  ending.processor_ms = report.processor_ms;
  // Without cgroups, only the largest process is known.
  ending.peak_memory =
      std::max(usage->peak[Controller::memory], static_cast<std::uint64_t>(report.largest_process));
  ending.peak_processes = usage->peak[Controller::pids];
  return ending;
}

}  // namespace licol
