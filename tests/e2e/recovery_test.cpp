// `licol diff` and `licol undo`.
#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "e2e/small_disk.h"
#include "e2e/undo_fixture.h"

namespace licol::test {
namespace {

class Recovery : public UndoTest {
 protected:
  void make_repository() const {
    prepare(
        "git init -q; mkdir -p src/deep empty build; seq 50 >src/text; printf 'a\\0b' >src/deep/binary; "
        "echo x >tool; chmod 750 tool; ln -s src/text link; echo build/ >.gitignore; echo x >build/tracked; "
        "git add -A; git add -f build/tracked; git commit -qm first; echo x >untracked; echo x "
        ">build/ignored; "
        "ln untracked twin; mkfifo pipe; probe set-attribute tool");
  }
};
IN_MODES(Recovery, Mode::root, Mode::rootless);

TEST_P(Recovery, TheDiffIsAPatchThatGitApplies) {
  make_repository();
  prepare("git clone -q . ../copy");
  ASSERT_EQ(shell("sed -i '2d; 9s/.*/x/; 40a y' src/text; printf end >>src/text; head -c 999 /dev/urandom "
                  ">>src/deep/binary; "
                  "chmod -x tool; rm link; echo now a file >link; ln -s tool new-link; : >blank; "
                  "printf 'a\\r\\n' >'sp ace\"\xc3\xa9'; echo y >build/ignored; echo y >build/tracked; mv "
                  "src/deep src/moved; git gc -q")
                .status,
            0);
  const Outcome diff = run(licol({"diff"}));
  EXPECT_THAT(diff, Prints(AllOf(Not(HasSubstr(".git/")), Not(HasSubstr("ignored")),
                                 HasSubstr("@@ -1,12 +1,11 @@"))));
  write_file(home_ + "/patch", diff.output);
  const std::string tree = "git add -A; git write-tree";
  EXPECT_EQ(prepare("cd ../copy; git apply ../patch; " + tree), prepare("rm untracked twin pipe; " + tree));
}

TEST_P(Recovery, TheDiffIsTheRunsOwnWhateverCameLater) {
  prepare("echo one >file");
  ASSERT_EQ(shell("echo two >file; echo x >other").status, 0);
  const std::string first = latest_run();
  ASSERT_EQ(shell("echo three >file").status, 0);
  prepare("echo mine >other");
  EXPECT_THAT(diff({first}),
              Prints(AllOf(HasSubstr("-one\n+two\n"), HasSubstr("+x\n"), Not(HasSubstr("mine")))));
  // So large a file is not kept as the run left it.
  ASSERT_EQ(shell("truncate -s 17M other").status, 0);
  prepare("echo mine >other");
  EXPECT_THAT(diff(), Exits(1, "other is left out: it has changed since"));
}

TEST_P(Recovery, UndoRestoresEverythingAfterRmRfAndCanItselfBeUndone) {
  make_repository();
  const auto before = snapshot(workspace_);
  const auto time = std::filesystem::last_write_time(in_workspace("tool"));
  EXPECT_EQ(shell("rm -rf * .[a-z]* 2>/dev/null || true; mkdir -p link/locked; echo x >link/locked/x; chmod "
                  "0 link/locked/x link/locked")
                .status,
            0);
  const auto after = snapshot(workspace_);
  ASSERT_FALSE(is_there(in_workspace(".git/HEAD")));
  EXPECT_THAT(undo({"--dry-run"}),
              Prints(AllOf(HasSubstr("restore src/text\n"), HasSubstr("remove  link/locked/\n"))));
  EXPECT_EQ(snapshot(workspace_), after);
  EXPECT_THAT(undo(), Exits(0, "undid run"));
  EXPECT_EQ(snapshot(workspace_), before);
  EXPECT_EQ(std::filesystem::last_write_time(in_workspace("tool")), time);
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(snapshot(workspace_), after);
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(prepare("git fsck; git status -s"), "?? twin\n?? untracked\n");
}

TEST_P(Recovery, RunsAreUndoneOneAfterAnother) {
  make_repository();
  const auto before = project_state();
  ASSERT_EQ(shell("mv src lib; echo a >>twin").status, 0);
  const std::string first = latest_run();
  ASSERT_EQ(shell("echo b >>lib/text; git add -A; git commit -qm second").status, 0);
  EXPECT_THAT(undo({first}), IsRefused("conflict, changed since the run: lib/text"));
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(undo({first}).status, 0);
  EXPECT_EQ(project_state(), before);
  EXPECT_THAT(undo({first}), Exits(0, "undone already"));
}

TEST_P(Recovery, ChosenPathsComeBackWithTheirFolders) {
  make_repository();
  ASSERT_EQ(shell("rm -r src; echo new >tool").status, 0);
  const std::string id = latest_run();
  EXPECT_THAT(undo({"--", "typo"}), IsRefused("did not change typo"));
  EXPECT_THAT(undo({"--", "../elsewhere"}), IsRefused("not in the workspace"));
  EXPECT_THAT(undo({"--"}), IsRefused("name a path"));
  EXPECT_EQ(undo({"-C", "empty", "--", "../src/deep/"}).status, 0);
  EXPECT_EQ(prepare("find src; cat tool"), "src\nsrc/deep\nsrc/deep/binary\nnew\n");
  EXPECT_EQ(undo({id}).status, 0);
  EXPECT_EQ(prepare("git status -suno"), "");
}

TEST_P(Recovery, AChangeSinceIsAConflictAndForceLosesNothing) {
  prepare("echo old >edited; echo old >other; touch made; mkdir gone; echo old >gone/file");
  const auto before = snapshot(workspace_);
  ASSERT_EQ(shell("echo new >edited; echo new >other; rm made; mkdir made; rm gone/file").status, 0);
  prepare(
      "cp -p edited ../time; echo own >edited; touch -r ../time edited; echo own >made/mine; rmdir gone; ln "
      "-s ../../outside gone");
  const auto since = snapshot(workspace_);
  EXPECT_THAT(undo(), AllOf(IsRefused("run: edited"), IsRefused("run: made/mine"), IsRefused("run: gone")));
  EXPECT_EQ(snapshot(workspace_), since);
  EXPECT_EQ(undo({"--force"}).status, 0);
  EXPECT_EQ(snapshot(workspace_), before);
  EXPECT_THAT(snapshot(outside_), IsEmpty());
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(snapshot(workspace_), since);
}

TEST_P(Recovery, WorksAfterLicolWasKilled) {
  make_repository();
  const auto before = snapshot(workspace_);
  Process jail(jailed({"sh", "-c",
                       "mv src lib; rm tool; exec 5>>twin; echo x >later; echo ready; while :; do echo x "
                       ">&5; mkdir d; rmdir d; done"}));
  jail.expect("ready\n");
  kill(jail.pid(), SIGKILL);
  jail.finish();
  wait_until_alone();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));  // Before that, a change counts as the run's.
  write_file(in_workspace("later"), "mine");
  EXPECT_THAT(run(licol({"log", "--summary"})), Prints(AllOf(HasSubstr("crashed"), HasSubstr("lib/text"))));
  const Outcome refused = undo();
  EXPECT_THAT(refused, IsRefused("run: later"));
  EXPECT_THAT(refused.errors, Not(HasSubstr("lib/text")));
  EXPECT_EQ(undo({"--force"}).status, 0);
  EXPECT_EQ(snapshot(workspace_), before);
}

TEST_P(Recovery, AKilledUndoFinishesWhenRunAgain) {
  make_repository();
  const auto before = snapshot(workspace_);
  ASSERT_EQ(shell("mv src lib; rm link; mkdir link; echo x >link/x; echo new >tool; rm twin pipe").status, 0);
  const auto after = snapshot(workspace_);
  // Each time it is killed at the first such call.
  for (const char* call : {"unlinkat", "symlinkat", "mknodat", "sendfile"}) {
    Start start = licol({"undo"});
    start.steps.push_back(kill_at({call}));
    EXPECT_EQ(run(start).status, -SIGSYS) << call;
  }
  EXPECT_THAT(undo(), Exits(0, "undid run"));
  EXPECT_EQ(snapshot(workspace_), before);
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(snapshot(workspace_), after);
}

TEST_P(Recovery, AnIgnoredFileOverTheCapIsReportedAndTheRestIsRestored) {
  prepare("truncate -s 1025M written moved removed; echo old >small; echo written >.gitignore");
  EXPECT_THAT(shell("echo x >written; mv moved there; rm removed; echo new >small"),
              Exits(0, "size cap: 1 file (written)"));
  EXPECT_THAT(run(licol({"log"})).output, HasSubstr("written (not undoable)"));
  EXPECT_THAT(undo(), Exits(1, "were not kept: written"));
  EXPECT_EQ(prepare("stat -c '%n %s' *; cat small"),
            "moved 1074790400\nremoved 1074790400\nsmall 4\nwritten 2\nold\n");
}

TEST_P(Recovery, AJailCannotTurnUndoAgainstTheUser) {
  prepare("truncate -s 1025M large; echo old >file");
  std::string deep;
  for (int level = 0; level < 12; ++level) deep += std::string(200, 'd') + "/";
  EXPECT_THAT(shell("rm file; echo junk >.licol-undo-$(stat -c %i large); mv large moved; mkdir -p a/" +
                    deep + " b/" + deep + "; probe rename b a/" + deep + "b"),
              Prints("ENAMETOOLONG\n"));
  EXPECT_THAT(undo(), Exits(1, "not kept: large"));
  EXPECT_EQ(prepare("stat -c '%n %s' *"), "file 4\nmoved 1074790400\n");
}

TEST_P(Recovery, WithNoRoomToSaveAFileTheJailsWriteFails) {
  const SmallDisk disk(home_ + "/.local", "size=256k");
  prepare("head -c 400k /dev/urandom >large; echo old >small");
  const auto before = snapshot(workspace_);
  EXPECT_THAT(probe({{"write", "large", "x"}, {"unlink", "large"}, {"write", "small", "x"}}),
              ElementsAre("ENOSPC", "ENOSPC", "ok"));
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(snapshot(workspace_), before);
}

TEST_P(Recovery, UndoWorksOnADiskThatTheJailHasFilled) {
  const SmallDisk disk(home_, "size=1m");
  make_folder(workspace_);
  prepare("head -c 200k /dev/urandom | tee removed moved >written");
  const auto before = snapshot(workspace_);
  EXPECT_THAT(shell("rm removed; mv moved there; echo x >written; cat /dev/zero >flood"),
              Exits(1, "No space left"));
  EXPECT_THAT(undo(), Exits(0, "undid run"));
  EXPECT_EQ(snapshot(workspace_), before);
}

TEST_P(Recovery, WithUndoOffChangesAreOnlyListed) {
  prepare("echo old >file");
  write_user_policy("files.undo = false");
  EXPECT_THAT(shell("echo newer >file"), Exits(0, "(file); undo is off"));
  EXPECT_THAT(undo(), IsRefused("files.undo was off"));
  EXPECT_EQ(prepare("grep -rlx old ../.local || true"), "");
}

TEST_P(Recovery, WorksOnOverlayfs) {
  const SmallDisk disk(home_ + "/layers", "size=1m");
  prepare(
      "cd ../layers; mkdir lower upper work; echo old >lower/one; echo old >lower/two; echo old "
      ">lower/three");
  const std::string layers = home_ + "/layers/";
  ASSERT_EQ(
      mount("overlay", workspace_.c_str(), "overlay", 0,
            ("lowerdir=" + layers + "lower,upperdir=" + layers + "upper,workdir=" + layers + "work").c_str()),
      0);
  const auto before = snapshot(workspace_);
  EXPECT_THAT(
      shell("chmod 600 one; echo new >>one; mv two moved; echo new >moved; rm three; probe write .envrc x"),
      Prints("EACCES\n"));
  EXPECT_EQ(undo().status, 0);
  EXPECT_EQ(snapshot(workspace_), before);
  umount2(workspace_.c_str(), MNT_DETACH);
}

TEST_P(Recovery, SavingALargeFileTakesNoMemoryToSpeakOf) {
  prepare(std::string("head -c ") + (is_guest() ? "48M" : "256M") + " /dev/zero >large");
  Process jail(jailed({"sh", "-c", "echo x >>large; echo ready; read go"}));
  jail.expect("ready\n");
  const std::string status = contents_of("/proc/" + std::to_string(jail.pid()) + "/status");
  EXPECT_LT(std::stoi(status.substr(status.find("VmHWM:") + 6)), 16 << 10);
  jail.type("\n");
  EXPECT_THAT(jail.finish(), AllOf(Exits(0, "(large)"), Not(Exits(0, "not undoable"))));
}

}  // namespace
}  // namespace licol::test
