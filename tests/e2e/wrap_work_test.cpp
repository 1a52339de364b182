// Everyday work under a harness: protected files, own secrets and grants across its two jails, and resuming.
#include "e2e/harness_fixture.h"

namespace licol::test {
namespace {

class WrapWork : public WrapTest {};
IN_MODES(WrapWork, Mode::rootless);

TEST_P(WrapWork, AShellsDraftIsJudgedAtTheEndOfItsOwnStep) {
  write_script(outside_ + "/review", "grep -q +good");
  write_user_policy("[approvals]\ncommand = ['" + outside_ + "/review']");
  EXPECT_THAT(
      wrap("sh('echo good >.envrc'); print(open('.envrc').read()); sh('echo bad >.envrc')"),
      Prints(AllOf(testing::StartsWith("good\n"),
                   HasSubstr("refused to write .envrc (it needs approval, and the reviewer said no"))));
  EXPECT_EQ(contents_of(in_workspace(".envrc")), "good\n");
  EXPECT_THAT(refusals(), ElementsAre("2 write .envrc"));
  EXPECT_EQ(run(licol({"undo", "--step", "1"})).status, 0);
  EXPECT_FALSE(is_there(in_workspace(".envrc")));
}

TEST_P(WrapWork, BothJailsSeeAnOwnSecretAndALateGrant) {
  write_file(home_ + "/notes/x", "noted\n");
  const Start allow = licol({"allow", "--write", "~/notes"});
  Process jail(wrapped(R"(
save(".env", "A=1\n"); sh("cat .env; echo B=2 >>.env"); print(open(".env").read() + "ready")
input()
sh("cat ~/notes/x; cp /bin/true ~/notes/program"); save(os.path.expanduser("~/notes/y"), "saved")
attempt(lambda: subprocess.run(os.path.expanduser("~/notes/program"))))"));
  jail.expect("A=1\nA=1\nB=2\nready\n");
  EXPECT_EQ(run(allow).status, 0);
  jail.type("\n");
  EXPECT_THAT(jail.finish(), Prints(testing::EndsWith("noted\nPermissionError\n")));
  EXPECT_EQ(prepare("cat .env ~/notes/y"), "A=1\nB=2\nsaved");
}

TEST_P(WrapWork, SettingsWhoseChangeWasApprovedStayTrusted) {
  use_profile("project_settings = ['.claude/settings.local.json']");
  write_user_policy("[approvals]\ncommand = ['/bin/true']");
  EXPECT_THAT(wrap("os.mkdir('.claude'); save('.claude/new', '{}'); os.rename('.claude/new', "
                   "'.claude/settings.local.json')"),
              Prints(""));
  EXPECT_THAT(wrap("pass").errors, Not(HasSubstr("not trusted")));
  prepare("echo '{ }' >.claude/settings.local.json");
  EXPECT_THAT(wrap("pass").errors, HasSubstr("not trusted"));
}

TEST_P(WrapWork, TheModelLearnsWhyACommandHasFailed) {
  write_file(home_ + "/notes/x", "");
  EXPECT_THAT(
      wrap("sh('cat ~/notes/x'); sh('unshare -U true')"),
      AllOf(Prints(AllOf(HasSubstr("licol allow --read"), HasSubstr("a sandbox or container of its own"))),
            Exits(0, "a sandbox or container of its own")));
}

class WrapUnderSudo : public WrapTest {};
IN_MODES(WrapUnderSudo, Mode::sudo);

TEST_P(WrapUnderSudo, SaysThatTheKeyWasDropped) {
  use_profile("keys = { MOCK_KEY = 'model.test' }");
  base_.variables["SUDO_USER"] = "someone";
  EXPECT_THAT(wrap("pass"), Exits(0, "sudo --preserve-env=MOCK_KEY"));
  base_.variables["MOCK_KEY"] = kRealKey;
  EXPECT_THAT(wrap("pass").errors, Not(HasSubstr("preserve-env")));
}

class HarnessWork : public HarnessTest {
 protected:
  void resumes_by_the_printed_line(const Brand& brand, const Words& before, const Words& after) {
    serve(brand, json::array({{{"say", "Remember plums."}}, {{"say", "Done."}}}));
    const std::string errors = run(started(brand, brand.headless)).errors;
    const std::string start = "licol wrap " + brand.name + " -- ";
    ASSERT_THAT(errors, HasSubstr(start));
    std::istringstream line(errors.substr(errors.find(start) + start.size()));
    Words printed(2);
    line >> printed[0] >> printed[1];
    EXPECT_THAT(run(started(brand, before + printed + after)), Prints(HasSubstr("Done.")));
  }
};
IN_MODES(HarnessWork, Mode::rootless);

TEST_P(HarnessWork, PiResumes) {
  resumes_by_the_printed_line(kPi, {}, {"-p", "more"});
}
TEST_P(HarnessWork, CodexResumes) {
  resumes_by_the_printed_line(kCodex, {"exec"}, {"more"});
}
TEST_P(HarnessWork, ClaudeResumes) {
  resumes_by_the_printed_line(kClaude, {}, {"-p", "more"});
}

TEST_P(HarnessWork, ClaudeMakesAWorktreeWithProtectedFiles) {
  prepare("mkdir .vscode; echo mine >.vscode/settings.json; git add .vscode; git commit -qm settings");
  serve(kClaude,
        json::array({{{"shell", "cat .vscode/settings.json; git status -s; pwd"}}, {{"say", "Done."}}}));
  EXPECT_THAT(run(started(kClaude, Words{"--worktree", "w"} + kClaude.headless)), Prints(HasSubstr("Done.")));
  EXPECT_THAT(result_of(0), HasSubstr("mine\n" + in_workspace(".claude/worktrees/w")));
}

}  // namespace
}  // namespace licol::test
