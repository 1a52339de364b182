// Command rules on what is typed and on what really runs, and the words that a refused program gets.
#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Exec : public JailTest {
 protected:
  Exec() {
    write_script(in_workspace("bin/stub"), "echo \"$*\" >>" + in_workspace("ran"));
    base_.variables["PATH"] = workspace_ + "/bin:" + workspace_ + "/bin/.:" + base_.variables["PATH"];
  }

  [[nodiscard]] std::string ran() const {
    return is_there(in_workspace("ran")) ? contents_of(in_workspace("ran")) : "";
  }

  // From a file, so that no typed rule sees it.
  [[nodiscard]] Outcome script(const std::string& text) const {
    write_script(in_workspace("script"), text);
    return run(jailed({"./script"}));
  }
};
IN_EVERY_MODE(Exec);

TEST_P(Exec, ADeniedPartStopsTheWholeTypedLine) {
  write_user_policy("[commands]\ndeny = [{ rule = 'stub bad', reason = 'use stub good' }]");
  EXPECT_THAT(shell("stub first && echo $(stub bad)"),
              Exits(126, "refused to run `stub bad` (use stub good: stub bad, "));
  EXPECT_EQ(ran(), "");
  EXPECT_THAT(run(licol({"log", "--summary", "--json"})).output, HasSubstr(R"("status":"refused")"));
  EXPECT_THAT(shell("stub first && echo $(stub good)"), Prints("\n"));
  EXPECT_EQ(ran(), "first\ngood\n");
}

TEST_P(Exec, ARuleHoldsHoweverAndHoweverDeepTheProgramStarts) {
  write_user_policy("[commands]\ndeny = ['stub bad', 'touch bad']");
  write_file(in_workspace("Makefile"), "all:\n\t@stub $(WORD)\n");
  write_file(in_workspace("by-line"), "#!/usr/bin/touch bad\n", 0755);
  make_link(in_workspace("alias"), "/usr/bin/touch");
  const std::string ways = R"sh(
stub $1; X=1 ./bin/stub -v $1; env stub $1; sh -c "sh -c 'stub $1'"; sh bin/stub $1; make WORD=$1
python3 -c "import subprocess; subprocess.run(['stub', '$1'])"
./alias $1; bash -c "exec -a other touch $1"
python3 -c "import os; os.execve(os.open('/usr/bin/touch', os.O_RDONLY), ['other', '$1'], {})"
)sh";
  write_script(in_workspace("ways"), "set +e\n" + ways);
  const Outcome refused = script("set +e; ./ways bad; ./by-line");
  EXPECT_EQ(ran(), "");
  EXPECT_FALSE(is_there(in_workspace("bad")));
  std::size_t explanations = 0;
  for (std::size_t at = 0; (at = refused.errors.find("Go on without it", at + 1)) != std::string::npos;)
    ++explanations;
  EXPECT_EQ(explanations, 11) << refused;
  EXPECT_THAT(script("./ways good"), Prints(""));
  EXPECT_EQ(ran(), "good\n-v good\ngood\ngood\ngood\ngood\ngood\n");
  EXPECT_TRUE(is_there(in_workspace("good")));
}

TEST_P(Exec, ATypedRuleSparesAScriptButNotALineThatHidesItsWords) {
  write_user_policy("[commands]\ndeny = [{ rule = 'rm -rf', depth = 'typed' }]");
  write_file(in_workspace("dist/a"), "");
  EXPECT_THAT(shell("rm -fr dist"), Exits(126, "refused to run"));
  EXPECT_THAT(shell("F=-rf; rm $F dist"), Exits(126, "refused to run `rm -rf dist`"));
  EXPECT_THAT(shell("rm -rf dist\n("), Exits(126, "refused to run `rm -rf dist`"));
  EXPECT_TRUE(is_there(in_workspace("dist/a")));
  EXPECT_THAT(script("rm -rf dist"), Prints(""));
  EXPECT_FALSE(is_there(in_workspace("dist")));
}

class Explanations : public Exec {};
IN_MODES(Explanations, Mode::rootless);

TEST_P(Explanations, TheDefaultBindsOnlyWhatIsTyped) {
  write_user_policy("[commands]\ndefault = 'ask'\nallow = ['script', 'stub']");
  EXPECT_THAT(shell("cd bin && stub a | stub b"), AllOf(Prints(""), Exits(0, "changed")));
  EXPECT_THAT(script("echo ok | cat"), Prints("ok\n"));
  EXPECT_THAT(shell("stub c; cat ran"),
              Exits(126, "`cat ran` (it needs approval, and there is nobody to ask"));
  EXPECT_THAT(ran(), Not(HasSubstr("c")));
}

TEST_P(Explanations, GitPushAndPublishingAskEvenThroughAnAlias) {
  prepare(
      "git init -q; git init -q --bare remote; git commit -q --allow-empty -m a; git remote add origin "
      "./remote");
  write_file(in_workspace("package.json"),
             R"({"name": "a", "version": "1.0.0", "scripts": {"ship": "npm publish --dry-run"}})");
  for (const char* line :
       {"git -C . push origin main", "git -c alias.p=push p origin main", "npm run ship"}) {
    const Outcome outcome = script(line);
    EXPECT_NE(outcome.status, 0) << line;
    EXPECT_THAT(outcome.errors, HasSubstr("there is nobody to ask")) << line;
  }
  EXPECT_EQ(prepare("git -C remote branch"), "");
  write_user_policy("[commands]\napproved = ['git push origin']");
  EXPECT_THAT(script("git push -q origin main; git stash push -q"), Prints(""));
  EXPECT_EQ(prepare("git -C remote branch"), "* main\n");
}

TEST_P(Explanations, GoToTheRefusedProgramsOwnStandardError) {
  write_user_policy("[commands]\ndeny = ['stub']");
  const Outcome outcome = script(R"(set +e
stub 2>/tmp/exec; touch .envrc 2>/tmp/write; curl -s http://unlisted.test/ 2>/tmp/net
node -e 'process.stdout.write(require("child_process").spawnSync("sh", ["-c", "stub $0", "\x1b[2J"]).stderr)' | head -1
head -qn1 /tmp/exec /tmp/write /tmp/net)");
  EXPECT_THAT(outcome.lines(),
              ElementsAre(HasSubstr("licol: refused to run `stub '\\x1b[2J'`"),
                          HasSubstr("licol: refused to run `stub` (denied: stub, "),
                          HasSubstr("licol: refused to write .envrc (protected: .envrc, stock:default"),
                          AllOf(HasSubstr("licol: refused to reach unlisted.test"),
                                HasSubstr("--net unlisted.test"))));
}

TEST_P(Explanations, AnOrdinaryFailureIsNotBlamedOnTheJail) {
  write_user_policy("[commands]\ndeny = ['absent', 'plain']");
  write_file(in_workspace("plain"), "");
  const Outcome outcome =
      script("set +e; false; env absent; ./plain; cat missing; touch missing/a /usr/a; curl -s localhost:1");
  EXPECT_THAT(outcome.errors, AllOf(HasSubstr("No such file"), Not(HasSubstr("refused"))));
}

TEST_P(Explanations, AFullPipeHoldsUpNeitherTheRefusalNorTheBroker) {
  write_user_policy("[commands]\ndeny = ['stub']");
  write_file(in_workspace("full.py"), R"(
import os, fcntl
reader, writer = os.pipe()
os.write(writer, b"x" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
os.dup2(writer, 2)
try:
    os.execvp("stub", ["stub"] + ["word"] * 50000)
except PermissionError:
    open("after", "w").close()
    print(os.get_blocking(2))
)");
  EXPECT_THAT(run(jailed({"python3", "full.py"})), Prints("True\n"));
}

}  // namespace
}  // namespace licol::test
