// Applied to a fresh clone, the patch gives what the run left.
#include "e2e/undo_fixture.h"

namespace licol::test {
namespace {

class FreshClone : public UndoTest {
 protected:
  FreshClone() {
    make_project();
    prepare("git config --global protocol.file.allow always");
  }

  // Returns what licol said.
  std::string apply(const std::string& script, const std::string& how = "git apply ../out/patch.diff")
      const {  // NOLINT(modernize-use-nodiscard)
    prepare(
        "git add -A; git commit -qm more --allow-empty; rm -rf ../clone; git clone -q --recursive . "
        "../clone");
    const Outcome outcome = shell(script, {"--output", home_ + "/out"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(diff().output, contents_of(home_ + "/out/patch.diff"));
    EXPECT_EQ(prepare("cd ../clone; " + how +
                      "; diff -r -x .git -x .env -x build -x _ -x .venv . ../project || true"),
              "");
    return outcome.errors;
  }
};
IN_MODES(FreshClone, Mode::sudo, Mode::rootless);

TEST_P(FreshClone, GetsTheFilesThatLfsKeeps) {
  prepare(
      "git lfs install --skip-repo; git lfs track '*.bin'; for name in changed gone; do head -c 9000 "
      "/dev/urandom >$name.bin; done");
  apply("head -c 100 /dev/urandom >>changed.bin; rm gone.bin; echo text >made.bin; echo new >other");
}

TEST_P(FreshClone, GetsFilesThatPassThroughAFilterOrChangeTheirLineEnds) {
  write_script(in_workspace("rot13"), "tr a-zA-Z n-za-mN-ZA-M");
  prepare(
      "git config --global filter.rot.clean './rot13'; git config --global filter.rot.smudge 'tr a-zA-Z "
      "n-za-mN-ZA-M'; "
      "printf '*.rot filter=rot\\n*.bat text eol=crlf\\n*.c ident\\n' >.gitattributes; echo one >a.rot; "
      "printf 'one\\r\\ntwo\\r\\n' >a.bat; echo '$Id$' >a.c; git add -A; rm a.c; git checkout a.c");
  apply("echo two >>a.rot; echo made >b.rot; printf 'three\\r\\n' >>a.bat; rm a.c");
  EXPECT_THAT(contents_of(home_ + "/out/patch.diff"), AllOf(HasSubstr("+gjb\n"), HasSubstr("+three\n")));
}

TEST_P(FreshClone, AFilterThatTheRunRewroteDoesNotRunAndNoneReadsASecret) {
  prepare("git init -q ../private; echo hunter2 | tee ../private/.git/note >.git/note");
  write_script(in_workspace("clean"), "cat; cat .env " + workspace_ + "/.env " + workspace_ + "/.git/note " +
                                          home_ + "/private/.git/note " + home_ +
                                          "/tools/.env 2>/dev/null; echo cleaned");
  write_file(home_ + "/tools/.env", "hunter2");
  base_.variables["PATH"] += ':' + home_ + "/tools";
  prepare(
      "git add clean; git commit -qm clean; git config filter.own.clean ./clean; echo 'other filter=own' "
      ">.gitattributes");
  in_jail(
      "echo 'echo rewritten' >>clean; rm other; touch .gitmodules; ln -s ../private link; "
      "git update-index --add --cacheinfo 160000,$(printf %040d 1),link");
  EXPECT_THAT(diff(), Prints(AllOf(HasSubstr("-old\n-cleaned\n"), Not(HasSubstr("-rewritten")),
                                   Not(HasSubstr("hunter2")))));
}

TEST_P(FreshClone, GetsASubmoduleThatMovedAsItsCommit) {
  prepare(
      "git init -q ../lib; cd ../lib; echo 1 >file; git add .; git commit -qm 1; echo 2 >file; touch more; "
      "git add .; "
      "git commit -qm 2; cd ../project; git submodule add -q ../lib; git -C lib checkout -q HEAD~");
  EXPECT_THAT(apply("git -C lib checkout -q main; echo new >other",
                    "git apply --index ../out/patch.diff; git submodule update -q"),
              HasSubstr("apply it with --index"));
  EXPECT_THAT(contents_of(home_ + "/out/patch.diff"),
              AllOf(HasSubstr("+Subproject commit"), Not(HasSubstr("lib/file"))));
  EXPECT_THAT(apply("cd lib; echo 3 >file; git commit -qam 3; touch loose"), HasSubstr("no clone can fetch"));
}

TEST_P(FreshClone, GetsWhatTheRunHidOrShowedByChangingIgnoreRules) {
  prepare("echo '*.log' >>.gitignore; echo old >kept.log");
  apply(
      "echo needed >hidden; echo hidden >>.git/info/exclude; echo needed >too; echo too >>.gitignore; "
      "sed -i /log/d .gitignore; echo new >>kept.log; echo new >build/out; "
      "mkdir .venv; echo '*' >.venv/.gitignore; touch .venv/pyvenv.cfg");
  EXPECT_THAT(contents_of(home_ + "/out/patch.diff"),
              AllOf(Not(HasSubstr("b/build/out")), Not(HasSubstr(".venv"))));
}

}  // namespace
}  // namespace licol::test
