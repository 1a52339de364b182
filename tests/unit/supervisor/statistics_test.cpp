#include "supervisor/eval/statistics.h"

#include <gtest/gtest.h>

namespace licol::eval {
namespace {

double chance_in(const std::vector<ScorePair>& tasks) {
  return chance_of_drop(tasks);
}

TEST(Statistics, TheIntervalIsWilsons) {
  EXPECT_NEAR(interval_of({81, 182}).low, 0.2553, 1e-4);
  EXPECT_NEAR(interval_of({81, 182}).high, 0.3662, 1e-4);
  EXPECT_EQ(interval_of({0, 20}).low, 0);
  EXPECT_NEAR(interval_of({0, 20}).high, 0.1611, 1e-4);
  EXPECT_NEAR(interval_of({5, 0}).low, 0.5655, 1e-4);
  EXPECT_EQ(interval_of({5, 0}).high, 1);
  EXPECT_EQ(interval_of({}).high - interval_of({}).low, 1);
}

TEST(Statistics, ForOneTaskTheTestIsFishers) {
  EXPECT_NEAR(chance_in({{{3, 1}, {1, 3}}}), 17.0 / 70, 1e-12);
  EXPECT_NEAR(chance_in({{{5, 0}, {0, 5}}}), 1.0 / 252, 1e-12);
  EXPECT_NEAR(chance_in({{{4, 0}, {0, 1}}}), 1.0 / 5, 1e-12);
  EXPECT_NEAR(chance_in({{{0, 5}, {5, 0}}}), 1, 1e-12);
  EXPECT_NEAR(chance_in({{{500, 500}, {500, 500}}}), 0.5178, 1e-4);
}

TEST(Statistics, SmallDropsAddUpAndSteadyTasksHideNone) {
  EXPECT_NEAR(chance_in(std::vector<ScorePair>(5, {{1, 0}, {0, 1}})), 1.0 / 32, 1e-12);
  std::vector<ScorePair> tasks(200, {{5, 0}, {5, 0}});
  // More trials of a hard task lower the overall rate, and are no drop.
  tasks.push_back({{0, 1}, {0, 900}});
  EXPECT_NEAR(chance_in(tasks), 1, 1e-9);
  tasks.push_back({{5, 0}, {0, 5}});
  EXPECT_NEAR(chance_in(tasks), 1.0 / 252, 1e-9);
}

TEST(Statistics, FalseAlarmsStayWithinTheLevel) {
  constexpr std::size_t kTrials = 6;
  const auto likelihood = [](std::size_t passed, double rate) {
    return std::exp(log_choose(kTrials, passed)) * std::pow(rate, passed) *
           std::pow(1 - rate, kTrials - passed);
  };
  double alarms = 0;
  // Every way in which two unchanged tasks, an even one and an easy one, can come out twice.
  for (std::size_t way = 0; way < 7 * 7 * 7 * 7; ++way) {
    const auto score = [&](std::size_t place) { return Score{way / place % 7, kTrials - way / place % 7}; };
    if (chance_in({{score(1), score(7)}, {score(49), score(343)}}) > 0.05) continue;
    alarms += likelihood(score(1).passed, 0.5) * likelihood(score(7).passed, 0.5) *
              likelihood(score(49).passed, 0.8) * likelihood(score(343).passed, 0.8);
  }
  EXPECT_GT(alarms, 0.005);
  EXPECT_LE(alarms, 0.05);
}

}  // namespace
}  // namespace licol::eval
