// .claude/settings.json, .mcp.json and [calls].
#include <gmock/gmock.h>

#include "policy/commands/call_rules.h"
#include "policy/extensions/extensions.h"
#include "unit/policy/fixture.h"

namespace licol::policy {
namespace {

class SetupPolicy : public PolicyTest {
 protected:
  SetupPolicy() { use_agent_with_trusted_setup(); }
  void write(const std::string& name, const std::string& text) const {
    test::write_file(context.workspace + '/' + name, text);
  }
};

TEST_F(SetupPolicy, ABrokenRuleOrHookStopsTheRun) {
  for (const auto& [text, fault] :
       {std::pair(R"({"hooks": {"Stop": [}})", "settings.json:1"),
        {R"({"hook": {}})", "did you mean \"hooks\""},
        {R"({"hooks": {"Stop": {}}})", "must be a list"},
        {R"({"hooks": {"Stop": [{"type": "command", "command": "a"}]}})", "has no hooks"},
        {R"({"hooks": {"Stop": [{"matcher": "(", "hooks": []}]}})", "no regular expression"},
        {R"({"hooks": {"Stop": [{"hooks": [{"type": "command"}]}]}})", "needs a command"},
        {R"({"hooks": {"PreToolUse": [{"hooks": [{"type": "prompt"}]}]}})", "no hook of the type"},
        {R"({"permissions": {"deny": ["Bash(rm"]}})", "is not a rule"},
        {"\xEF\xBB\xBF{\r\n\"hooks\": {\"Notification\": []}}\r\n", "(accepted)"}}) {
    write(".claude/settings.json", text);
    EXPECT_THAT(refusal(), testing::HasSubstr(fault));
  }
}

TEST_F(SetupPolicy, AMatcherThatCanNeverMatchIsNamed) {
  write(
      ".claude/settings.json",
      R"({"hooks": {"PreToolUse": [{"matcher": "bash", "hooks": []}, {"matcher": "Bash.", "hooks": []}]}})");
  EXPECT_THAT(loaded().notices, testing::ElementsAre(testing::HasSubstr("\"Bash.\" names no tool")));
}

TEST_F(SetupPolicy, TheUsersSettingsForClaudeCodeGrantNothing) {
  test::write_file(context.home + "/.claude/settings.json",
                   R"json({"permissions": {"allow": ["mcp__a", "Read(//opt/**)"], "deny": ["mcp__b"]}})json");
  const Policy policy = merged();
  EXPECT_TRUE(policy.calls.allow.empty() && policy.files.read.empty());
  EXPECT_EQ(judge_call(policy.calls, "mcp__b__any").value().verdict, Verdict::deny);
  EXPECT_FALSE(judge_call(policy.calls, "mcp__bb__any"));
}

TEST_F(SetupPolicy, AHooksScriptsAreFoundInItsCommand) {
  write(".claude/settings.json", R"({"hooks": {"Stop": [{"hooks": [{"type": "command",
    "command": "\"$CLAUDE_PROJECT_DIR\"/bin/a -x log.txt | uv run b.py >c.js; bash ~/d; grep -r e src/"}]}]}})");
  EXPECT_THAT(
      merged().agent.hooks.at(0).scripts,
      testing::ElementsAre(context.workspace + "/bin/a", context.workspace + "/b.py", context.home + "/d"));
}

TEST_F(SetupPolicy, AScriptIsFoundPastWrappersOptionsAndChangesOfFolder) {
  const std::string script = test::write_script(context.workspace + "/s/a", "");
  for (const char* line : {"\"$(git rev-parse --show-toplevel)\"/s/a", "$PWD/s/a", "cd s && ./a",
                           "cd s; sh -e a", "timeout 5 s/a"})
    EXPECT_THAT(scripts_in(line, context).paths, testing::ElementsAre(script)) << line;
  EXPECT_EQ(scripts_in("$DIR/a", context).unknown, "$DIR/a");
}

TEST_F(SetupPolicy, ARuleOnASkillHoldsWithAnyArguments) {
  write(".claude/settings.json", R"json({"permissions": {"deny": ["Skill(a:*)", "Skill(b *)"]}})json");
  for (const char* call : {"Skill(a)", "Skill(a:inner)", "Skill(b)"})
    EXPECT_TRUE(judge_call(merged().calls, call)) << call;
}

TEST_F(SetupPolicy, TheCeilingBoundsServersAndCalls) {
  context.variables["REGION"] = "eu";
  write(".mcp.json",
        R"({"mcpServers": {"a": {"type": "http", "url": "https://${REGION}.${DOMAIN:-a.test}/mcp"}}})");
  user("[calls]\nallow = ['mcp__*']");
  EXPECT_EQ(merged().agent.servers.at(0).url, "https://eu.a.test/mcp");
  system("ceiling.toml", "[network]\nallow = ['llm.test']");
  EXPECT_THAT(refusal(), testing::HasSubstr("eu.a.test"));
  system("ceiling.toml", "[environment]\npass = ['PATH']");
  EXPECT_THAT(refusal(), testing::HasSubstr("REGION"));
  system("ceiling.toml", "[calls]\nallow = ['mcp__a__read*']");
  EXPECT_EQ(judge_call(merged().calls, "mcp__a__read_mail").value().verdict, Verdict::allow);
  EXPECT_EQ(judge_call(merged().calls, "mcp__a__send").value().verdict, Verdict::deny);
}

}  // namespace
}  // namespace licol::policy
