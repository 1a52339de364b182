#include "supervisor/eval/report.h"

#include <map>

#include <fmt/format.h>

#include "supervisor/cli_common/messages.h"

namespace licol::eval {
namespace {

constexpr double kFalseAlarms = 0.05;
constexpr double kRounding = 1e-9;  // Three passes against three failures have a chance of exactly 5%.
constexpr std::size_t kNameColumns = 2;

std::vector<std::string> cells_of(const Row& row) {
  const bool is_scored = row.score.total() > 0;
  const Interval interval = interval_of(row.score);
  std::vector<std::string> cells{
      printable(row.configuration),
      row.task.empty() ? "(all)" : printable(row.task),
      fmt::format("{}/{}", row.score.passed, row.score.total()),
      is_scored ? fmt::format("{:.0f}%", 100 * row.score.rate()) : "-",
      is_scored ? fmt::format("{:.0f}-{:.0f}%", 100 * interval.low, 100 * interval.high) : "-",
      std::to_string(row.errors)};
  for (std::size_t index = 0; const std::optional<double>& mean : row.means) {
    const int decimals = kMeasures.at(index++).decimals;
    cells.push_back(mean ? fmt::format("{:.{}f}", *mean, decimals) : "-");
  }
  return cells;
}

std::map<std::pair<std::string, std::string>, Score> scores_of_tasks(const Results& results) {
  std::map<std::pair<std::string, std::string>, Score> scores;
  for (const Row& row : rows_of(results)) {
    if (!row.task.empty() && row.score.total() > 0) scores[{row.configuration, row.task}] = row.score;
  }
  return scores;
}

}  // namespace

std::string as_table(const std::vector<Row>& rows) {
  std::vector<std::vector<std::string>> lines{
      {"configuration", "task", "passed", "rate", "interval", "errors"}};
  for (const Measure& measure : kMeasures) lines.front().emplace_back(measure.name);
  for (const Row& row : rows) lines.push_back(cells_of(row));
  std::vector<std::size_t> widths(lines.front().size());
  for (const auto& cells : lines) {
    for (std::size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], cells[column].size());
  }
  std::string table;
  for (const auto& cells : lines) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const std::string padding(widths[column] - cells[column].size(), ' ');
      table += column < kNameColumns ? cells[column] + padding : padding + cells[column];
      table += column + 1 < widths.size() ? "  " : "\n";
    }
  }
  return table;
}

std::vector<Comparison> compare(const Results& baseline, const Results& results, bool is_strict) {
  const auto earlier = scores_of_tasks(baseline);
  const auto current = scores_of_tasks(results);
  std::vector<Comparison> comparisons;
  std::map<std::string, std::vector<ScorePair>> pairs;
  std::size_t common = 0;
  for (const auto& [names, now] : current) {
    if (!earlier.contains(names)) continue;
    const auto& [configuration, task] = names;
    const Score before = earlier.at(names);
    if (!pairs.contains(configuration)) comparisons.push_back({configuration});
    pairs[configuration].push_back({before, now});
    Comparison& sum = comparisons.back();
    sum.before = {sum.before.passed + before.passed, sum.before.failed + before.failed};
    sum.now = {sum.now.passed + now.passed, sum.now.failed + now.failed};
    if (now.passed * before.total() < before.passed * now.total()) sum.lower_tasks.push_back(task);
    ++common;
  }
  if (common < std::max(earlier.size(), current.size()))
    say("not compared: {} scored only in the baseline, and {} only now",
        count_of(earlier.size() - common, "task"), current.size() - common);
  for (Comparison& comparison : comparisons) {
    comparison.chance = chance_of_drop(pairs[comparison.configuration]);
    // Each configuration is one more chance of a false alarm.
    comparison.is_regression =
        comparison.chance * static_cast<double>(comparisons.size()) <= kFalseAlarms + kRounding ||
        (is_strict && !comparison.lower_tasks.empty());
  }
  return comparisons;
}

std::string describe_comparison(const Comparison& comparison) {
  const auto& [configuration, before, now, chance, lower_tasks, is_regression] = comparison;
  return fmt::format("{}: {}: {}/{} against the baseline's {}/{}, p = {:.2g}{}{}", configuration,
                     is_regression ? "regression" : "no regression", now.passed, now.total(), before.passed,
                     before.total(), chance, lower_tasks.empty() ? "" : "; lower in ",
                     fmt::join(lower_tasks, ", "));
}

Json as_json(const std::vector<Comparison>& comparisons) {
  Json list = Json::array();
  for (const Comparison& comparison : comparisons) {
    Json& fields = list.emplace_back();
    fields["configuration"] = comparison.configuration;
    fields["regression"] = comparison.is_regression;
    fields["p"] = comparison.chance;
    fields["lower_tasks"] = comparison.lower_tasks;
  }
  return list;
}

}  // namespace licol::eval
