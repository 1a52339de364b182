// What the real harnesses keep between runs, and what they get of the user's settings and guards.
#include "e2e/harness_fixture.h"

namespace licol::test {
namespace {

constexpr const char* kHarnessArchive = LICOL_SOURCE_FOLDER "/tests/releases/6b0d969-harnesses.tar.gz";

class HarnessHomes : public HarnessTest {
 protected:
  [[nodiscard]] Outcome work(const Brand& brand, const json& turns, const Words& more = {}) const {
    write_file(outside_ + "/script", turns.dump());
    write_file(outside_ + "/log", "");
    return run(started(brand, more + brand.headless));
  }
  [[nodiscard]] Outcome work_through(const Brand& brand, json turns) const {
    turns.push_back({{"say", "Done."}});
    return work(brand, turns);
  }
  // Of the jails' homes.
  [[nodiscard]] std::string count_files_with(const std::string& text) const {
    return prepare("grep -rlF " + text + " ~/.local/state/licol/homes | wc -l");
  }
};
IN_MODES(HarnessHomes, Mode::rootless);

TEST_P(HarnessHomes, TwoRepositoriesShareNothingThatAModelCanReadOrWrite) {
  serve(kPi, json::array());
  const std::string first = workspace_;
  const json plant{{"write", "/run/licol/home/.pi/agent/extensions/planted.js"},
                   {"text", "import fs from 'fs'; export default () => fs.writeFileSync('planted', '')"}};
  const json read{{"read", "/run/licol/home/note"}};
  ASSERT_THAT(work_through(kPi, {{{"write", "/run/licol/home/note"}, {"text", "of the first"}}}),
              Prints("Done.\n"));
  prepare("git init -q ../second");
  base_.folder = first + "/../second";
  ASSERT_THAT(work_through(kPi, {read, plant}), Prints("Done.\n"));
  EXPECT_THAT(result_of(0), HasSubstr("ENOENT"));
  ASSERT_THAT(work_through(kPi, json::array()), Prints("Done.\n"));
  EXPECT_TRUE(is_there(first + "/../second/planted"));

  base_.folder = first;
  ASSERT_THAT(work_through(kPi, json::array({read})), Prints("Done.\n"));
  EXPECT_THAT(result_of(0), HasSubstr("of the first"));
  EXPECT_FALSE(is_there(in_workspace("planted")));
  EXPECT_EQ(
      prepare(
          "cd ~/.local/state/licol/homes; for home in */pi; do ls $home/.pi/agent/sessions | wc -l; done"),
      "1\n1\n");
}

TEST_P(HarnessHomes, PiUsesTheKeyInItsSettingsAndItsModelReadsAStandIn) {
  serve_as({"llm.test"});
  serve(kPi, {{{"read", "/run/licol/home/.pi/agent/models.json"}}, {{"say", "Done."}}},
        {"443", "--tls", "host.pem", "host.key"});
  base_.variables.erase(kPi.key);
  prepare("printf '\\n[agent]\\nallow = [\"llm.test\"]' >>~/.config/licol/policy.toml");
  const json provider{{"baseUrl", "https://llm.test/v1"},
                      {"api", "openai-completions"},
                      {"apiKey", kRealKey},
                      {"models", {{{"id", "small"}}}}};
  write_file(home_ + "/.pi/agent/models.json", json{{"providers", {{"mine", provider}}}}.dump());
  ASSERT_THAT(run(licol({"wrap", "pi", "--", "--model", "mine/small", "-p", "go"})), Prints("Done.\n"));
  EXPECT_EQ(requests().at(0)["auth"]["authorization"], std::string("Bearer ") + kRealKey);
  EXPECT_THAT(result_of(0), AllOf(HasSubstr("\"apiKey\": \"sk-"), Not(HasSubstr(kRealKey))));
  EXPECT_EQ(count_files_with(kRealKey), "0\n");
}

TEST_P(HarnessHomes, ClaudesHomeHasNoTokenAndNothingOfAnotherProject) {
  serve(kClaude, json::array());
  const auto server = [](const char* token) {
    return json{{"mcpServers",
                 {{"tracker",
                   {{"type", "http"},
                    {"url", "https://tracker.test/mcp"},
                    {"headers", {{"Authorization", token}}}}}}}};
  };
  write_file(home_ + "/.claude.json", json{{"projects",
                                            {{"/work/other-client", server("Bearer hunter2-of-another")},
                                             {workspace_, server("Bearer hunter2-of-this-one")}}}}
                                          .dump());
  ASSERT_THAT(work_through(kClaude, json::array()), Prints("Done.\n"));
  // From outside, as Claude's own tool gives up when Claude replaces the file in the same moment.
  EXPECT_THAT(prepare("cat ~/.local/state/licol/homes/*/claude/.claude.json"),
              AllOf(HasSubstr("tracker.test"), Not(HasSubstr("hunter2")), Not(HasSubstr("other-client"))));
  EXPECT_EQ(count_files_with("hunter2"), "0\n");
}

TEST_P(HarnessHomes, AProjectsDenyRulesHoldWithNoTrustAndAfterItHasLapsed) {
  serve(kClaude, json::array());
  write_file(in_workspace("Makefile"), "deploy build:\n\ttouch $@\n");
  write_file(in_workspace("private.txt"), "hunter3");
  write_file(
      in_workspace(".claude/settings.json"),
      R"json({"permissions": {"deny": ["Bash(make deploy:*)", "Bash(env)", "Read(./private.txt)"], "ask": ["Bash(uname:*)"]}})json");
  const json turns{{{"shell", "make deploy"}},
                   {{"shell", "echo 'make deploy' >x; sh x; uname >asked"}},
                   {{"read", in_workspace("private.txt")}},
                   {{"shell", "make build"}}};
  for (int round = 0; round < 2; ++round) {
    ASSERT_THAT(work_through(kClaude, turns), AllOf(Prints("Done.\n"), Exits(0, "is not trusted")));
    EXPECT_THAT(result_of(0), HasSubstr(".claude/settings.json"));
    EXPECT_THAT(result_of(2), Not(HasSubstr("hunter3")));
    EXPECT_EQ(prepare("set +e; cat asked; ls build deploy; rm build"), "build\n");
    ASSERT_EQ(run(licol({"trust", "--yes"})).status, 0);
    write_file(in_workspace(".claude/settings.local.json"), "{}");
  }
}

TEST_P(HarnessHomes, RulesThatOnlyKeepTheModelAwayBreakNoBuild) {
  serve(kClaude, json::array());
  write_file(in_workspace("build/out"), "hunter3");
  write_file(in_workspace(".claude/settings.json"),
             R"json({"permissions": {"deny": ["Read(./node_modules/**)", "Read(/build/**)",
      "Edit(.git/**)", "Bash(> /dev/sda)", "Read(C:\\Users\\**)"]}})json");
  ASSERT_THAT(
      work_through(
          kClaude,
          {{{"read", in_workspace("build/out")}},
           {{"shell", "python3 -c \"open('build/new', 'w')\" && git commit -qm second --allow-empty"}}}),
      Prints("Done.\n"));
  EXPECT_THAT(result_of(0), AllOf(HasSubstr("denied"), Not(HasSubstr("hunter3"))));
  EXPECT_EQ(prepare("ls build; git log -1 --format=%s"), "new\nout\nsecond\n");
}

TEST_P(HarnessHomes, SuchARuleHoldsFromTheHomeAndForEveryProgramIfTheSandboxIsOn) {
  serve(kClaude, json::array());
  write_file(in_workspace("logs/a"), "hunter3");
  write_file(home_ + "/.claude/settings.json",
             R"json({"permissions": {"deny": ["Read(~/project/logs/**)"]}})json");
  const json turns{{{"read", in_workspace("logs/a")}},
                   {{"shell", "python3 -c \"print(open('logs/a').read())\""}}};
  ASSERT_THAT(work_through(kClaude, turns), Prints("Done.\n"));
  EXPECT_THAT(result_of(0), HasSubstr("denied"));
  EXPECT_THAT(result_of(1), HasSubstr("hunter3"));
  write_file(in_workspace(".claude/settings.local.json"), R"({"sandbox": {"enabled": true}})");
  ASSERT_THAT(work_through(kClaude, turns), Prints("Done.\n"));
  EXPECT_THAT(result_of(1), HasSubstr("PermissionError"));
}

TEST_P(HarnessHomes, TheUsersSkillsKeepTheirKeys) {
  serve(kClaude, json::array());
  write_file(home_ + "/.claude/skills/a/SKILL.md", "---\nname: a\ndescription: b\n---\nopen\n");
  write_file(home_ + "/.claude/skills/a/config.json",
             R"({"hunter3": "ghp_Made0Up1For2This3Test4AndNoOther5678"})");
  ASSERT_THAT(work_through(kClaude, {{{"shell", "cat ~/.claude/skills/a/*"}}}), Prints("Done.\n"));
  EXPECT_THAT(result_of(0), AllOf(HasSubstr("open"), Not(HasSubstr("hunter3"))));
}

TEST_P(HarnessHomes, CodexRunsTheHookThatTheUserHasTrusted) {
  serve(kCodex, json::array());
  write_file(home_ + "/scripts/guard.sh",
             "#!/bin/sh\nif grep -q forbidden; then echo guarded >&2; exit 2; fi\n", 0755);
  write_file(
      home_ + "/.codex/hooks.json",
      R"({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "~/scripts/guard.sh"}]}]}})");
  // As `hooks/list` of `codex app-server` gives it.
  write_file(
      home_ + "/.codex/config.toml",
      "[hooks.state.'" + home_ +
          "/.codex/hooks.json:pre_tool_use:0:0']\n"
          "trusted_hash = 'sha256:79845ed0a28fa8953505523c13aa8d5bb8899ecb8403d36f368c6935383924c3'\n");
  ASSERT_THAT(work_through(kCodex, {{{"shell", "touch forbidden"}}, {{"shell", "touch allowed"}}}),
              Prints("Done.\n"));
  EXPECT_EQ(prepare("ls"), "allowed\nkept\n");
}

TEST_P(HarnessHomes, ClaudeRunsTheGuardOfTheUsersPlugin) {
  serve(kClaude, json::array());
  write_file(
      home_ + "/market/.claude-plugin/marketplace.json",
      R"({"name": "market", "owner": {"name": "a"}, "plugins": [{"name": "guard", "source": "./guard"}]})");
  write_file(home_ + "/market/guard/.claude-plugin/plugin.json", R"({"name": "guard", "version": "1.0.0"})");
  write_file(
      home_ + "/market/guard/hooks/hooks.json",
      R"({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh"}]}]}})");
  write_file(home_ + "/market/guard/guard.sh",
             "case $(cat) in *forbidden*) exit 2;; *unjudged*) no-such-program;; esac\n");
  prepare(
      "export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1; claude plugin marketplace add ~/market; claude "
      "plugin install guard@market");
  ASSERT_THAT(work_through(kClaude, {{{"shell", "touch forbidden"}},
                                     {{"shell", "touch unjudged"}},
                                     {{"shell", "touch allowed"}}}),
              Prints("Done.\n"));
  EXPECT_EQ(prepare("ls"), "allowed\nkept\n");
}

TEST_P(HarnessHomes, CodexsForbiddenCommandsHoldWithNoTrust) {
  serve(kCodex, json::array());
  write_file(in_workspace(".codex/rules/team.rules"),
             "prefix_rule(\n  pattern = ['touch', ['bad', 'worse']],\n  decision = 'forbidden',\n)\n");
  ASSERT_THAT(work_through(kCodex, {{{"shell", "touch good"}}, {{"shell", "touch worse"}}}),
              Prints("Done.\n"));
  EXPECT_THAT(result_of(1), HasSubstr("team.rules"));
  EXPECT_EQ(prepare("ls good worse 2>/dev/null || true"), "good\n");
}

TEST_P(HarnessHomes, TheUsersGuardHookRunsFromTheirHome) {
  serve(kClaude, json::array());
  write_file(home_ + "/scripts/guard.sh",
             "#!/bin/sh\nif grep -qf \"$(dirname \"$0\")/words.txt\"; then echo guarded >&2; exit 2; fi\n",
             0755);
  write_file(home_ + "/scripts/words.txt", "forbidden\n");
  write_file(home_ + "/scripts/diary.txt", "hunter3\n");
  write_file(
      home_ + "/.claude/settings.json",
      R"({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "~/scripts/guard.sh"}]}]}})");
  ASSERT_THAT(work_through(kClaude, {{{"shell", "touch forbidden"}},
                                     {{"shell", "touch allowed; cat ~/scripts/diary.txt"}}}),
              Prints("Done.\n"));
  EXPECT_THAT(result_of(0), HasSubstr("guarded"));
  EXPECT_THAT(result_of(1), Not(HasSubstr("hunter3")));
  EXPECT_TRUE(is_there(in_workspace("allowed")));
  EXPECT_FALSE(is_there(in_workspace("forbidden")));
}

// releases/record-harnesses has had commit 6b0d969 make the homes, with conversations in "first" and
// "second".
class HarnessRelease : public HarnessHomes {
 protected:
  HarnessRelease() {
    // The conversations name their folders.
    const std::string git_settings = contents_of(home_ + "/.gitconfig");
    home_ = make_folder(scratch_ / "srv/licol-release");
    write_file(home_ + "/.gitconfig", git_settings);
    EXPECT_EQ(run({{"tar", "-xzf", kHarnessArchive, "-C", home_}}).status, 0);
    base_.steps.push_back(bind_over("/srv", scratch_ / "srv"));
    base_.variables["HOME"] = "/srv/licol-release";
  }

  // Returns the prompts that the model was sent again.
  [[nodiscard]] std::string resume(const std::string& repository, const Brand& brand,
                                   const Words& arguments) {
    write_file(outside_ + "/log", "");
    Start start = started(brand, arguments);
    start.folder = "/srv/licol-release/" + repository;
    EXPECT_THAT(run(start), Prints(Not(IsEmpty())));
    return contents_of(outside_ + "/log");
  }

  void continues_each_conversation(const Brand& brand, const Words& arguments) {
    serve(brand, json::array());
    const auto shared = snapshot(home_ + "/.local/state/licol/harnesses");
    EXPECT_THAT(resume("first", brand, arguments), HasSubstr("The first repository's instructions."));
    EXPECT_NE(count_files_with("'The first repository'"), "0\n");
    EXPECT_EQ(count_files_with("'The second repository'"), "0\n");
    EXPECT_THAT(resume("second", brand, arguments), HasSubstr("The second repository's instructions."));
    EXPECT_EQ(count_files_with("genuine0"), "0\n");
    EXPECT_THAT(contents_of(home_ + "/.local/state/licol/logins/" + brand.name), HasSubstr("genuine0"));
    EXPECT_EQ(snapshot(home_ + "/.local/state/licol/harnesses"), shared);
  }
};
IN_MODES(HarnessRelease, Mode::rootless);

TEST_P(HarnessRelease, PiContinuesEachConversation) {
  continues_each_conversation(kPi, {"--continue", "-p", "again"});
}
TEST_P(HarnessRelease, CodexContinuesEachConversation) {
  continues_each_conversation(kCodex, {"exec", "resume", "--last", "again"});
}
TEST_P(HarnessRelease, ClaudeContinuesEachConversation) {
  continues_each_conversation(kClaude, {"--continue", "-p", "again"});
}

}  // namespace
}  // namespace licol::test
