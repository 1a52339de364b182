#include "policy/options/plan.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/options/layer.h"
#include "policy/options/value_reader.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

constexpr std::size_t kMostSteps = 200;
constexpr std::size_t kLongestStepName = 100;
constexpr std::size_t kLongestStepText = 64 << 10;
constexpr std::uint64_t kUsualRetries = 2;
constexpr const char* kStepRemedy = "start each step with [[step]] on a line of its own";

tl::unexpected<Error> refuse_step_key(const std::string& key, const Origin& origin) {
  const std::vector<std::string_view> keys{"name",    "task",    "run",        "verify",
                                           "retries", "approve", "idempotent", "net"};
  return refuse(origin, "unknown key " + excerpt(key) + " in a step", suggest_key(key, keys));
}

}  // namespace

Result<> ValueReader::read_step_key(const Node& node, PlanStep& step) const {
  const Key key{"step", node.key};
  if (node.key == "net") return read(AllowKey{{key.table, key.name}}, node, step.net);
  if (node.key == "retries") {
    Limit<std::uint64_t> retries;
    return read(NumberKey{{{key.table, key.name}}, 0, 100}, node, retries).map([&] {
      step.retries = retries->value;
    });
  }
  if (node.key == "approve" || node.key == "idempotent") {
    return expect(key, node, {Node::Type::boolean}, "true").map([&] {
      (node.key == "approve" ? step.approve : step.idempotent) = node.text == "true";
    });
  }
  const std::map<std::string_view, std::string*> texts{
      {"name", &step.name}, {"task", &step.task}, {"run", &step.run}, {"verify", &step.verify}};
  if (!texts.contains(node.key)) return refuse_step_key(node.key, origin_of(node));
  TRY(expect(key, node, {Node::Type::string}, R"("text")"));
  TRY(check_entries(key, {.children = {node}}, node.key == "name" ? kLongestStepName : kLongestStepText));
  // An empty check would pass anything.
  if (is_blank(node.text))
    return refuse(origin_of(node), key.dotted() + " is empty", "fill it in, or remove it");
  *texts.at(node.key) = node.text;
  return {};
}

Result<PlanStep> ValueReader::read_step(const Node& table) const {
  if (table.type != Node::Type::table) return refuse(origin_of(table), "a step must be a table", kStepRemedy);
  PlanStep step{.origin = origin_of(table)};
  // A command that has failed may have done part of its work, so it runs again only if the plan says so.
  if (std::ranges::count(table.children, "run", &Node::key) == 0) step.retries = kUsualRetries;
  for (const Node& node : table.children) TRY(read_step_key(node, step));
  if (step.task.empty() == step.run.empty())
    return refuse(step.origin, "a step needs either task or run, and not both",
                  R"(write task = "TEXT" for the model, or run = "COMMAND")");
  return step;
}

Result<std::vector<PlanStep>> read_plan(std::string_view text, const Origin& file, const Context& context) {
  const auto root = TRY(parse_document(text, file));
  std::vector<std::string> notices;
  const ValueReader reader(context, file, ValueReader::Source::file, notices);
  std::vector<PlanStep> steps;
  for (const Node& node : root.children) {
    const Origin origin = reader.origin_of(node);
    if (node.key == "version") {
      TRY(check_version(node, origin));
      continue;
    }
    if (node.key != "step")
      return refuse(origin, "unknown key " + excerpt(node.key) + " in a plan", kStepRemedy);
    if (node.type != Node::Type::list) return refuse(origin, "step must be a list of tables", kStepRemedy);
    if (node.children.size() > kMostSteps)
      return refuse(origin, fmt::format("the plan has more than {} steps", kMostSteps), "split it");
    for (const Node& table : node.children) {
      auto step = TRY(reader.read_step(table));
      if (step.name.empty()) step.name = std::to_string(steps.size() + 1);
      if (std::ranges::count(steps, step.name, &PlanStep::name) > 0)
        return refuse(step.origin, "two steps are named " + excerpt(step.name),
                      "give each a name of its own");
      steps.push_back(std::move(step));
    }
  }
  if (steps.empty()) return refuse(file, "the plan has no steps", kStepRemedy);
  return steps;
}

}  // namespace licol::policy
