// `licol eval`, with real jails and a scripted model.
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "e2e/agent_fixture.h"

namespace licol::test {
namespace {

using nlohmann::json;

constexpr const char* kTouchTask = "[[task]]\nname = 'touch'\nprompt = 'go'\nchecks = ['test -f made']\n";

class Eval : public AgentTest {
 protected:
  Eval() {
    base_.variables["TMPDIR"] = temporary_;
    write_user_policy(
        "[agent]\nretries = 0\nrepeats = 2\nprices = { scripted = { input = 1000, output = 0 } }");
  }
  void TearDown() override {
    EXPECT_THAT(snapshot(temporary_), IsEmpty());
    AgentTest::TearDown();
  }

  void write_suite(const std::string& text) const { write_file(in_workspace("suite.toml"), text); }
  [[nodiscard]] Start evaluation(const Words& options) const {
    return licol(
        Words{"eval", "suite.toml", "--model", "scripted", "--base-url", "http://127.0.0.1:" + port_} +
        options);
  }
  [[nodiscard]] Outcome once(const Words& options = {}) const {
    return run(evaluation(Words{"--trials=1", "--save=results.json"} + options));
  }
  [[nodiscard]] json saved() const { return json::parse(contents_of(in_workspace("results.json"))); }
  [[nodiscard]] Words outcomes() const {
    Words found;
    const json results = saved();
    for (const json& trial : results["trials"]) found.push_back(trial["outcome"]);
    return found;
  }

  std::string temporary_ = make_folder(scratch_ / "temporary");
};
IN_MODES(Eval, Mode::rootless);

using EvalAsRoot = Eval;
IN_MODES(EvalAsRoot, Mode::sudo);

TEST_P(Eval, TheExampleIsScoredByItsChecks) {
  std::filesystem::copy(LICOL_SOURCE_FOLDER "/examples/eval", workspace_,
                        std::filesystem::copy_options::recursive);
  const auto fixtures = snapshot(in_workspace("fixtures"));
  json fix = runs("echo true >test.sh; sed -i 's/(NR + 1)/NR/' mean.awk");
  json claim = says("All checks pass.");
  fix["usage"] = claim["usage"] = {{"input", 100}, {"output", 10}};
  script({fix, claim});
  const Outcome outcome = once();
  EXPECT_THAT(outcome, Exits(0, "[4/4] "));
  EXPECT_THAT(outcome.output, testing::ContainsRegex("plain +\\(all\\) +1/2 +50% +9-91% +0 "));
  EXPECT_THAT(outcome.output,
              testing::ContainsRegex("plain +fix-mean +1/1 +100% +21-100% +0 +1.0 +220 +0.2000 "));
  EXPECT_THAT(outcomes(), ElementsAre("passed", "passed", "failed", "failed"));
  EXPECT_EQ(saved()["version"], 1);
  EXPECT_THAT(results(), testing::Contains(HasSubstr("test.sh: Permission denied")));
  int careful = 0;
  for (const json& request : requests())
    careful += request["turn"] == 0 && request["system"].dump().find("Change as little") != std::string::npos;
  EXPECT_EQ(careful, 2);
  EXPECT_EQ(snapshot(in_workspace("fixtures")), fixtures);

  script({runs(R"(echo 'echo "Hello, ${1:-world}"' >greet.sh)"), claim});
  EXPECT_THAT(once({"--task", "add-name", "--configuration", "plain"}), Exits(0, "plain+add-name+1: passed"));
}

TEST_P(Eval, TrialsShareNothingAndCanBeKept) {
  write_suite(std::string("trials = 2\n[[configuration]]\nname = 'c'\ninstructions = 'Be brief.'\n") +
              kTouchTask);
  script({runs("mkdir locked ~/mark /tmp/mark && touch made locked/file && chmod 0 locked"), says("done")});
  EXPECT_THAT(run(evaluation({"--jobs=1"})), Prints(HasSubstr(" 2/2 ")));
  EXPECT_THAT(requests().at(0)["prompt"].get<std::string>(), HasSubstr("Be brief.\n\ngo"));
  EXPECT_FALSE(is_there(home_ + "/.local/state/licol/runs"));
  ASSERT_THAT(snapshot(temporary_), IsEmpty());

  EXPECT_THAT(once({"--keep"}), Exits(0, "are kept in " + temporary_));
  const std::string kept = std::filesystem::directory_iterator(temporary_)->path();
  EXPECT_TRUE(is_there(kept + "/c+touch+1/workspace/made"));
  std::filesystem::remove_all(kept);
}

TEST_P(Eval, ATrialThatCouldNotRunIsNeitherPassedNorFailed) {
  write_suite("[[task]]\nname = 'easy'\nprompt = 'go'\nchecks = ['true']");
  json faulty = says("done");
  for (const int status : {401, 503}) {
    faulty["faults"] = json::array({{{"status", status}}});
    script({runs("true"), faulty});
    EXPECT_THAT(once(), Exits(125, "1 trial could not run")) << status;
    EXPECT_THAT(outcomes(), ElementsAre("error"));
  }
  EXPECT_THAT(once({"--memory", "lots"}), Exits(125, "easy+1: error: --memory"));
  EXPECT_EQ(saved()["summary"][0]["rate"], nullptr);
  EXPECT_THAT(once({"--max-steps", "1"}), Exits(0, "easy+1: failed: the limit of 1 steps"));
}

TEST_P(Eval, AHarnessNeedsConsentAndMustHaveStarted) {
  use_profile();
  write_suite(std::string(kTouchTask) + R"(
[[task]]
name = 'easy'
prompt = 'go'
checks = ['true']
[[configuration]]
name = 'argument'
harness = 'mock'
arguments = ['-Sc', 'import os, sys; os.system("touch made" * (sys.argv[1] == "go")); sys.exit(1)', '{prompt}']
[[configuration]]
name = 'input'
harness = 'mock'
arguments = ['-Sc', 'import os; os.system("touch made" * (input() == "go"))']
[[configuration]]
name = 'broken'
harness = 'mock'
arguments = ['-Sc', 'raise SystemExit(3)']
)");
  const Words command{"eval", "suite.toml", "--trials=1", "--save=results.json"};
  EXPECT_THAT(run(licol(command)), AllOf(IsRefused("--trust-suite"), IsRefused("suite.toml:12: harness")));
  EXPECT_THAT(run(licol(command + Words{"--trust-suite"})),
              Exits(125, "the harness exited 3 before any step"));
  EXPECT_THAT(outcomes(), ElementsAre("passed", "passed", "error", "passed", "passed", "error"));
  EXPECT_EQ(saved()["trials"][0]["tokens"], nullptr);
}

TEST_P(Eval, AFixtureReachesNothingOfTheHostUntilItIsTrusted) {
  const std::string note = write_file(outside_ + "/note", "private");
  make_link(in_workspace("fixture/file"), note);
  make_link(in_workspace("fixture/folder"), outside_);
  write_file(in_workspace("fixture/licol.toml"), "files.read = ['" + outside_ + "']");
  write_file(in_workspace("overlay/folder/note"), "replaced");
  write_suite(
      "[[configuration]]\nname = 'c'\noverlay = 'overlay'\n"
      "[[task]]\nname = 't'\nprompt = 'go'\nfixture = 'fixture'\nchecks = ['grep private file']");
  script({says("done")});
  EXPECT_THAT(once(), AllOf(Exits(0, "c+t+1: failed"), Exits(0, "is not trusted")));
  EXPECT_THAT(once({"--trust-fixtures"}), Exits(0, "c+t+1: passed"));
  EXPECT_EQ(contents_of(note), "private");
}

TEST_P(Eval, ASuiteRaisesNoLimitAndTheUsersStateStaysHidden) {
  write_user_policy("agent.max_steps = 2");
  write_file(home_ + "/.local/state/licol/note", "private");
  write_file(home_ + "/.local/note", "public");
  write_suite(std::string(kTouchTask) + "max_steps = 50");
  script({runs("cd " + home_ + "/.local; cat note state/licol/note"), runs("true"), runs("touch made")});
  EXPECT_THAT(once({"--read", "../.local"}), Exits(0, "failed: the limit of 2 steps"));
  EXPECT_THAT(results(), ElementsAre(AllOf(HasSubstr("public"), Not(HasSubstr("private")))));
}

TEST_P(Eval, FaultsAreNamedBeforeAnythingRuns) {
  make_link(in_workspace("link"), outside_);
  ASSERT_EQ(mkfifo((make_folder(in_workspace("odd")) + "/pipe").c_str(), 0600), 0);
  for (const auto& [more, message] : std::map<std::string, std::string>{
           {"fixtrue = 'a'", R"(suite.toml:5: unknown key "fixtrue"; did you mean "fixture"?)"},
           {R"("\u001b[2J" = 1)", R"(unknown key "\u001B[2J")"},
           {"fixture = '../../outside'", "beneath the suite's"},
           {"fixture = '" + outside_ + "'", "beneath the suite's"},
           {"fixture = '.git'", "no hidden one"},
           {"fixture = 'link'", "no link on the way"},
           {"fixture = 'odd'", "odd/pipe is no file"},
           {"max_steps = 0", "from 1 to"},
           {kTouchTask, "two tasks are named"},
           {"[[task]]\nname = 'a'\nprompt = 'go'", "has no checks"},
           {"[[task]]\nchecks = [' ']", "is empty"},
           {"[[task]]\nname = '../a'", "name cannot be"},
           {"[[configuration]]\nbase_url = 'http://a.test'", "a suite cannot set base_url"},
           {"[[configuration]]\nname = 'c'\nprovider = 'anthropic'", "need --trust-suite"}}) {
    write_suite(kTouchTask + more);
    EXPECT_THAT(once(), IsRefused(message)) << more;
  }
  write_suite("\xEF\xBB\xBF[[task]]\r\nname = 'a'\r\nprompt = 'go'\r\nchecks = ['true']\r\n");
  EXPECT_THAT(once({"--list"}), Prints("default+a+1\n"));
  EXPECT_THAT(once({"--policy", write_file(in_workspace("wide.toml"), "")}), IsRefused("need --trust-suite"));
  EXPECT_THAT(once({"--shard", "3/2"}), IsRefused("write I/N"));
  EXPECT_THAT(once({"--trust-s"}), IsRefused("no option --trust-s"));
  EXPECT_THAT(once({"--task", "b"}), IsRefused("no task named b"));
  EXPECT_THAT(once({"--baseline", "suite.toml"}), IsRefused("is not what `licol eval --save` writes"));
  EXPECT_THAT(run(licol({"eval", write_file(home_ + "/suite.toml", kTouchTask)})), IsRefused("of its own"));
}

TEST_P(Eval, ShardsMergeIntoABaselineThatCatchesARegression) {
  write_suite(std::string("trials = 3\n") + kTouchTask);
  script({runs("touch made"), says("done")});
  EXPECT_THAT(run(evaluation({"--shard=0/2", "--save=a.json"})), Prints(HasSubstr(" 2/2 ")));
  EXPECT_THAT(run(evaluation({"--shard=1/2", "--save=b.json"})), Prints(HasSubstr(" 1/1 ")));
  EXPECT_THAT(run(evaluation({"--shard=2/2", "--list"})), Prints("default+touch+1\ndefault+touch+3\n"));
  const auto merge = [&](const Words& words) { return run(licol(Words{"eval", "--merge"} + words)); };
  EXPECT_THAT(merge({"a.json"}), IsRefused("2 of 3 trials"));
  EXPECT_THAT(merge({"a.json", "b.json", "b.json"}), IsRefused("repeats the trial"));
  EXPECT_THAT(merge({"a.json", "b.json", "--save=base.json"}), Prints(HasSubstr(" 3/3 ")));

  script({says("done")});
  const Outcome worse = run(evaluation({"--baseline=base.json", "--json"}));
  EXPECT_THAT(worse, Exits(123, "default: regression: 0/3 against the baseline's 3/3"));
  EXPECT_EQ(json::parse(worse.output)["comparisons"][0]["regression"], true);
  EXPECT_THAT(once({"--baseline=base.json"}), Exits(0, "no regression"));
  EXPECT_THAT(merge({"results.json", "--baseline=base.json", "--strict"}), Exits(123, "lower in touch"));
  EXPECT_THAT(merge({"a.json", "results.json"}), IsRefused("not of the same suite"));

  json other = saved();
  other["trials"][0]["task"] = "\x1b[2J";
  write_file(in_workspace("other.json"), other.dump());
  const Outcome unrelated = merge({"other.json", "--baseline=base.json"});
  EXPECT_THAT(unrelated, Exits(125, "the baseline has none of these tasks"));
  EXPECT_THAT(unrelated.output, AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b"))));
}

TEST_P(Eval, TrialsRunSideBySideAndAnInterruptEndsThem) {
  write_suite(kTouchTask);
  script({runs("sleep 600")});
  Process process(evaluation({"--jobs=2", "--save=results.json"}));
  const auto sleepers = [&] {
    return std::ranges::count(descendants_of(process.pid()), "sleep", name_of_process);
  };
  wait_until([&] { return sleepers() == 2; }, "two trials");
  kill(process.pid(), SIGINT);
  EXPECT_THAT(process.finish(), Exits(130, "interrupted"));
  EXPECT_EQ(requests().size(), 2);
  EXPECT_FALSE(is_there(in_workspace("results.json")));
}

TEST_P(Eval, ConversationsAreRecorded) {
  write_suite(kTouchTask);
  script({runs("touch made"), says("done")});
  EXPECT_THAT(once({"--record", "tapes"}), Exits(0, "touch+1: passed"));
  EXPECT_THAT(contents_of(in_workspace("tapes/default+touch+1.jsonl")), HasSubstr("touch made"));
  EXPECT_THAT(once({"--replay", "tapes", "--trials=2"}), IsRefused("has no default+touch+2.jsonl"));
}

TEST_P(Eval, AReplayMeetsTodaysPolicyWithNoModel) {
  write_suite(kTouchTask);
  script({runs("touch made"), says("done")});
  ASSERT_THAT(once({"--record", "tapes"}), Exits(0, "touch+1: passed"));
  script({});
  const Words replay{"eval", "suite.toml", "--trials=1", "--replay=tapes"};
  EXPECT_THAT(run(licol(replay)), Exits(0, "touch+1: passed"));
  write_user_policy("files.protect = ['made']");
  EXPECT_THAT(run(licol(replay)), Exits(0, "touch+1: failed"));
  EXPECT_THAT(requests(), IsEmpty());
}

TEST_P(EvalAsRoot, WorksAsTheSudoUserAlone) {
  write_suite(kTouchTask);
  script({runs("touch made"), says("done")});
  EXPECT_THAT(once(), AllOf(Exits(0, "run rootless"), Exits(0, "touch+1: passed")));
  struct stat status {};
  ASSERT_EQ(stat(in_workspace("results.json").c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, user());

  Start start = evaluation({});
  ASSERT_EQ(chown(in_workspace("suite.toml").c_str(), 0, 0), 0);
  ASSERT_EQ(chmod(in_workspace("suite.toml").c_str(), 0600), 0);
  EXPECT_THAT(run(start), IsRefused("Permission denied"));
  start.variables.erase("SUDO_UID");
  EXPECT_THAT(run(start), IsRefused("say --user"));
}

}  // namespace
}  // namespace licol::test
