#include "e2e/agent_fixture.h"

#include <filesystem>

namespace licol::test {

using nlohmann::json;

json says(const std::string& text) {
  return {{"say", text}};
}

json calls(const std::string& tool, const json& arguments) {
  return {{"calls", json::array({json::array({tool, arguments})})}};
}

json runs(const std::string& command) {
  return calls("bash", {{"command", command}});
}

AgentTest::AgentTest() {
  base_.variables["OPENAI_API_KEY"] = base_.variables["ANTHROPIC_API_KEY"] = kModelKey;
}

void AgentTest::TearDown() {
  expect_no_rejection();
  model_.reset();
  wait_until_alone();
  WrapTest::TearDown();
}

void AgentTest::expect_no_rejection() const {
  for (const json& request : requests()) EXPECT_EQ(request["rejected"], nullptr) << request["request"];
}

void AgentTest::start_model(const Words& how) {
  model_.reset();
  const std::string server = LICOL_SOURCE_FOLDER "/tests/harness/strict_model";
  write_file(outside_ + "/port", "");
  model_.emplace(
      Start{Words{"sh", "-c", "exec python3 -BS \"$@\" >port", "sh", server, how[0], "script", "log"} +
                Words(how.begin() + 1, how.end()),
            {{"PATH", "/usr/bin:/bin"}},
            outside_});
  wait_until([&] { return contents_of(outside_ + "/port").ends_with('\n'); }, "the model");
  port_ = std::to_string(std::stoi(contents_of(outside_ + "/port")));
}

void AgentTest::script(const Records& turns, const json& more) {
  expect_no_rejection();
  json whole{{"turns", turns}, {"key", kModelKey}};
  whole.update(more);
  write_file(outside_ + "/script", whole.dump());
  write_file(outside_ + "/log", "");
  if (!model_) start_model();
}

Start AgentTest::agent(const Words& arguments) const {
  return licol(Words{"agent", "--provider", provider_, "--model", "scripted", "--base-url",
                     "http://127.0.0.1:" + port_} +
               arguments);
}

Outcome AgentTest::work(const Records& turns, const Words& options) {
  script(turns);
  return run(agent(options + Words{"go"}));
}

void AgentTest::trust() const {
  ASSERT_EQ(run(licol({"trust", "--yes"})).status, 0);
}

Records AgentTest::requests() const {
  Records found;
  const std::string log = contents_of(outside_ + "/log");
  for (const std::string& line : Outcome{.output = log.substr(0, log.rfind('\n') + 1)}.lines())
    found.push_back(json::parse(line));
  return found;
}

Words AgentTest::results() const {
  Words found;
  for (const json& request : requests()) {
    for (const json& result : request["results"]) found.push_back(result);
  }
  return found;
}

json AgentTest::summary() const {
  return json::parse(run(licol({"log", "--summary", "--json"})).output);
}

std::string AgentTest::run_folder() const {
  const std::filesystem::directory_iterator workspaces(home_ + "/.local/state/licol/runs");
  return workspaces->path() / summary()["run"].get<std::string>();
}

}  // namespace licol::test
