// `--output DIR`: four files, however the run ends, that no jail can touch.
#include <csignal>
#include <filesystem>

#include <nlohmann/json.hpp>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Output : public JailTest {
 protected:
  void SetUp() override { prepare("git init -q; echo old >kept; git add -A; git commit -qm first"); }

  // Also checks that the files agree.
  [[nodiscard]] std::string status_in(const std::string& folder) const {
    const auto summary = nlohmann::json::parse(contents_of(folder + "/summary.json"));
    std::string status = summary.at("status");
    EXPECT_EQ(contents_of(folder + "/journal.jsonl"), run(licol({"log", "--json"})).output);
    EXPECT_EQ(contents_of(folder + "/patch.diff"), run(licol({"diff", summary.at("run")})).output);
    EXPECT_THAT(contents_of(folder + "/report.html"), HasSubstr("<title>licol: " + status));
    return status;
  }

  const std::string folder_ = outside_ + "/new/results";
  const Words to_folder_{"--output", folder_};
};
IN_MODES(Output, Mode::sudo, Mode::rootless);

TEST_P(Output, HasAPatchThatAppliesToAFreshClone) {
  EXPECT_THAT(shell("echo new >kept; printf '\\0\\1' >binary; echo said", to_folder_), Prints("said\n"));
  EXPECT_THAT(contents_of(folder_ + "/report.html"), HasSubstr("<pre>\nsaid\n</pre>"));
  EXPECT_EQ(status_in(folder_), "passed");
  EXPECT_EQ(prepare("git clone -q . ../copy; cd ../copy; git apply " + folder_ +
                    "/patch.diff; cmp binary ../project/binary; cat kept"),
            "new\n");
}

TEST_P(Output, HasNoPasswordAndIsForTheUserAlone) {
  EXPECT_EQ(shell("true || curl -u me:hunter2 a.test; echo mysql -phunter2", to_folder_).status, 0);
  for (const std::string name : {"/journal.jsonl", "/summary.json", "/report.html", "/patch.diff"}) {
    EXPECT_THAT(contents_of(folder_ + name), Not(HasSubstr("hunter2")));
    EXPECT_EQ(mode_of(folder_ + name) & 0777, 0600);
  }
  EXPECT_THAT(contents_of(folder_ + "/report.html"), HasSubstr("curl -u me:[redacted] a.test"));
}

TEST_P(Output, IsWrittenHoweverTheRunEnds) {
  EXPECT_EQ(shell("echo a >kept; exit 3", to_folder_).status, 3);
  EXPECT_EQ(status_in(folder_), "failed");
  EXPECT_EQ(shell("sleep 30", to_folder_ + Words{"--timeout", "100ms"}).status, 124);
  EXPECT_EQ(status_in(folder_), "timeout");
  EXPECT_EQ(shell("touch .envrc || true", to_folder_ + Words{"--fail-on-refusal"}).status, 126);
  EXPECT_EQ(status_in(folder_), "refused");
  EXPECT_THAT(shell("true", to_folder_ + Words{"--profile", "no-such"}), IsRefused("no-such"));
  EXPECT_EQ(status_in(folder_), "refused");
  EXPECT_THAT(contents_of(folder_ + "/summary.json"), HasSubstr("no-such"));
}

TEST_P(Output, IsWrittenAfterSigtermThatTheJailIgnores) {
  Process job(jailed({"sh", "-c", "trap '' TERM; echo half >kept; echo ready; sleep 300"}, to_folder_));
  job.expect("ready");
  kill(job.pid(), SIGTERM);
  EXPECT_THAT(job.finish(), Exits(143, "stopped by SIGTERM"));
  EXPECT_EQ(status_in(folder_), "failed");
  EXPECT_THAT(contents_of(folder_ + "/patch.diff"), HasSubstr("+half"));
}

TEST_P(Output, InTheWorkspaceIsNotTheJailsToTouch) {
  const Outcome outcome = shell(
      "! echo forged >out/put/summary.json; ! touch out/put/extra; ! mv out/put out/moved || exit 1; ! mv "
      "out moved || exit 1; touch out/beside",
      {"--output", "out/put"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(prepare("ls out/put"), "journal.jsonl\npatch.diff\nreport.html\nsummary.json\n");
  EXPECT_EQ(status_in(in_workspace("out/put")), "passed");
  EXPECT_THAT(contents_of(in_workspace("out/put/patch.diff")),
              AllOf(HasSubstr("out/beside"), Not(HasSubstr("out/put"))));
}

TEST_P(Output, FollowsNoLinkThatARepositoryBrings) {
  const std::string victim = write_file(outside_ + "/patch.diff", "mine");
  prepare("ln -s " + outside_ + " linked; mkdir real; ln -s " + victim + " real/report.html");
  EXPECT_THAT(shell("true", {"--output", "linked"}), IsRefused("has a link"));
  EXPECT_EQ(shell("true", {"--output", "real"}).status, 0);
  EXPECT_EQ(status_in(in_workspace("real")), "passed");
  EXPECT_EQ(contents_of(victim), "mine");
}

TEST_P(Output, BehindALinkInAGrantedFolderStaysWhereItWasNamed) {
  prepare("cd " + outside_ + "; mkdir real; ln -s real linked");
  EXPECT_EQ(shell("cd " + outside_ + "; touch beside; ! rm linked",
                  {"--write", outside_, "--output", outside_ + "/linked/out"})
                .status,
            0);
  EXPECT_EQ(status_in(outside_ + "/linked/out"), "passed");
}

TEST_P(Output, WithAnIncompletePatchFailsTheRun) {
  write_user_policy("[files]\nundo = false");
  EXPECT_THAT(shell("echo new >kept", to_folder_), Exits(125, "patch.diff lacks"));
  EXPECT_THAT(contents_of(to_folder_.back() + "/summary.json"),
              AllOf(HasSubstr(R"("status":"crashed")"), HasSubstr("patch.diff lacks")));
}

TEST_P(Output, ThatCannotBeUsedRefusesTheRun) {
  EXPECT_THAT(shell("echo ran", {"--output", "."}), IsRefused("holds the workspace"));
  EXPECT_THAT(shell("echo ran", {"--output", ""}), IsRefused("name a folder"));
  EXPECT_THAT(shell("echo ran", {"--output", "a/../../out"}), IsRefused("`..` after a name"));
  EXPECT_THAT(shell("echo ran", {"--output", "kept"}), IsRefused("Not a directory"));
  EXPECT_THAT(shell("echo ran", {"--output", "/proc/results"}), IsRefused("/proc/results"));
}

}  // namespace
}  // namespace licol::test
