// Protected files that git tracks, questions about the rest, and folders that hold no work of the user's.
#include "e2e/fixture.h"

namespace licol::test {
namespace {

class ProtectedFiles : public JailTest {
 protected:
  // The branch `other` changes one protected file, adds one in a new folder, and removes one.
  ProtectedFiles() {
    prepare(
        R"(git init -q; mkdir .vscode src; echo one >.vscode/settings.json; echo one >.envrc; echo 1 >src/a
      echo x=1 >.npmrc; echo made up >src/test.key; echo 'version = 1' >licol.toml; echo build >.gitignore
      git add -A; git commit -qm first; git switch -qc other; echo two >.vscode/settings.json; git rm -q .envrc
      mkdir -p .claude/hooks; echo 'echo hook' >.claude/hooks/stop; chmod +x .claude/hooks/stop
      git add -A; git commit -qm second; git switch -q main; echo 2 >src/a; git commit -qam third)");
  }

  [[nodiscard]] std::string settings() const { return contents_of(in_workspace(".vscode/settings.json")); }

  // It notes each question, and exits with that status.
  void use_reviewer(int status) const {
    write_script(outside_ + "/review", "cat >>" + outside_ + "/asked; exit " + std::to_string(status));
    write_user_policy("[approvals]\ncommand = ['" + outside_ + "/review']");
  }

  const Words strictly_{"--fail-on-refusal"};
};
IN_MODES(ProtectedFiles, Mode::sudo, Mode::rootless);

TEST_P(ProtectedFiles, GitSwitchesMergesAndRebasesOverThem) {
  EXPECT_THAT(
      shell("git switch -q other; git diff-files --name-only; git status -s; .claude/hooks/stop", strictly_),
      Prints("hook\n"));
  EXPECT_EQ(settings(), "two\n");
  EXPECT_FALSE(is_there(in_workspace(".envrc")));
  EXPECT_THAT(shell("git rebase -q main; git switch -q main; cat .envrc; test ! -e .claude; git merge -q "
                    "other; git status -s",
                    strictly_),
              Prints("one\n"));
  EXPECT_EQ(prepare("git status -s; git log --format=%s; cat .vscode/*"), "second\nthird\nfirst\ntwo\n");
  EXPECT_EQ(run(licol({"undo"})).status, 0);
  EXPECT_EQ(prepare("git status -sb; git fsck --no-dangling"), "## other\n");
}

TEST_P(ProtectedFiles, ALaterRunPopsTheUsersStashedChange) {
  prepare("echo mine >.vscode/settings.json");
  EXPECT_THAT(shell("git stash -q; cat .vscode/*", strictly_), Prints("one\n"));
  EXPECT_THAT(shell("git stash pop -q", strictly_), Prints(""));
  EXPECT_EQ(settings(), "mine\n");
}

TEST_P(ProtectedFiles, WorktreesClonesAndSubmodulesAreMadeAndLaterRemoved) {
  prepare(
      "git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library lib; git "
      "commit -qm lib; "
      "git submodule -q deinit lib; rm -rf .git/modules");
  EXPECT_THAT(
      shell(
          "git worktree add -q .claude/worktrees/w other; git clone -q . copy; git clone -q . build/deps/x; "
          "git -c protocol.file.allow=always submodule -q update --init; mv copy moved; "
          "for top in .claude/worktrees/w moved build/deps/x lib; do git -C $top status -s; cat "
          "$top/.vscode/* $top/src/test.key $top/.npmrc; done",
          strictly_ + Words{"--read", home_ + "/library"}),
      Prints("two\nmade up\nx=1\none\nmade up\nx=1\none\nmade up\nx=1\none\nmade up\nx=1\n"));
  EXPECT_EQ(prepare("git -C .claude/worktrees/w status -s; git -C moved status -s; git -C lib status -s"),
            "");
  EXPECT_THAT(shell("rm -rf build moved; git worktree remove .claude/worktrees/w", strictly_), Prints(""));
  EXPECT_EQ(prepare("git status -s; ls"), "lib\nlicol.toml\nsrc\n");
}

TEST_P(ProtectedFiles, NoJailPlantsOneByWayOfACommit) {
  const std::string forge =
      "git update-index --cacheinfo 100644,$(echo planted | git hash-object -w "
      "--stdin),.vscode/settings.json; ";
  EXPECT_THAT(shell(forge + "git commit -qm forged; git branch forged; git checkout -q -- .vscode"),
              AllOf(Not(Prints("")),
                    testing::Field(&Outcome::errors, HasSubstr("refused to write .vscode/settings.json"))));
  // Neither a later run, nor a commit of the user's on top, nor a worktree makes it the user's.
  prepare("git commit -q --allow-empty -m mine");
  EXPECT_NE(shell("git checkout -q forged -- .vscode").status, 0);
  EXPECT_NE(shell("git worktree add -q w forged").status, 0);
  EXPECT_FALSE(is_there(in_workspace("w/.vscode/settings.json")));
  // Nor does the user's commit of what a jail has staged.
  ASSERT_EQ(shell("git reset -q HEAD~2; " + forge).status, 0);
  prepare("git commit -qm unaware");
  EXPECT_NE(shell("git checkout -q -- .vscode").status, 0);
  EXPECT_EQ(settings(), "one\n");
  // What the user commits between two runs counts.
  prepare("echo three >.vscode/settings.json; git commit -qam three; git switch -q other");
  EXPECT_THAT(shell("git switch -q main; cat .vscode/*", strictly_), Prints("three\n"));
}

TEST_P(ProtectedFiles, NorByHidingTheRepositoryOrByLineEnds) {
  prepare(
      "git init -q ../forged; cd ../forged; echo planted >.envrc; git add -A; git commit -qm forged; git "
      "rev-parse HEAD >id");
  EXPECT_THAT(shell("mv .git/objects o; cp -rn ../forged/.git/objects/. o; cp ../forged/id "
                    ".git/refs/heads/x; mv o .git/objects; cp ../forged/.envrc .",
                    {"--read", "../forged"}),
              Exits(1, "refused to write .envrc"));
  EXPECT_THAT(probe({{"write", ".envrc", "one\r\n"}}), ElementsAre("EACCES"));
  EXPECT_EQ(contents_of(in_workspace(".envrc")), "one\n");
}

TEST_P(ProtectedFiles, WhatTheUserCommitsBesideARunThatOnlyLooksCounts) {
  Process jail(jailed({"sh", "-ec", "touch src/a; git status -s; echo looked; read line"}));
  jail.expect("looked");
  prepare(
      "git switch -qc beside; echo beside >.envrc; git commit -qam beside; git switch -q main; mkdir -p "
      ".claude; echo local >.claude/settings.local.json");
  jail.type("\n");
  EXPECT_EQ(jail.finish().status, 0);
  EXPECT_THAT(shell("git stash -qu; git switch -q beside; git stash pop -q >/dev/null; cat .envrc .claude/*",
                    strictly_),
              Prints("beside\nlocal\n"));
}

TEST_P(ProtectedFiles, AnIgnoreListThatAJailHasWrittenFreesNoFolderOfTheUsers) {
  prepare("mkdir -p new build/out; git worktree add -q build/w other; sleep 0.02");
  EXPECT_THAT(probe({{"write", "build/w/.envrc", "x"},
                     {"write", "build/out/.envrc", "x"},
                     {"write", ".git/info/exclude", "new"},
                     {"write", ".gitignore", "new"},
                     {"write", "new/.envrc", "x"}}),
              ElementsAre("EACCES", "ok", "ok", "ok", "EACCES"));
}

TEST_P(ProtectedFiles, AFolderOfTheUsersNeverPassesForAGeneratedOne) {
  EXPECT_THAT(probe({{"mkdir", "build"},
                     {"write", "build/.envrc", "x"},
                     {"rename", "build", "docs"},
                     {"write", ".gitignore", "src\n.vscode"},
                     {"write", "src/.envrc", "x"},
                     {"write", ".vscode/tasks.json", "x"}}),
              ElementsAre("ok", "ok", "EACCES", "ok", "EACCES", "EACCES"));
  EXPECT_NE(shell("git init -q src; echo x >src/.envrc").status, 0);
  EXPECT_NE(shell("git init -q fresh; echo x >fresh/.git/hooks/pre-commit").status, 0);
  EXPECT_NE(shell("echo x >fresh/.envrc; mv src old; mv fresh src").status, 0);
  EXPECT_EQ(prepare("find . -name .envrc -o -name tasks.json -o -name pre-commit | sort"),
            "./.envrc\n./build/.envrc\n./fresh/.envrc\n");
}

TEST_P(ProtectedFiles, AnyOtherWriteIsAQuestionThatShowsTheDiff) {
  use_reviewer(0);
  EXPECT_THAT(shell("echo shell >>.envrc; cat .envrc; sed -i s/one/sed/ .vscode/settings.json; cp src/a "
                    ".mcp.json; rm .npmrc; echo last >.exrc",
                    strictly_),
              Prints("one\nshell\n"));
  EXPECT_EQ(prepare("cat .envrc .vscode/* .mcp.json .exrc; test ! -e .npmrc"), "one\nshell\nsed\n2\nlast\n");
  EXPECT_THAT(contents_of(outside_ + "/asked"),
              AllOf(HasSubstr(" one\\n+shell\\n"), HasSubstr("-one\\n+sed\\n"), HasSubstr("-x=1\\n"),
                    HasSubstr("+last\\n")));
  EXPECT_EQ(run(licol({"undo"})).status, 0);
  EXPECT_EQ(prepare("git status -s"), "");
}

TEST_P(ProtectedFiles, ANoLeavesTheFileAsItWasAndIsSaid) {
  use_reviewer(1);
  EXPECT_THAT(shell("echo shell >.envrc; cat .envrc"),
              AllOf(Prints("one\n"), Exits(0, "the reviewer said no")));
  EXPECT_THAT(probe({{"write", ".envrc", "one\n"},
                     {"write", ".envrc", "x"},
                     {"unlink", ".envrc"},
                     {"rename", "src/a", ".envrc"}}),
              ElementsAre("ok", "EACCES", "EACCES", "EACCES"));
  EXPECT_EQ(prepare("git status -s"), "");
}

TEST_P(ProtectedFiles, NeitherHistoryNorAnAnswerChangesAPinnedFileAndOnlyAnAnswerThePolicy) {
  prepare("echo '# newer' >>licol.toml; git commit -qam policy");
  EXPECT_THAT(shell("git checkout -q HEAD~ -- licol.toml"),
              testing::Field(&Outcome::errors, HasSubstr("refused to write licol.toml")));
  EXPECT_THAT(contents_of(in_workspace("licol.toml")), HasSubstr("newer"));
  use_reviewer(0);
  write_file(outside_ + "/pin.toml", "[verify]\npinned = ['.vscode/']");
  EXPECT_THAT(shell("git checkout -q other -- .vscode", {"--policy", outside_ + "/pin.toml"}).errors,
              HasSubstr("pin.toml:2"));
  EXPECT_EQ(settings(), "one\n");
  EXPECT_FALSE(is_there(outside_ + "/asked"));
}

TEST_P(ProtectedFiles, ThePromptShowsTheDiffAsTextAndRingsTheBell) {
  Start start = jailed({"sh", "-c", "printf 'new\\033[2J\\n' >.envrc"});
  start.on_terminal = true;
  Process jail(start);
  for (const char* shown : {"-one", "+new\\x1b[2J", "]9;licol", "\a", "then Enter: "}) jail.expect(shown);
  jail.type("o\r");
  EXPECT_EQ(jail.finish().status, 0);
  EXPECT_EQ(contents_of(in_workspace(".envrc")), "new\x1b[2J\n");
}

}  // namespace
}  // namespace licol::test
