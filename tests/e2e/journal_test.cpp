#include <csignal>
#include <filesystem>

#include <nlohmann/json.hpp>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

using Json = nlohmann::json;

class Journal : public JailTest {
 protected:
  [[nodiscard]] Json summary() const {
    return Json::parse(run(licol({"log", "--summary", "--json"})).output);
  }

  [[nodiscard]] std::vector<Json> records() const {
    std::vector<Json> parsed;
    for (const std::string& line : run(licol({"log", "--json"})).lines()) parsed.push_back(Json::parse(line));
    return parsed;
  }

  [[nodiscard]] std::string journal_path() const {
    const Words found =
        run(natively({"find", home_, "-path", "*/" + summary()["run"].get<std::string>() + "/journal.jsonl"}))
            .lines();
    return found.at(0);
  }
};
IN_MODES(Journal, Mode::sudo, Mode::rootless);

TEST_P(Journal, HoldsTheCommandItsDecisionsChangesAndEnd) {
  prepare("echo old >changed; echo old >removed; echo old >same");
  write_user_policy("\nfiles.protect = ['*.lock']");
  const std::string script = "echo new >changed; rm removed; echo old >same; touch made a.lock || exit 3";
  const Outcome outcome = shell(script, {"--without", "cgroups"});
  EXPECT_THAT(outcome, AllOf(Exits(3, "changed 3 files (changed, made, removed)"),
                             Exits(3, "refused to write a.lock")));
  EXPECT_EQ(std::ranges::count(outcome.errors, '\n'),
            4);  // touch's own line, licol's to it, and the summary.

  const std::vector<Json> all = records();
  ASSERT_EQ(all.size(), 5);
  for (std::size_t index = 0; index < all.size(); ++index) EXPECT_EQ(all[index]["seq"], index + 1);
  EXPECT_EQ(all[0]["version"], 1);
  EXPECT_EQ(all[0]["without"], Json({"cgroups"}));
  EXPECT_EQ(all[1]["command"], Json({"sh", "-ec", script}));
  EXPECT_EQ(all[2]["target"], in_workspace("a.lock"));
  EXPECT_EQ(all[2]["rule"],
            Json({{"text", "*.lock"}, {"file", home_ + "/.config/licol/policy.toml"}, {"line", 2}}));
  EXPECT_EQ(all[3]["files"][2], Json({{"path", "removed"}, {"change", "deleted"}}));
  EXPECT_GT(all[4]["usage"]["peak_memory"], 0);
  EXPECT_EQ(summary()["changed_files"], Json({"changed", "made", "removed"}));
  EXPECT_EQ(summary()["commands"][0]["exit_code"], 3);
  EXPECT_EQ(mode_of(home_ + "/.local/state/licol"), 0700);
}

TEST_P(Journal, TheStatusTellsEndingsApart) {
  EXPECT_EQ(shell("true").status, 0);
  EXPECT_EQ(summary()["status"], "passed");
  EXPECT_EQ(shell("exit 124").status, 124);
  EXPECT_EQ(summary()["status"], "failed");
  EXPECT_EQ(shell("sleep 600", {"--timeout", "10ms"}).status, 124);
  EXPECT_EQ(summary()["status"], "timeout");
  Start broken = jailed({"true"});
  broken.steps.push_back(break_call({"pivot_root"}, EIO));
  EXPECT_EQ(run(broken).status, 125);
  EXPECT_EQ(summary()["status"], "refused");
  EXPECT_EQ(run(licol({"runs"})).lines().size(), 4);
}

TEST_P(Journal, AWriteOutsideIsExplainedButAnOrdinaryFailureIsNot) {
  EXPECT_THAT(shell("touch " + outside_ + "/new", {"--read", outside_}), Exits(1, "--write PATH"));
  EXPECT_THAT(shell("touch missing/file /usr/file"), Not(Exits(1, "refused")));
}

TEST_P(Journal, AChangeIsFoundAndATornEndLosesNothingBeforeIt) {
  ASSERT_EQ(shell("touch made").status, 0);
  const std::string path = journal_path();
  const std::string sound = contents_of(path);
  EXPECT_THAT(run(licol({"log", "--check"})), Exits(0, "holds over 4 records"));
  write_file(path, std::string(sound).replace(sound.find("touch"), 5, "trust"));
  EXPECT_THAT(run(licol({"log", "--check"})), Exits(1, "line 2"));
  const std::size_t second = sound.find('\n') + 1;
  write_file(path, std::string(sound).erase(second, sound.find('\n', second) + 1 - second));
  EXPECT_THAT(run(licol({"log", "--check"})), Exits(1, "line 2"));
  write_file(path, sound.substr(0, sound.size() - 20));
  EXPECT_THAT(run(licol({"log", "--check"})), Exits(0, "torn"));
  EXPECT_EQ(records().size(), 3);
  EXPECT_EQ(summary()["status"], "crashed");
  write_file(path, std::string(sound).replace(sound.find("\"version\":1"), 11, "\"version\":2"));
  EXPECT_THAT(run(licol({"log"})), IsRefused("newer licol"));
}

TEST_P(Journal, HoldsNoSecret) {
  write_file(in_workspace(".env"), "MODE=development\r\nAPI_TOKEN=\"from-the-file\"\r\n");
  base_.variables["MY_PASSWORD"] = "from-the-host";
  const std::string token = "ghp_" + std::string(36, 'a');
  ASSERT_EQ(shell("touch from-the-host development; : from-the-file; mkdir " + token + "; touch " + token +
                  "/.envrc || true")
                .status,
            0);
  EXPECT_THAT(contents_of(journal_path()), AllOf(HasSubstr("development"), HasSubstr("[redacted]/.envrc"),
                                                 Not(HasSubstr("from-the")), Not(HasSubstr(token))));
}

TEST_P(Journal, AFloodOfRefusalsIsFolded) {
  EXPECT_THAT(shell("i=0; while [ $((i += 1)) -le 1000 ]; do true >.envrc || true >$i.code-workspace || :; "
                    "done 2>/dev/null"),
              Exits(0, "and 1000 more"));
  const std::vector<Json> all = records();
  ASSERT_EQ(all.size(), 204);
  EXPECT_EQ(all[202]["repeats"][0]["count"], 1000);
  EXPECT_EQ(all[202]["unlisted"], 801);
}

TEST_P(Journal, NamesFromTheJailStayText) {
  const std::string name = "a\x1b]0;x\a\n\xc2\x9b\xff";
  const Outcome outcome =
      run(jailed(probe_command({{"write", name, "\x1b[2J"}, {"write", name + ".key", ""}})));
  std::string shown = outcome.errors;
  for (const Words& command : std::vector<Words>{
           {"log"}, {"log", "--json"}, {"log", "--summary"}, {"runs"}, {"diff"}, {"undo", "--dry-run"}}) {
    Start start = licol(command);
    start.on_terminal = true;
    const std::string output = run(start).output;
    EXPECT_THAT(output, HasSubstr("]0;x")) << command[0];
    shown += output;
  }
  EXPECT_EQ(shown.find_first_of("\x1b\a\x9b\xff"), std::string::npos) << shown;
}

TEST_P(Journal, StopEndsARunThatIgnoresSignalsAndGcSparesOneThatRuns) {
  ASSERT_EQ(shell("true").status, 0);
  Process jail(jailed({"sh", "-c", "trap '' TERM; touch made; echo ready; sleep 600"}));
  jail.expect("ready\n");
  const std::string id = summary()["run"];
  EXPECT_EQ(summary()["status"], "running");
  EXPECT_THAT(run(licol({"undo"})), IsRefused("is not over"));
  EXPECT_THAT(run(licol({"gc"})), Exits(0, "removed 0 runs"));
  EXPECT_THAT(run(licol({"gc", "--all"})), Exits(0, "removed 1 run"));
  EXPECT_THAT(run(licol({"stop", id})), Exits(0, "stopped"));
  EXPECT_THAT(jail.finish(), Exits(128 + SIGTERM, "licol stop"));
  EXPECT_EQ(summary()["changed_files"], Json({"made"}));
  EXPECT_THAT(run(licol({"gc", "--older-than", "1ms"})), Exits(0, "removed 1 run"));
  EXPECT_THAT(run(licol({"log", id})), IsRefused("there is no run"));
}

TEST_P(Journal, DiagnosticsAreOffUnlessAskedFor) {
  EXPECT_THAT(shell("true").errors, Not(HasSubstr("[debug]")));
  base_.variables["LICOL_LOG"] = "debug";
  EXPECT_THAT(shell("true").errors, HasSubstr("[debug]"));
}

}  // namespace
}  // namespace licol::test
