#include "supervisor/run/limits.h"

#include <sys/statvfs.h>

#include <set>

#include <fmt/ranges.h>

#include "policy/syntax/units.h"
#include "sandbox/os/text.h"

namespace licol {
namespace {

using policy::format_size;
using sandbox::Controller;

constexpr std::uint64_t kTasksOfInit = 1;

const policy::Origin* origin_of(const policy::Limits& limits, Controller controller) {
  const auto origin = [](const auto& setting) { return setting ? &setting->origin : nullptr; };
  if (controller == Controller::memory)
    return origin(limits.tool_memory ? limits.tool_memory : limits.memory);
  return controller == Controller::pids ? origin(limits.processes) : origin(limits.cpus);
}

std::string_view limit_name(Controller controller) {
  return std::array{"memory", "process", "CPU"}.at(static_cast<std::size_t>(controller));
}

}  // namespace

std::string describe_memory(const policy::Setting<std::uint64_t>& limit, std::uint64_t kills,
                            std::uint64_t peak) {
  const std::string killed = fmt::format("{} process{} killed", kills, kills == 1 ? "" : "es");
  if (peak < limit.value / 10 * 9) {
    return fmt::format("memory ran out outside the jail, below its own limit: peak {}, {}", format_size(peak),
                       killed);
  }
  return fmt::format("the memory limit of {} ({}) was hit: peak {}, {}", format_size(limit.value),
                     describe(limit.origin), format_size(peak), killed);
}

sandbox::CgroupLimits cgroup_limits(const policy::Limits& limits, std::size_t jails) {
  sandbox::CgroupLimits numbers;
  if (limits.memory) numbers[Controller::memory] = limits.memory->value;
  // Each further jail has an init too, and a process that waits for the next call.
  if (limits.processes) numbers[Controller::pids] = limits.processes->value + kTasksOfInit + 2 * (jails - 1);
  if (limits.cpus) {
    numbers[Controller::cpu] =
        static_cast<std::uint64_t>(limits.cpus->value * sandbox::kCpuPeriodMicroseconds);
  }
  return numbers;
}

Result<std::string> check_enforced(const policy::Policy& policy, bool waived,
                                   const launcher::Prepared& prepared, const Notify& notify) {
  if (waived && policy.ceiling_limits_resources)
    return fail("--without cgroups would exceed the administrator's ceiling");
  std::vector<std::string_view> missing;
  std::string stock_reason;
  for (const Controller controller : sandbox::kControllers) {
    const std::string reason = prepared.unlimited[controller].str();
    const policy::Origin* origin = origin_of(policy.limits, controller);
    if (reason.empty() || origin == nullptr) continue;
    if (origin->author == policy::Author::stock) {
      missing.push_back(limit_name(controller));
      stock_reason = reason;
    } else if (waived) {
      notify(fmt::format("--without cgroups: the {} limit ({}) is not enforced", limit_name(controller),
                         describe(*origin)));
    } else {
      return fail("the {} limit ({}) cannot be enforced: {}; `licol doctor` gives the remedy",
                  limit_name(controller), describe(*origin), reason);
    }
  }
  if (missing.empty() || waived) return "";
  return fmt::format(
      "running without the stock {} limit: {}; this is said once, and `licol doctor` gives the remedy",
      fmt::join(missing, " or "), stock_reason);
}

std::vector<std::string> describe_hits(const policy::Limits& limits, const sandbox::CgroupUsage& usage) {
  std::vector<std::string> lines;
  const auto& [hits, peak] = usage;
  if (limits.memory && hits[Controller::memory] > 0)
    lines.push_back(describe_memory(*limits.memory, hits[Controller::memory], peak[Controller::memory]));
  if (limits.processes && hits[Controller::pids] > 0) {
    // The kernel's peak counts init, and may count a fork that it then refused.
    const std::uint64_t most =
        std::min(std::max(peak[Controller::pids], kTasksOfInit) - kTasksOfInit, limits.processes->value);
    lines.push_back(fmt::format("the process limit of {} ({}) was hit: peak {}, {} refused",
                                limits.processes->value, describe(limits.processes->origin), most,
                                hits[Controller::pids]));
  }
  if (limits.cpus && hits[Controller::cpu] > 0) {
    lines.push_back(fmt::format(
        "the CPU limit of {0} ({1}) was hit: held at a peak of {0} in {2} of {3} periods of {4} ms",
        limits.cpus->value, describe(limits.cpus->origin), hits[Controller::cpu], peak[Controller::cpu],
        sandbox::kCpuPeriodMicroseconds / 1000));
  }
  return lines;
}

std::optional<std::string> describe_full_folders(const policy::Limits& limits, const RunJails& jails) {
  std::set<std::string> full;
  for (const JailHandle* jail : jails.all()) {
    for (const auto& [path, folder] : jail->bounded_folders) {
      struct statvfs room {};
      if (fstatvfs(folder.get(), &room) == 0 && (room.f_bavail == 0 || room.f_favail == 0)) full.insert(path);
    }
  }
  if (full.empty() || !limits.disk) return std::nullopt;
  return fmt::format("the disk limit of {} ({}) was hit in {}", format_size(limits.disk->value),
                     describe(limits.disk->origin), fmt::join(full, " and "));
}

std::string describe_timeout(const std::optional<policy::Setting<std::chrono::milliseconds>>& time,
                             const sandbox::CgroupUsage& usage) {
  const auto limit = time.value_or(policy::Setting<std::chrono::milliseconds>{});
  const std::uint64_t peak = usage.peak[Controller::memory];
  return fmt::format("the time limit of {} ({}) was hit{}", policy::format_duration(limit.value),
                     describe(limit.origin),
                     peak == 0 ? "" : fmt::format(": peak memory {}", format_size(peak)));
}

}  // namespace licol
