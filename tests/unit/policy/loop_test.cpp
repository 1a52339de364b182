// The keys of `licol agent`, and its plan.
#include <gmock/gmock.h>

#include "unit/policy/fixture.h"

namespace licol::policy {
namespace {

class LoopPolicy : public PolicyTest {
 protected:
  LoopPolicy() {
    flags.is_own_agent = true;
    flags.given["--model"] = {"any"};
    flags.given["--base-url"] = {"http://localhost:1234"};
  }
};

TEST_F(LoopPolicy, ACallHasFiveMinutesAndTwoHundredLines) {
  const Policy policy = merged();
  EXPECT_EQ(policy.limits.tool_time.value().value, std::chrono::minutes(5));
  EXPECT_EQ(policy.limits.tool_output_lines.value().value, 200);
}

TEST_F(LoopPolicy, AProjectOnlyTightens) {
  user(
      "[agent]\nmode = 'edit'\ntools = ['read', 'bash']\nmax_steps = 50\nprices = { any = { input = 3, "
      "output = 15 } }");
  project(
      "[agent]\nmode = 'auto'\ntools = ['read', 'write']\nmax_steps = 51\nretries = 1\nprovider = "
      "'anthropic'\n"
      "prices = { any = { input = 0, output = 0 } }");
  const LoopSettings loop = merged().agent.loop;
  EXPECT_EQ(loop.mode.value, PermissionMode::edit);
  EXPECT_EQ(loop.tools.value().value, std::vector<std::string>{"read"});
  EXPECT_EQ(loop.max_steps.value().value, 50);
  EXPECT_EQ(loop.retries.value().value, 1);
  EXPECT_EQ(loop.provider.value().value, "openai");
  EXPECT_EQ(loop.prices.at("any").value.output, 15);
}

TEST_F(LoopPolicy, TheCeilingBoundsFlagsAndPlans) {
  system("ceiling.toml",
         "[agent]\nmode = 'ask'\ntools = ['read']\nmax_tokens = 9\n[network]\nallow = ['a.test']");
  flags.given["--mode"] = {"auto"};
  flags.given["--max-tokens"] = {"10"};
  const LoopSettings loop = merged().agent.loop;
  EXPECT_EQ(loop.mode.value, PermissionMode::ask);
  EXPECT_EQ(loop.tools.value().value, std::vector<std::string>{"read"});
  EXPECT_EQ(loop.max_tokens.value().value, 9);
  plan("[[step]]\nrun = 'true'\nnet = ['b.test']");
  EXPECT_THAT(refusal(), testing::HasSubstr("b.test"));
}

TEST_F(LoopPolicy, ABadValueIsNamedWithItsLine) {
  for (const auto& [line, message] : {std::pair("mode = 'yolo'", R"("read-only", "ask", "edit" or "auto")"),
                                      {"tools = ['grep']", "choose from read"},
                                      {"max_steps = 0", "from 1 to"},
                                      {"max_cost = nan", "US dollars"},
                                      {"prices = { a = { input = 1 } }", "needs input and output"},
                                      {"prices = { gpt-4.1 = { input = 1, output = 1 } }", "in quotes"}}) {
    user(std::string("[agent]\n") + line);
    EXPECT_THAT(refusal(), testing::AllOf(testing::HasSubstr("policy.toml:2"), testing::HasSubstr(message)));
  }
}

TEST_F(LoopPolicy, APlanReadsTheSameHoweverItWasSaved) {
  for (const char* text : {"[[step]]\ntask = '''\na\nb'''\nnet = ['a.test']",
                           "\xEF\xBB\xBF[[step]]\r\ntask = '''\r\na\r\nb'''\r\nnet = ['a.test']\r\n"}) {
    plan(text);
    const PlanStep step = merged().plan.at(0);
    EXPECT_EQ(step.task, "a\nb");
    EXPECT_EQ(step.retries, 2);
    EXPECT_EQ(values_of(step.net), std::vector<std::string>{"a.test"});
  }
}

TEST_F(LoopPolicy, ABadPlanSaysWhatIsWrong) {
  for (const auto& [text, message] : {std::pair("", "has no steps"),
                                      {"[step]\ntask = 'a'", "[[step]]"},
                                      {"[[step]]\ntask = 'a'\nverfy = 'b'", "did you mean \"verify\""},
                                      {"[[step]]\ntask = 'a'\nrun = 'b'", "not both"},
                                      {"[[step]]\ntask = 'a'\nverify = ' '", "is empty"},
                                      {"[[step]]\ntask = 'a'\napprove = 'yes'", "plan.toml:3"},
                                      {"version = 2\n[[step]]\ntask = 'a'", "version"}}) {
    plan(text);
    EXPECT_THAT(refusal(), testing::HasSubstr(message));
  }
}

}  // namespace
}  // namespace licol::policy
