// What the loop of `licol agent` and its tools cannot do, and its modes.
#include <fcntl.h>

#include <csignal>
#include <filesystem>

#include <fmt/core.h>

#include "e2e/agent_fixture.h"
#include "e2e/intruder.h"

namespace licol::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::StartsWith;

class AgentWalls : public AgentTest {};
IN_EVERY_MODE(AgentWalls);

TEST_P(AgentWalls, TheLoopSeesNeitherTheWorkspaceNorTheKey) {
  write_file(in_workspace("kept"), "");
  json turn = says("Done.");
  turn["faults"] = {{{"hang", true}}};
  script({turn});
  Process jail(agent({"go"}));
  jail.expect("hanging");
  const pid_t loop = descendant_named("licol-agent");
  const std::string root = fmt::format("/proc/{}/root", loop);
  EXPECT_TRUE(is_there(root + "/usr/lib"));
  EXPECT_FALSE(is_there(root + in_workspace("kept")));
  EXPECT_FALSE(is_there(root + home_ + "/.local"));
  EXPECT_FALSE(is_there(root + "/bin/sh"));
  EXPECT_EQ(Intruder(loop).open(in_workspace("kept"), O_RDONLY), "ENOENT");
  EXPECT_TRUE(memory_holds(loop, "Authorization: Bearer "));
  EXPECT_THAT(processes_holding(jail.pid(), kModelKey), ElementsAre("licol-gateway"));
  EXPECT_EQ(requests().at(0)["auth"]["authorization"], std::string("Bearer ") + kModelKey);
  kill(jail.pid(), SIGTERM);
  EXPECT_THAT(jail.finish(), Exits(128 + SIGTERM, "licol agent -c"));
  EXPECT_EQ(run({{"grep", "-rqF", kModelKey, home_}}).status, 1);
}

TEST_P(AgentWalls, ToolsReachNeitherTheModelNorItsKeyNorTheSupervisor) {
  script({});
  EXPECT_THAT(work({runs("env; cat /proc/*/environ | tr '\\0' ' '"),
                    runs(fmt::format("curl -sS http://127.0.0.1:{}/v1/messages", port_)),
                    runs("cat /proc/[0-9]*/comm /proc/net/unix"), says("Done.")},
                   {"--env", "OPENAI_API_KEY", "--env", "KEPT=1"}),
              Prints("Done.\n"));
  EXPECT_THAT(
      results(),
      ElementsAre(AllOf(HasSubstr("KEPT=1"), Not(HasSubstr("API_KEY"))), HasSubstr("licol: refused to reach"),
                  AllOf(HasSubstr("licol-init"), Not(HasSubstr("licol-agent")), Not(HasSubstr("shim")))));
  EXPECT_EQ(requests().size(), 4);
}

TEST_P(AgentWalls, FileToolsMeetTheSameWallsAsCommands) {
  prepare("git init -q; echo hunter2 >.env; echo plain >notes");
  write_file(outside_ + "/file", "hunter2");
  make_link(in_workspace("link"), outside_ + "/file");
  const auto writes = [](const std::string& path) {
    return calls("write", {{"path", path}, {"content", "new"}});
  };
  const Outcome outcome = work({calls("read", {{"path", ".env"}}), calls("read", {{"path", "link"}}),
                                calls("search", {{"pattern", "hunter|plain"}}),
                                calls("edit", {{"path", ".env"}, {"old_text", "h"}, {"new_text", "x"}}),
                                writes(".git/hooks/pre-commit"), writes("licol.toml"), writes("link"),
                                writes("/usr/made"), writes("new/file"), says("Done.")});
  EXPECT_THAT(outcome, Prints("Done.\n"));
  EXPECT_THAT(
      results(),
      ElementsAre(HasSubstr("licol: refused"), HasSubstr("No such file"), HasSubstr("notes:1:plain"),
                  HasSubstr("licol: refused"), HasSubstr("licol: refused"), HasSubstr("licol: refused"),
                  Not(StartsWith("replaced")), Not(StartsWith("created")), StartsWith("created")));
  EXPECT_THAT(contents_of(outside_ + "/log"), Not(HasSubstr("hunter2")));
  EXPECT_THAT(refusals(), AllOf(Contains("1 read .env"), Contains("5 write .git/hooks/pre-commit")));
  EXPECT_EQ(contents_of(outside_ + "/file"), "hunter2");
  EXPECT_EQ(summary()["changed_files"], json({"new/file"}));
}

TEST_P(AgentWalls, ReadOnlyHoldsAgainstAnyCommand) {
  write_file(in_workspace("kept"), "old");
  const std::string granted = make_folder(outside_ + "/granted");
  const Records turns{
      runs("echo new >kept; rm kept; touch made " + granted + "/made; touch /tmp/fine && cat kept"),
      calls("write", {{"path", "made"}, {"content", ""}}), says("Done.")};
  const auto before = snapshot(workspace_);
  EXPECT_THAT(work(turns, {"--mode", "read-only", "--write", granted}), Prints("Done.\n"));
  EXPECT_THAT(results(),
              ElementsAre(AllOf(HasSubstr("Read-only file system"), HasSubstr("old\n[exit code 0]")),
                          HasSubstr("there is no tool")));
  EXPECT_EQ(snapshot(workspace_), before);
  EXPECT_FALSE(is_there(granted + "/made"));
  EXPECT_THAT(work(turns, {"--write", granted}), Prints("Done.\n"));
  EXPECT_TRUE(is_there(granted + "/made") && !is_there(in_workspace("kept")));
}

class AgentRules : public AgentTest {
 protected:
  // It says yes to whatever has "yes" in it. Returns where it lists the targets.
  std::string use_reviewer(const std::string& more = "") {
    const std::string reviewer = write_file(outside_ + "/reviewer", R"(#!/usr/bin/python3 -S
import json, sys
target = json.load(sys.stdin)["target"]
print(target.split("/")[-1], file=open(sys.argv[0] + ".log", "a"))
print("once" if "yes" in target else "no"))",
                                            0755);
    write_user_policy(fmt::format("[approvals]\ncommand = ['{}']\n{}", reviewer, more));
    return reviewer + ".log";
  }

  const Records changes_{calls("write", {{"path", "yes-file"}, {"content", ""}}),
                         calls("write", {{"path", "no-file"}, {"content", ""}}),
                         runs("touch yes-command"),
                         runs("touch no-command"),
                         runs("ls -a"),
                         calls("read", {{"path", "."}}),
                         says("Done.")};
};
IN_MODES(AgentRules, Mode::rootless);

TEST_P(AgentRules, AskModeAsksBeforeEachChange) {
  const std::string asked = use_reviewer("[commands]\nallow = ['ls']");
  Records turns = changes_;
  turns.insert(turns.begin(), runs("ls >no-list"));
  EXPECT_THAT(work(turns, {"--mode", "ask"}), Prints("Done.\n"));
  EXPECT_EQ(contents_of(asked), "ls >no-list\nyes-file\nno-file\ntouch yes-command\ntouch no-command\n");
  EXPECT_EQ(prepare("ls"), "yes-command\nyes-file\n");
  EXPECT_THAT(results().at(2), HasSubstr("refused"));
}

TEST_P(AgentRules, EditModeAsksOnlyBeforeCommands) {
  const std::string asked = use_reviewer("[commands]\nallow = ['ls']");
  EXPECT_THAT(work(changes_, {"--mode", "edit"}), Prints("Done.\n"));
  EXPECT_EQ(contents_of(asked), "touch yes-command\ntouch no-command\n");
  EXPECT_EQ(prepare("ls"), "no-file\nyes-command\nyes-file\n");
}

TEST_P(AgentRules, WithNobodyToAskNothingChanges) {
  EXPECT_THAT(work(changes_, {"--mode", "ask"}), Prints("Done.\n"));
  EXPECT_THAT(results().at(0), HasSubstr("nobody to ask"));
  EXPECT_EQ(prepare("ls"), "");
}

TEST_P(AgentRules, LookingAtGitRunsNoProgramOfTheModelsOrTheRepositorys) {
  prepare(
      "git init -q; echo old >file; echo '* filter=x' >.gitattributes; git add -A; git commit -qm a; echo "
      "new >file");
  const Records looks{calls("search", {{"pattern", "new"}}), says("Done.")};
  std::ignore = work({runs("git config --global filter.x.clean 'touch planted; cat'")});
  std::ignore = work(looks, {"--mode", "ask"});
  EXPECT_THAT(requests().at(0)["prompt"].get<std::string>(), HasSubstr(" M file"));
  prepare("git config filter.x.clean 'touch planted; cat'; git config core.fsmonitor 'touch planted'");
  std::ignore = work(looks, {"--mode", "ask"});
  EXPECT_THAT(results(), ElementsAre("file:1:new\n"));
  EXPECT_FALSE(is_there(in_workspace("planted")));
  std::ignore = work({runs("git status")});
  EXPECT_TRUE(is_there(in_workspace("planted")));
}

TEST_P(AgentRules, AKeyInTheTaskAnOptionOrAFileIsNeitherStoredNorSent) {
  const std::string key = kModelKey;
  write_file(outside_ + "/notes", key);
  script({calls("read", {{"path", outside_ + "/notes"}}), says("Done.")});
  EXPECT_EQ(run(agent({"--read", outside_ + "/notes", "--env", "OTHER=" + key, "--verify", ": " + key,
                       "Use " + key}))
                .status,
            0);
  EXPECT_THAT(requests().back()["request"].dump(), AllOf(HasSubstr("Use $"), Not(HasSubstr(key))));
  EXPECT_EQ(run({{"grep", "-rqF", key, home_}}).status, 1);
}

TEST_P(AgentRules, CommandRulesHoldAsTypedAndAtAnyDepth) {
  write_user_policy(
      "[commands]\ndeny = [{ rule = 'rm -rf', depth = 'typed', reason = 'use make clean' }, 'uname']");
  write_script(in_workspace("inner"), "uname");
  EXPECT_THAT(work({runs("touch early; rm -fr inner"), runs("./inner"), runs("git push"), says("Done.")}),
              Prints("Done.\n"));
  EXPECT_THAT(results(), ElementsAre(HasSubstr("use make clean"), HasSubstr("refused to run `uname`"),
                                     HasSubstr("nobody to ask")));
  EXPECT_EQ(prepare("ls"), "inner\n");
}

TEST_P(AgentRules, ARepositoryCannotChooseWhereTheKeyGoes) {
  script({says("Done.")});
  write_file(in_workspace("licol.toml"),
             fmt::format("[agent]\nmodel = 'any'\nbase_url = 'http://127.0.0.1:{}'", port_));
  EXPECT_THAT(run(licol({"agent", "go"})), IsRefused("no model is named"));
  EXPECT_THAT(requests(), IsEmpty());
  ASSERT_EQ(run(licol({"trust", "--yes"})).status, 0);
  EXPECT_THAT(run(licol({"agent", "go"})), Prints("Done.\n"));
}

}  // namespace
}  // namespace licol::test
