#include "supervisor/enforce/hints.h"

#include <nlohmann/json.hpp>

#include "sandbox/os/text.h"

namespace licol::enforce {
namespace {

// The kernel picks from here on, for a server that a test starts for itself.
constexpr std::uint16_t kFirstEphemeralPort = 32768;
constexpr std::size_t kMostServersTold = 8;

const char* hint_on(sandbox::Feature feature) {
  return std::array{
      "a program tried to make a sandbox or container of its own, which no jail can; turn its sandbox off "
      "(for Chromium, --no-sandbox), or run it outside",
      "a program tried to mount something, which no jail can; mount it outside, and grant the folder with "
      "--read",
      "a program tried to read performance counters, which no jail can; run perf outside",
      "a 32-bit program was started, and a jail runs only those of the machine's own kind; use a 64-bit "
      "build, or run it outside"}
      .at(static_cast<std::size_t>(feature));
}

}  // namespace

void Hints::note_published(std::uint16_t port) {
  const std::scoped_lock lock(mutex_);
  ports_.insert(port);
}

void Hints::note_listening(std::uint16_t port) {
  const std::scoped_lock lock(mutex_);
  if (port == 0 || port >= kFirstEphemeralPort || servers_ == kMostServersTold || !ports_.insert(port).second)
    return;
  ++servers_;
  const std::string hint = fmt::format(
      "a server listens on the jail's port {0}; to reach it from outside, run `licol allow {1} --publish "
      "{0}`",
      port, journal_.run().id);
  if (notify_) return notify_(hint);
  waiting_.push_back(hint);
}

void Hints::note_unsupported(std::uint64_t step, sandbox::Feature feature) {
  const std::scoped_lock lock(mutex_);
  features_[step].insert(feature);
}

std::vector<std::string> Hints::take(std::uint64_t step, bool has_failed) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> hints = std::exchange(waiting_, {});
  const auto features = features_.extract(step);
  for (const sandbox::Feature feature :
       features&& has_failed ? features.mapped() : std::set<sandbox::Feature>{}) {
    hints.emplace_back(hint_on(feature));
    if (contains(taken_, hints.back())) continue;
    taken_.push_back(hints.back());
    journal_.note("hint", {{"message", hints.back()}});
  }
  return hints;
}

std::vector<std::string> Hints::taken() {
  const std::scoped_lock lock(mutex_);
  return taken_;
}

}  // namespace licol::enforce
