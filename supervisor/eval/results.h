// What the trials came to, and the file that keeps it. docs/eval.md describes the format.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sandbox/os/result.h"
#include "supervisor/encoding/json.h"
#include "supervisor/eval/statistics.h"

namespace licol::eval {

using protocol::Json;

constexpr std::size_t kMostTrials = 10'000;

constexpr const char* kPassed = "passed";
constexpr const char* kFailed = "failed";
constexpr const char* kNotRun = "error";  // It says nothing about the work, and is in no rate.

struct TrialResult {
  std::string configuration;
  std::string task;
  std::size_t number = 0;  // From 1.
  std::string outcome = kNotRun;
  std::string status;  // The run's own.
  std::string reason;
  std::optional<double> steps;
  std::optional<double> tokens;
  std::optional<double> cost;
  std::optional<double> seconds;

  [[nodiscard]] std::string name() const { return fmt::format("{}+{}+{}", configuration, task, number); }
};

struct Measure {
  const char* name;
  std::optional<double> TrialResult::*member;
  int decimals;  // In the table.
};

constexpr std::array<Measure, 4> kMeasures{{{"steps", &TrialResult::steps, 1},
                                            {"tokens", &TrialResult::tokens, 0},
                                            {"cost", &TrialResult::cost, 4},
                                            {"seconds", &TrialResult::seconds, 1}}};

struct Results {
  std::string plan;         // A digest that the shards of one evaluation have in common.
  std::size_t planned = 0;  // Trials, in all shards.
  std::vector<TrialResult> trials;
};

struct Row {
  std::string configuration;
  std::string task;  // Empty for all of the configuration's.
  Score score;
  std::size_t errors = 0;
  std::array<std::optional<double>, kMeasures.size()> means;
};

// By name, with each configuration's total ahead of its tasks.
[[nodiscard]] std::vector<Row> rows_of(const Results& results);

[[nodiscard]] Json as_json(const Results& results);
Result<Results> read_results(const std::string& path);

// Fails unless the files hold every trial of one evaluation, and each only once.
Result<Results> merge_results(std::span<const std::string> paths);

}  // namespace licol::eval
