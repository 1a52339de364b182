#include "supervisor/journal/log/traffic_log.h"

namespace licol::journal {
namespace {

std::string describe_unreachable(const std::string& target, const std::string& reason) {
  return fmt::format("{} is allowed, but cannot be reached ({})", target, reason);
}

}  // namespace

void TrafficLog::unreachable(const std::string& target, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (unreachable_.size() < kMostRefusals && unreachable_.emplace(target, reason).second)
    journal_.warn(describe_unreachable(target, reason));
}

void TrafficLog::count(const std::string& target, const Traffic& more) {
  const std::scoped_lock lock(mutex_);
  Traffic& traffic = traffic_[traffic_.size() < kMostRefusals || traffic_.contains(target) ? target : "*"];
  traffic = {traffic.connections + more.connections, traffic.sent + more.sent,
             traffic.received + more.received};
}

std::optional<std::string> TrafficLog::finish() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [target, traffic] : traffic_) {
    journal_.append("traffic", {{"target", journal_.clean(target)},
                                {"connections", traffic.connections},
                                {"sent", traffic.sent},
                                {"received", traffic.received}});
  }
  if (unreachable_.empty()) return std::nullopt;
  return describe_unreachable(unreachable_.begin()->first, unreachable_.begin()->second);
}

}  // namespace licol::journal
