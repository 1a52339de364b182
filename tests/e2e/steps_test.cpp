// Each command and each run of edits is a step, which can be shown and undone by itself.
#include <sys/resource.h>

#include <csignal>
#include <random>

#include <fmt/core.h>

#include "e2e/wrap_fixture.h"

namespace licol::test {
namespace {

class Steps : public WrapTest {
 protected:
  [[nodiscard]] Outcome undo(const Words& options = {}) const { return run(licol(Words{"undo"} + options)); }
  // "STEP PATH"
  [[nodiscard]] Words changes() const {
    Words found;
    for (const nlohmann::json& record : records("changes")) {
      for (const nlohmann::json& file : record["files"])
        found.push_back(record["step"].dump() + ' ' + file["path"].get<std::string>());
    }
    return found;
  }
};
IN_MODES(Steps, Mode::rootless);

TEST_P(Steps, AreJournaledShownAndUndoneOneByOne) {
  prepare("echo 0 >a; echo 0 >b");
  ASSERT_THAT(
      wrap(
          R"(sh("echo 1 >a; touch gone"); save("b", "2\n"); save("c", "2\n"); sh("echo 3 >a; rm gone; exit 5"))"),
      Exits(0, "changed 3 files"));
  EXPECT_THAT(changes(), ElementsAre("1 a", "1 gone", "2 b", "2 c", "3 a", "3 gone"));
  EXPECT_THAT(run(licol({"log"})), Prints(AllOf(HasSubstr("step 1: echo 1 >a"), HasSubstr("edits    step 2"),
                                                HasSubstr("step 3: failed, exit code 5"))));
  const auto summary = nlohmann::json::parse(run(licol({"log", "--summary", "--json"})).output);
  EXPECT_EQ(summary["changed_files"], nlohmann::json({"a", "b", "c"}));
  EXPECT_EQ(summary["commands"].back()["exit_code"], 5);
  EXPECT_THAT(run(licol({"diff", "--step", "1"})),
              Prints(AllOf(HasSubstr("-0\n+1\n"), Not(HasSubstr("b/b")))));
  EXPECT_THAT(run(licol({"diff"})),
              Prints(AllOf(HasSubstr("-0\n+3\n"), HasSubstr("-0\n+2\n"), Not(HasSubstr("gone")))));

  EXPECT_THAT(undo({"--step", "1"}), IsRefused("conflict"));
  EXPECT_THAT(undo({"--step", "4"}), IsRefused("steps 1 to 3"));
  EXPECT_THAT(undo({"--step", "2"}), Exits(0, "undid step 2"));
  EXPECT_EQ(prepare("cat *"), "3\n0\n");
  EXPECT_EQ(undo({"--since", "2"}).status, 0);
  EXPECT_EQ(prepare("ls; cat *"), "a\nb\ngone\n1\n0\n");
}

TEST_P(Steps, ThatOverlapKeepTheirOwnChanges) {
  ASSERT_EQ(wrap(R"(
first = start("touch one; until [ -e two ]; do sleep 0.01; done; touch three; echo first >>both")
await_file("one")
sh("echo second >>both; touch two; until grep -q first both; do sleep 0.01; done; touch four")
first.wait())")
                .status,
            0);
  EXPECT_THAT(changes(),
              testing::UnorderedElementsAre("1 one", "1 three", "1 both", "2 both", "2 two", "2 four"));
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(prepare("ls"), "");
}

TEST_P(Steps, ThatTakeTurnsOrWriteLateCostLittle) {
  base_.steps.emplace_back([] {
    const rlimit few{100, 100};
    setrlimit(RLIMIT_NOFILE, &few);
  });
  EXPECT_THAT(wrap(R"(
sh("mkfifo /tmp/0 /tmp/1")
first = start("for turn in `seq 20`; do echo 0 >>log; echo >/tmp/1; read </tmp/0; done")
sh("for turn in `seq 20`; do read </tmp/1; echo 1 >>log; echo >/tmp/0; done")
first.wait()
for number in range(100):
    sh(f"(while kill -0 $$; do :; done; sleep 0.002; echo >late{number}) >/dev/null 2>&1 &")
    await_file(f"late{number}"))"),
              Prints(""));
  EXPECT_LE(
      std::ranges::count_if(changes(), [](const std::string& change) { return change.ends_with(" log"); }),
      6);
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(prepare("ls"), "");
}

TEST_P(Steps, AFileThatIsHeldOpenIsFollowedToTheEnd) {
  prepare("echo old >log");
  ASSERT_EQ(wrap(R"(
sh("mkfifo /tmp/go /tmp/done; exec 3>>log; (read </tmp/go; echo late >&3; echo >/tmp/done) >/dev/null 2>&1 &")
sh("touch other; echo >/tmp/go; read </tmp/done"))")
                .status,
            0);
  EXPECT_THAT(changes(), testing::UnorderedElementsAre("2 other", "1 log"));
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(prepare("cat *"), "old\n");
}

TEST_P(Steps, ALowDiskLimitDoesNotLoseAFileThatIsHeldOpen) {
  prepare("head -c 700k /dev/urandom >log; echo 'limits.disk = \"1M\"' >licol.toml");
  const auto before = snapshot(workspace_);
  ASSERT_EQ(wrap(R"(
sh("mkfifo /tmp/go /tmp/done; exec 3>>log; echo early >&3; (read </tmp/go; echo late >&3; echo >/tmp/done) >/dev/null 2>&1 &")
sh("echo >/tmp/go; read </tmp/done"))")
                .status,
            0);
  EXPECT_THAT(changes(), ElementsAre("1 log", "1 log"));
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(snapshot(workspace_), before);
}

TEST_P(Steps, ABackgroundJobKeepsItsStepAfterHundredsOfCalls) {
  ASSERT_EQ(wrap(R"(
sh("mkfifo /tmp/go /tmp/done; (read </tmp/go; touch late; echo >/tmp/done) >/dev/null 2>&1 &")
for _ in range(300): sh(":")
sh("echo >/tmp/go; read </tmp/done"))")
                .status,
            0);
  EXPECT_THAT(changes(), ElementsAre("1 late"));
}

TEST_P(Steps, UndoSinceAnyStepGivesTheTreeAsItWasThen) {
  const Words deeds{"echo $RANDOM >>{0}",
                    "echo $RANDOM >{0}",
                    "rm -rf {0}",
                    "mv -T {0} {1}",
                    "mkdir {0}; echo $RANDOM >{0}/{1}",
                    "chmod 7$((RANDOM % 8))0 {0}",
                    "ln -s {1} {0}",
                    "cp -a {0} {1}",
                    "mv {0} {1}/"};
  constexpr int kSteps = 12;
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  for (int round = 0; round < 6; ++round) {
    prepare("rm -rf *; echo a >a; echo b >b; mkdir c; echo d >c/d");
    std::string program;
    for (int step = 0; step < kSteps; ++step) {
      std::string line = fmt::format("RANDOM={}; exec 2>/dev/null", random() % 1000);
      for (int deed = 0; deed < 3; ++deed) {
        const std::array names{static_cast<char>('a' + random() % 4), static_cast<char>('a' + random() % 4)};
        line += "; " + fmt::format(fmt::runtime(deeds[random() % deeds.size()]), names[0], names[1]);
      }
      program += fmt::format("print('step {}'); input(); sh('{}')\n", step + 1, line);
    }
    std::vector<std::map<std::string, std::string>> before;
    Process jail(wrapped(program));
    for (int step = 1; step <= kSteps; ++step) {
      jail.expect(fmt::format("step {}\n", step));
      before.push_back(snapshot(workspace_));
      jail.type("\n");
    }
    ASSERT_EQ(jail.finish().status, 0);
    const std::string id = records("start").at(0)["run"];
    const auto after = snapshot(workspace_);
    for (std::size_t step = 1; step <= kSteps; ++step) {
      const Outcome undone = undo({id, "--since", std::to_string(step)});
      ASSERT_EQ(undone.status, 0) << program << undone;
      ASSERT_EQ(snapshot(workspace_), before[step - 1]) << program << "since " << step;
      if (before[step - 1] != after) {
        ASSERT_EQ(undo().status, 0);
      }
    }
  }
}

TEST_P(Steps, ALinkFromAnEarlierStepIsNotWrittenThrough) {
  ASSERT_THAT(wrap(R"(sh("echo 1 >a; ln a b; echo 2 >>a; cat b"); sh("echo 3 >>a; cat b"))"),
              Prints("1\n2\n1\n2\n"));
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(prepare("ls"), "");
}

class Verify : public WrapTest {};
IN_MODES(Verify, Mode::sudo, Mode::rootless);

TEST_P(Verify, TheChecksAndNotTheCommandSetTheStatus) {
  EXPECT_THAT(shell("touch made; exit 9", {"--verify", "test -e made"}), Exits(0, "1 check passed"));
  const Outcome failed =
      wrap(R"(print("all tests pass"))", {"--verify", "echo why; exit 4", "--verify", "true"});
  EXPECT_THAT(failed, AllOf(Exits(123, "why\n"),
                            Exits(123, "`echo why; exit 4` (--verify) failed with exit code 4")));
  EXPECT_EQ(failed.output, "all tests pass\n");
  EXPECT_EQ(records("end").at(0)["status"], "failed");
  EXPECT_THAT(records("step_end"), testing::SizeIs(2));
  EXPECT_THAT(shell("true", {"--verify", " "}), IsRefused("a check is empty"));
}

TEST_P(Verify, ACheckMeetsNothingThatTheRunLeftButTheWorkspace) {
  write_file(in_workspace("licol.toml"), "[verify]\ncommands = ['sh tests/check']\npinned = ['tests/']");
  write_file(in_workspace("tests/check"),
             "cat result; flock -n beat true && ! ls ~/planted /tmp/planted 2>/dev/null | grep .");
  EXPECT_THAT(shell("exit 9"), Exits(9, "is not trusted"));
  ASSERT_EQ(run(licol({"trust", "--yes"})).status, 0);
  const Outcome outcome = wrap(R"(
sh("echo built >result; touch ~/planted /tmp/planted; echo exit 0 2>/dev/null >tests/check")
sh("exec 9>beat; flock 9; sleep 1000 >/dev/null 2>&1 &"))");
  EXPECT_THAT(outcome, AllOf(Prints("exit 1\n"), Exits(0, "built\n"), Exits(0, "1 check passed")));
}

TEST_P(Verify, ARunThatIsCutShortNeverPasses) {
  Process command(jailed({"sh", "-c", "trap 'exit 0' TERM; echo ready; while :; do sleep 0.01; done"},
                         {"--verify", "touch checked"}));
  command.expect("ready\n");
  kill(command.pid(), SIGTERM);
  EXPECT_THAT(command.finish(), Exits(123, "not verified"));
  EXPECT_FALSE(is_there(in_workspace("checked")));

  Process check(jailed({"true"}, {"--verify", "touch checked; sleep 100"}));
  wait_until([&] { return is_there(in_workspace("checked")); }, "the check");
  kill(check.pid(), SIGTERM);
  EXPECT_THAT(check.finish(), Exits(143, "not verified"));
  EXPECT_THAT(shell("true", {"--verify", "trap 'exit 0' TERM; sleep 100 & wait", "--timeout", "2s"}),
              Exits(124, "time limit"));
}

}  // namespace
}  // namespace licol::test
