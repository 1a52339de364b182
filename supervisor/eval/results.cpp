#include "supervisor/eval/results.h"

#include <map>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::eval {
namespace {

constexpr int kResultsVersion = 1;
constexpr std::size_t kLargestResults = 64 << 20;

Json or_null(std::optional<double> value) {
  if (!value) return nullptr;
  // A reader with types expects 3 tokens, and not 3.0.
  const bool is_count = *value >= 0 && *value < 1e15 && *value == std::floor(*value);
  return is_count ? Json(static_cast<std::uint64_t>(*value)) : Json(*value);
}

Row sum_up(Row row, const std::vector<const TrialResult*>& trials) {
  for (const TrialResult* trial : trials)
    ++(trial->outcome == kPassed   ? row.score.passed
       : trial->outcome == kFailed ? row.score.failed
                                   : row.errors);
  for (std::size_t index = 0; index < kMeasures.size(); ++index) {
    double sum = 0;
    double count = 0;
    for (const TrialResult* trial : trials) {
      const std::optional<double>& value = trial->*kMeasures[index].member;
      if (!value || trial->outcome == kNotRun) continue;
      sum += *value;
      ++count;
    }
    if (count > 0) row.means[index] = sum / count;
  }
  return row;
}

Json row_as_json(const Row& row) {
  Json fields;
  fields["configuration"] = row.configuration;
  fields["task"] = row.task.empty() ? Json() : Json(row.task);
  fields["passed"] = row.score.passed;
  fields["failed"] = row.score.failed;
  fields["errors"] = row.errors;
  fields["rate"] = row.score.total() > 0 ? Json(row.score.rate()) : Json();
  fields["low"] = interval_of(row.score).low;
  fields["high"] = interval_of(row.score).high;
  for (std::size_t index = 0; index < kMeasures.size(); ++index)
    fields[kMeasures[index].name] = or_null(row.means[index]);
  return fields;
}

void for_each_label(auto& trial, const auto& visit) {
  visit("configuration", trial.configuration);
  visit("task", trial.task);
  visit("trial", trial.number);
  visit("outcome", trial.outcome);
  visit("status", trial.status);
  visit("reason", trial.reason);
}

// The unordered kind, which neither deep nesting nor many keys can trouble. It throws at a wrong type.
Result<Results> results_from(const nlohmann::json& saved) {
  if (saved.at("version").get<double>() != kResultsVersion) return fail("its version is not 1");
  Results results{saved.at("plan").get<std::string>()};
  protocol::read_field(saved.at("planned"), results.planned);
  if (saved.at("trials").size() > kMostTrials) return fail("it has more than {} trials", kMostTrials);
  for (const nlohmann::json& fields : saved.at("trials")) {
    TrialResult& trial = results.trials.emplace_back();
    for_each_label(trial,
                   [&](const char* name, auto& label) { protocol::read_field(fields.at(name), label); });
    if (trial.task.empty() || !contains(std::array{kPassed, kFailed, kNotRun}, trial.outcome))
      return fail("{} has no task, or an unknown outcome", trial.name());
    for (const Measure& measure : kMeasures) {
      if (!fields.at(measure.name).is_null()) trial.*measure.member = fields.at(measure.name).get<double>();
    }
  }
  return results;
}

}  // namespace

std::vector<Row> rows_of(const Results& results) {
  std::map<std::pair<std::string, std::string>, std::vector<const TrialResult*>> groups;
  for (const TrialResult& trial : results.trials) {
    groups[{trial.configuration, ""}].push_back(&trial);
    groups[{trial.configuration, trial.task}].push_back(&trial);
  }
  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (const auto& [names, trials] : groups) rows.push_back(sum_up({names.first, names.second}, trials));
  return rows;
}

Json as_json(const Results& results) {
  Json saved;
  saved["version"] = kResultsVersion;
  saved["plan"] = results.plan;
  saved["planned"] = results.planned;
  saved["summary"] = Json::array();
  for (const Row& row : rows_of(results)) saved["summary"].push_back(row_as_json(row));
  saved["trials"] = Json::array();
  for (const TrialResult& trial : results.trials) {
    Json& fields = saved["trials"].emplace_back();
    for_each_label(trial, [&](const char* name, const auto& label) { fields[name] = label; });
    for (const Measure& measure : kMeasures) fields[measure.name] = or_null(trial.*measure.member);
  }
  return saved;
}

Result<Results> read_results(const std::string& path) {
  const std::string text = TRY(read_file(AT_FDCWD, path, kLargestResults));
  Result<Results> results;
  try {
    results = results_from(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    results = fail("{:.200}", trim(cause.substr(cause.find(']') + 1)));
  }
  if (!results) return fail("{} is not what `licol eval --save` writes: {}", path, results.error().message);
  return results;
}

Result<Results> merge_results(std::span<const std::string> paths) {
  Results merged;
  std::map<std::string, TrialResult> trials;
  for (const std::string& path : paths) {
    Results shard = TRY(read_results(path));
    if (&path == &paths.front()) merged = {shard.plan, shard.planned};
    if (shard.plan != merged.plan || shard.planned != merged.planned)
      return fail("{} and {} are not of the same suite, model and trials", paths.front(), path);
    for (const TrialResult& trial : shard.trials) {
      if (!trials.emplace(trial.name(), trial).second)
        return fail("{} repeats the trial {}; name each shard once", path, trial.name());
    }
  }
  if (trials.size() != merged.planned)
    return fail("these results hold {} of {} trials; name every shard", trials.size(), merged.planned);
  for (auto& [name, trial] : trials) merged.trials.push_back(std::move(trial));
  return merged;
}

}  // namespace licol::eval
