// What a count of passed trials does and does not show.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace licol::eval {

struct Score {
  std::size_t passed = 0;
  std::size_t failed = 0;

  [[nodiscard]] std::size_t total() const { return passed + failed; }
  [[nodiscard]] double rate() const { return static_cast<double>(passed) / static_cast<double>(total()); }
};

struct Interval {
  double low = 0;
  double high = 1;
};

// Wilson's, at 95%. Unlike the textbook's, it holds up for few trials and at rates of 0 and 1.
[[nodiscard]] inline Interval interval_of(Score score) {
  if (score.total() == 0) return {};
  constexpr double kQuantile = 1.959963984540054;
  const double rate = score.rate();
  const double weight = kQuantile * kQuantile / static_cast<double>(score.total());
  const double middle = (rate + weight / 2) / (1 + weight);
  const double reach = std::sqrt(weight * rate * (1 - rate) + weight * weight / 4) / (1 + weight);
  return {score.passed == 0 ? 0 : middle - reach, score.failed == 0 ? 1 : middle + reach};
}

// Of one task.
struct ScorePair {
  Score before;
  Score now;
};

[[nodiscard]] inline double log_choose(std::size_t all, std::size_t some) {
  const auto log_factorial = [](std::size_t number) { return std::lgamma(static_cast<double>(number + 1)); };
  return log_factorial(all) - log_factorial(some) - log_factorial(all - some);
}

// The chance of so few passes now, or fewer, had each task's results been dealt at random between the two
// runs. This is Fisher's one-sided exact test, stratified, so that tasks may differ in how hard they are.
[[nodiscard]] inline double chance_of_drop(std::span<const ScorePair> tasks) {
  std::size_t seen = 0;
  for (const ScorePair& task : tasks) seen += task.now.passed;
  std::vector<double> chances(seen + 1);  // Of each number of passes, in the tasks so far.
  chances[0] = 1;
  for (const auto& [before, now] : tasks) {
    const Score both{before.passed + now.passed, before.failed + now.failed};
    const std::size_t dealt = now.total();
    std::vector<double> next(seen + 1);
    for (std::size_t passes = dealt - std::min(dealt, both.failed); passes <= std::min(dealt, both.passed);
         ++passes) {
      const double chance =
          std::exp(log_choose(both.passed, passes) + log_choose(both.failed, dealt - passes) -
                   log_choose(both.total(), dealt));
      for (std::size_t sum = passes; sum <= seen; ++sum) next[sum] += chances[sum - passes] * chance;
    }
    chances = std::move(next);
  }
  return std::min(std::accumulate(chances.begin(), chances.end(), 0.0), 1.0);
}

}  // namespace licol::eval
