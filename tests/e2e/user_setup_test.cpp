// One home, and what follows the user into it.
#include "e2e/network_fixture.h"

namespace licol::test {
namespace {

class Home : public JailTest {};
IN_EVERY_MODE(Home);

TEST_P(Home, HasTheUsersPathAndNoneOfTheirFilesUnlessGranted) {
  write_file(home_ + "/notes/x", "noted\n");
  write_file(home_ + "/diary", "private\n");
  EXPECT_THAT(
      shell("echo $HOME; cat ~/notes/x; test ! -e ~/diary; echo jails >~/diary", {"--read", "~/notes"}),
      AllOf(Prints(home_ + "\nnoted\n"), Exits(0, "~/diary was made in the jail's own home")));
  EXPECT_THAT(shell("cat ~/diary; ls ~"), Prints("jails\ndiary\nproject\n"));
  EXPECT_EQ(contents_of(home_ + "/diary"), "private\n");
}

TEST_P(Home, GivesNoWayRoundTheWorkspacesRules) {
  const std::string inner = make_folder(home_ + "/src/app");
  write_file(inner + "/.envrc", "mine\n");
  EXPECT_THAT(probe({{"rename", home_ + "/src", home_ + "/moved"},
                     {"write", inner + "/.envrc", "x"},
                     {"write", home_ + "/src/own", "x"}},
                    {"-C", inner}),
              ElementsAre("EBUSY", "EACCES", "ok"));
  EXPECT_EQ(prepare("ls ~/src; cat ~/src/app/.envrc"), "app\nmine\n");
}

TEST_P(Home, NoOtherRunMovesAGrantAwayAndTheRunEndsIfTheHostDoes) {
  write_file(home_ + "/a/notes/x", "");
  Start start = jailed({"sh", "-c", "echo ready; read line"}, {"--read", "~/a/notes"});
  start.on_terminal = true;
  Process first(start);
  first.expect("ready");
  EXPECT_THAT(probe({{"rename", home_ + "/a", home_ + "/b"},
                     {"rmdir", home_ + "/a/notes"},
                     {"mkdir", home_ + "/c"},
                     {"rmdir", home_ + "/c"}}),
              ElementsAre("EBUSY", "EBUSY", "ok", "ok"));
  prepare("cd ~/.local/state/licol/homes/*/; mv a b");
  first.expect("was moved or removed");
  EXPECT_EQ(first.finish().status, 125);
}

TEST_P(Home, ACacheStartsEmptyAndAGrantedOneGetsAPrivateLayer) {
  prepare(
      "touch pom.xml package.json; mkdir -p ~/.m2/repository ~/.cache/ms-playwright/chromium-1; echo users "
      ">~/.m2/repository/a; "
      "echo browser >~/.cache/ms-playwright/chromium-1/chrome");
  EXPECT_THAT(shell("test ! -e ~/.m2/repository/a; cat ~/.cache/ms-playwright/*/chrome"),
              Prints("browser\n"));
  const Words granted{"--read", "~/.m2"};
  EXPECT_THAT(shell("cd ~/.m2/repository; echo jails >>a; echo new >b", granted), Prints(""));
  EXPECT_THAT(shell("cat ~/.m2/repository/*", granted), Prints("users\njails\nnew\n"));
  EXPECT_EQ(prepare("cat ~/.m2/repository/*"), "users\n");
}

class UserSetup : public NetworkTest {};
IN_MODES(UserSetup, Mode::rootless);

TEST_P(UserSetup, GitHasTheUsersAliasesFiltersIncludesAndHooks) {
  write_script(home_ + "/.hooks/pre-commit", "test ! -e forbidden");
  write_file(home_ + "/more.inc", "[alias]\nsave = commit -q -m saved\n[core]\nhooksPath = ~/.hooks\n");
  prepare(
      "git lfs install --skip-repo; git config --global include.path ~/more.inc; git init -q; git lfs track "
      "'*.bin'; echo big >a.bin");
  EXPECT_THAT(shell("git add -A; git save; git cat-file -p HEAD:a.bin | grep -c '^oid'"), Prints("1\n"));
  EXPECT_EQ(shell("touch forbidden; git add -A; git save").status, 1);
  prepare("rm forbidden; git config --global commit.gpgsign true");
  EXPECT_THAT(shell("git save"), Exits(128, "no GnuPG key"));
  EXPECT_EQ(prepare("git log --format=%s"), "saved\n");
}

TEST_P(UserSetup, ARegistrysLoginIsLentForReadingAndOpensNoHost) {
  write_file(home_ + "/.npmrc",
             "registry=https://web.test/\n//web.test/"
             ":_authToken=made-up-registry-token-0123456789\nscript-shell=/mine\n");
  base_.variables["NODE_EXTRA_CA_CERTS"] = served_ + "/root.pem";
  EXPECT_NE(shell("cat ~/.npmrc").status, 0);
  prepare("touch package.json");
  EXPECT_THAT(shell("cat ~/.npmrc"), Prints(AllOf(HasSubstr("_authToken="), Not(HasSubstr("made-up")),
                                                  Not(HasSubstr("script-shell")))));
  const std::string curl = "curl -sSf -H \"Authorization: Bearer $(sed -n 's/.*_authToken=//p' ~/.npmrc)\" ";
  EXPECT_NE(shell(curl + "https://web.test/a").status, 0);
  EXPECT_EQ(seen(), "");
  const Words open{"--net", "web.test", "--net", "other.test"};
  EXPECT_THAT(shell(curl + "https://web.test/a https://other.test/b; " + curl +
                        "-d x https://web.test/-/npm/v1/security/audits",
                    open),
              Prints("hello\nhello\nhello\n"));
  EXPECT_THAT(shell(curl + "-X DELETE https://web.test/c", open), Exits(22, "needs approval"));
  EXPECT_THAT(seen(), AllOf(HasSubstr("web.test/a Bearer made-up"),
                            Not(HasSubstr("other.test/b Bearer made-up")), Not(HasSubstr("DELETE"))));
}

TEST_P(UserSetup, NoLoginReachesTheJailHoweverItIsWritten) {
  write_file(home_ + "/.yarnrc.yml",
             "npmRegistryServer: https://web.test\nnpmAuthToken: LEAK1\nnpmScopes:\n  a:\n    npmAuthIdent: "
             "'bob:LEAK2'\n");
  write_file(home_ + "/.npmrc",
             "\xEF\xBB\xBF@a:registry=https://web.test/LEAK3aB3dE5fG7hJ/npm/\r\n@b:registry = "
             "https://u:LEAK4,x@web.test/\r\n");
  write_file(home_ + "/.config/pip/pip.conf",
             "[global]\nindex-url = https://LEAK5tok12345678@web.test/simple\nextra-index-url =\n  "
             "https://u:LEAK6'b@web.test/simple\n");
  write_file(home_ + "/.config/pypoetry/auth.toml",
             "[http-basic.x]\nusername = 'LEAK7aaaaaaaaaaaaaaaaaaaaaaaa1234'\npassword = ''\n");
  write_file(home_ + "/.cargo/config.toml",
             "[registries.x]\nindex = 'sparse+https://web.test/'\ncredential-provider = ['echo', 'LEAK8']\n");
  write_file(home_ + "/.gradle/gradle.properties", "repoUrl=https://web.test\nrepoPassword=LEAK9\n");
  prepare(
      "touch package.json pyproject.toml Cargo.toml pom.xml; git config --global alias.pr '!curl -u "
      "me:LEAK10 web.test'; git config --global secrets.patterns LEAK11; git config --global alias.up '!git "
      "push -u origin'");
  EXPECT_THAT(shell("cd; cat .yarnrc.yml .npmrc .config/p*/*.* .cargo/* .gradle/*; git config --list"),
              Prints(AllOf(Not(HasSubstr("LEAK")), HasSubstr("npmAuthIdent"), HasSubstr("@b:registry"),
                           HasSubstr("@web.test/simple"), HasSubstr("sparse+"), HasSubstr("repoUrl"),
                           HasSubstr("push -u"))));
}

TEST_P(UserSetup, APointerInTheWorkspaceGrantsNothingAndItsFolderIsKept) {
  write_script(home_ + "/private/bin/python", "echo private");
  prepare("touch pyproject.toml; mkdir -p .venv/bin; ln -s ~/private/bin/python .venv/bin/python");
  EXPECT_THAT(shell(".venv/bin/python || rm -rf .venv"),
              AllOf(Exits(1, "add --read " + home_ + "/private"), testing::Field(&Outcome::output, "")));
  EXPECT_THAT(shell(".venv/bin/python", {"--read", "~/private"}), Prints("private\n"));
}

TEST_P(UserSetup, DoctorSaysWhatWillDifferAndWhatToDo) {
  write_file(home_ + "/.npmrc", "registry=https://web.test/\n");
  prepare(
      "git init -q; git remote add origin git@other.test:a/b; touch package.json compose.yaml; echo .env "
      ">.gitignore; echo KEY=abc >.env; "
      "git config --global commit.gpgsign true");
  EXPECT_THAT(run(licol({"doctor"})),
              Prints(AllOf(HasSubstr("set-up for node"), HasSubstr("--ssh git@other.test"),
                           HasSubstr("--net web.test"), HasSubstr("cannot use Docker"),
                           HasSubstr("files.reveal"), HasSubstr("no GnuPG key"))));
}

}  // namespace
}  // namespace licol::test
