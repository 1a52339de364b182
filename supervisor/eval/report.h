// The results for people, and against a baseline.
#pragma once

#include "supervisor/eval/results.h"

namespace licol::eval {

// Safe to print.
[[nodiscard]] std::string as_table(const std::vector<Row>& rows);

// Of one configuration, in the tasks that both runs have scored.
struct Comparison {
  std::string configuration;
  Score before;
  Score now;
  double chance = 1;
  std::vector<std::string> lower_tasks;
  bool is_regression = false;
};

// Tells the user of the tasks that only one side has.
[[nodiscard]] std::vector<Comparison> compare(const Results& baseline, const Results& results,
                                              bool is_strict);

[[nodiscard]] std::string describe_comparison(const Comparison& comparison);
[[nodiscard]] Json as_json(const std::vector<Comparison>& comparisons);

}  // namespace licol::eval
