// Runs that commit 6b0d969 stored, as releases/record had it make them. Their projects have moved since.
#include "e2e/undo_fixture.h"

namespace licol::test {
namespace {

constexpr const char* kArchive = LICOL_SOURCE_FOLDER "/tests/releases/6b0d969.tar.gz";

class UndoRelease : public UndoTest {
 protected:
  UndoRelease() { EXPECT_EQ(run({{"tar", "-xzf", kArchive, "-C", home_}}).status, 0); }
  void TearDown() override { EXPECT_EQ(faults(), ""); }

  void enter(const std::string& project) { base_.folder = workspace_ = home_ + '/' + project; }
};
IN_MODES(UndoRelease, Mode::rootless);

TEST_P(UndoRelease, OpensWholeAndIsSafeForGit) {
  enter("commit");
  EXPECT_THAT(run(licol({"log", "--check"})), Exits(0, "the hash chain holds"));
  EXPECT_THAT(run(licol({"log"})), Prints(AllOf(HasSubstr("deleted  gone"), HasSubstr(".git/ ("))));
  EXPECT_THAT(run(licol({"report"})), Prints(HasSubstr("<ins>+new</ins>")));
  EXPECT_THAT(diff(),
              Prints(AllOf(HasSubstr("-old\n+new\n"), HasSubstr("b/there"), Not(HasSubstr("build/out")))));
  prepare("git branch keep; git status; git gc -q");
  EXPECT_THAT(undo(), Exits(0, "branch main goes back"));
  EXPECT_EQ(prepare("git status -s; git for-each-ref --format='%(refname:short) %(subject)'; cat build/out"),
            "keep second\nmain first\npacked first\nold\n");
  EXPECT_THAT(shell("ls ~"), Prints("commit\nnote\n"));
}

TEST_P(UndoRelease, ARefreshedIndexIsNoChange) {
  enter("status");
  EXPECT_THAT(undo(), Exits(0, "undid"));
  EXPECT_EQ(prepare("git status -s"), "");
}

TEST_P(UndoRelease, WhatTheUserCommittedMeanwhileStaysInTheIndex) {
  enter("meanwhile");
  EXPECT_THAT(undo(), Exits(0, "undid"));
  EXPECT_EQ(prepare("git status -s; cat gone"), "?? go\nmine\n");
}

TEST_P(UndoRelease, HasItsSteps) {
  enter("steps");
  EXPECT_THAT(diff({"--step", "1"}), Prints(HasSubstr("-old\n+1\n")));
  EXPECT_THAT(undo({"--step", "2"}), Exits(0, "undid step 2"));
  EXPECT_EQ(prepare("cat other gone"), "1\nold\n");
}

TEST_P(UndoRelease, AListThatWasCutIsAnError) {
  enter("commit");
  const std::string id = latest_run();
  prepare("sed -i '$d' " + latest_folder() + "/changes; sed -i '$d' " + latest_folder() + "/changes");
  EXPECT_THAT(undo({id}), IsRefused("cut short"));
}

TEST_P(UndoRelease, ThatWasKilledIsUndone) {
  enter("killed");
  const std::string id = run(licol({"runs", "--all"})).lines().back().substr(0, 22);
  // Unpacking has changed every file after the run's end.
  EXPECT_THAT(undo({id, "--workspace", ".", "--force"}), Exits(0, "undid"));
  EXPECT_EQ(prepare("git status -s"), "");
}

TEST_P(UndoRelease, KeepsItsCopiesWhateverComesLater) {
  enter("commit");
  const std::string id = latest_run();
  prepare("head -c 130M /dev/zero >build/large");
  in_jail("echo x >build/large");
  EXPECT_THAT(undo({id}), Exits(0, "undid"));
  EXPECT_EQ(prepare("cat build/out"), "old\n");
}

}  // namespace
}  // namespace licol::test
