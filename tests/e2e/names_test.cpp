// Secret and protected names.
#include <sys/resource.h>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Names : public JailTest {};
IN_EVERY_MODE(Names);

TEST_P(Names, SecretsAreUnreadableAtAnyDepth) {
  for (const char* name : {".env", "a/b/c/.env.local", "deploy/id_rsa", ".env.example", "a/notes"}) {
    write_file(in_workspace(name), "text");
  }
  EXPECT_THAT(probe({{"read", ".env"},
                     {"read", "a/b/c/.env.local"},
                     {"read", "deploy/id_rsa"},
                     {"type", ".env"},
                     {"read", ".env.example"},
                     {"read", "a/notes"}}),
              ElementsAre(hidden(), hidden(), hidden(), "ok file", "ok text", "ok text"));
}

TEST_P(Names, WhatCommonToolsKeepSecretIsHiddenButNotItsExample) {
  for (const char* name : {"secrets.yaml", "credentials.json", "terraform.tfvars", "prod.env", ".dev.vars",
                           "my-service-account.json", "AuthKey_1.p8"}) {
    write_file(in_workspace(name), "x");
    write_file(in_workspace("example.env"), "x");
    EXPECT_THAT(probe({{"read", name}, {"read", "example.env"}}), ElementsAre(hidden(), Not(hidden())))
        << name;
  }
}

TEST_P(Names, ASecretCannotBeChangedMovedOrUncovered) {
  write_file(in_workspace("app/.env"), "token");
  write_file(in_workspace("other/note"), "text");
  const auto before = snapshot(in_workspace("app"));
  EXPECT_THAT(
      probe({{"write", "app/.env", "x"},
             {"chmod", "app/.env", "644"},
             {"unlink", "app/.env"},
             {"rename", "app/.env", "plain"},
             {"link", "app/.env", "plain"},
             {"rename", "other/note", "app/.env"},
             {"rename", "app", "node_modules"},
             {"rename", "other", "renamed"},
             {"rename", "renamed/note", "app/note"},
             {"unlink", "app/note"}}),
      ElementsAre("EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "ok", "ok", "ok"));
  EXPECT_EQ(snapshot(in_workspace("app")), before);
}

TEST_P(Names, TheUsersRulesCoverFoldersAndGrantedTrees) {
  for (const char* name : {"vault/any", "node_modules/x/real.key2", "test.key2"})
    write_file(in_workspace(name), "text");
  write_file(outside_ + "/.env", "text");
  write_file(outside_ + "/data", "text");
  write_user_policy("[files]\nsecret = ['*.key2', '!test.key2']\n");
  EXPECT_THAT(probe({{"read", "vault/any"},
                     {"list", "vault"},
                     {"read", "node_modules/x/real.key2"},
                     {"read", "test.key2"},
                     {"read", outside_ + "/.env"},
                     {"read", outside_ + "/data"}},
                    {"--secret", "vault/", "--read", outside_}),
              ElementsAre("EACCES", "EACCES", hidden(), "ok text", hidden(), "ok text"));
}

TEST_P(Names, StockRulesSpareDependenciesVirtualenvsAndLiftedNames) {
  for (const char* name : {"node_modules/x/.npmrc", ".env/bin/activate", ".npmrc", ".netrc"})
    write_file(in_workspace(name), "text");
  write_user_policy("[files]\nlift = ['.netrc']\n");
  EXPECT_THAT(probe({{"read", "node_modules/x/.npmrc"},
                     {"read", ".env/bin/activate"},
                     {"read", ".netrc"},
                     {"read", ".npmrc"}}),
              ElementsAre("ok text", "ok text", "ok text", hidden()));
}

TEST_P(Names, ASecretNameThatIsALinkGuardsItsTarget) {
  write_file(in_workspace("config/values"), "token");
  make_link(in_workspace(".env"), "config/values");
  EXPECT_THAT(
      probe(
          {{"read", ".env"}, {"read", "config/values"}, {"unlink", ".env"}, {"write", "config/other", "x"}}),
      ElementsAre(hidden(), hidden(), "EACCES", "ok"));
}

TEST_P(Names, AFolderThatAnEarlierJailLockedHidesNoSecret) {
  ASSERT_THAT(probe({{"mkdir", "app"}}), ElementsAre("ok"));
  write_file(in_workspace("app/.env"), "token");
  ASSERT_THAT(probe({{"chmod", "app", "100"}}), ElementsAre("ok"));
  EXPECT_THAT(probe({{"chmod", "app", "755"}, {"read", "app/.env"}}), ElementsAre("EROFS", "EACCES"));
}

TEST_P(Names, AMaskedFolderThatTheHostUnlocksStaysHiddenAndEndsNoRun) {
  prepare("mkdir app; echo token >app/.env; echo open >plain; chmod 100 app");
  // Locked folders are polled five times a second, and finding nothing to do leaves no trace to wait for.
  Process jail(jailed({"sh", "-c", "probe mkdir made; read go; sleep 1; probe read app/.env , read plain"}));
  jail.expect("ok\n");
  ASSERT_EQ(chmod(in_workspace("app").c_str(), 0755), 0);
  jail.type("\n");
  EXPECT_THAT(jail.finish(), Prints("ok\nEACCES\nok open\n"));
}

TEST_P(Names, ATrackedFileIsSparedButAForgedIndexEntrySparesNothing) {
  prepare("git init -q; echo dummy >.npmrc; git add .npmrc; git commit -qm first; echo token >.env");
  EXPECT_THAT(probe({{"read", ".npmrc"}, {"read", ".env"}}), ElementsAre("ok dummy", hidden()));
  ASSERT_THAT(shell("git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.npmrc),.env"),
              Prints(""));
  EXPECT_THAT(run(jailed(probe_command({{"read", ".env"}}))),
              AllOf(Prints(hidden() + "\n"), Exits(0, "differs from what git has committed")));
  EXPECT_THAT(probe({{"read", ".npmrc"}}, {"--secret", ".npmrc"}), ElementsAre(hidden()));
}

TEST_P(Names, ProtectedPathsAreReadableAndUnchangeable) {
  prepare("git init -q; mkdir -p .github/workflows; echo old >.github/workflows/ci.yml; echo old >.envrc");
  const auto before = snapshot(workspace_);
  EXPECT_THAT(
      probe({{"read", ".envrc"},
             {"write", ".envrc", "x"},
             {"unlink", ".envrc"},
             {"write", ".git/config", "x"},
             {"write", ".git/hooks/pre-commit", "x"},
             {"rename", ".git/hooks", ".git/old"},
             {"rename", ".git", "old"},
             {"write", ".github/workflows/new.yml", "x"},
             {"rename", ".github", "old"}},
            {"--protect", ".github/workflows/"}),
      ElementsAre("ok old", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES"));
  EXPECT_EQ(snapshot(workspace_), before);
  EXPECT_THAT(probe({{"write", ".github/workflows/new.yml", "x"}}), ElementsAre("ok"));
}

TEST_P(Names, NoJailWritesAPolicyOrSeesTheState) {
  write_file(in_workspace("licol.toml"), "");
  write_file(in_workspace("extra.toml"), "");
  const std::string config = home_ + "/.config/licol";
  make_link(config + "/profiles/unused.toml", in_workspace("linked.toml"));
  EXPECT_THAT(probe({{"write", "licol.toml", "x"},
                     {"write", "extra.toml", "x"},
                     {"write", "linked.toml", "x"},
                     {"write", config + "/policy.toml", "x"},
                     {"rename", home_ + "/.config", home_ + "/old"},
                     {"list", home_ + "/.local/state/licol"},
                     {"rename", home_ + "/.local", home_ + "/old"},
                     {"write", home_ + "/note", "x"}},
                    {"--write", home_, "--policy", "extra.toml"}),
              ElementsAre("EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "ok"));
  EXPECT_THAT(shell("echo ran", {"--write", config}), IsRefused("no jail may write in"));
}

TEST_P(Names, ThousandsOfSecretsAreAllHidden) {
  const int count = is_slow() ? 300 : 20'000;
  for (int index = 0; index < count; ++index) {
    write_file(in_workspace(std::to_string(index / 10) + "/" + std::to_string(index) + ".token"), "token");
  }
  write_file(in_workspace("7/plain"), "text");
  EXPECT_THAT(shell("grep -rls . . || :; find . -name '*.token' | wc -l", {"--secret", "**/*.token"}),
              Prints("./7/plain\n" + std::to_string(count) + "\n"));
}

TEST_P(Names, ADeepTreeIsSearchedWrittenAndUndone) {
  std::string deep = "d";
  for (int level = 1; level < (is_slow() ? 300 : 1200); ++level) deep += "/d";
  prepare("mkdir -p " + deep + "; cd " + deep + "; echo token >id_rsa; echo plain >notes");
  base_.steps.emplace_back([] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 1024;
    must(setrlimit(RLIMIT_NOFILE, &limit), "limit descriptors");
  });
  EXPECT_THAT(probe({{"read", deep + "/id_rsa"}, {"read", deep + "/notes"}}),
              ElementsAre(hidden(), "ok plain"));
  EXPECT_THAT(shell("mkdir -p e/" + deep + "; echo new >" + deep + "/notes; mv e f"), Prints(""));
  EXPECT_EQ(run(licol({"undo"})).status, 0);
  EXPECT_EQ(prepare("ls; cat " + deep + "/notes; rm -r d"), "d\nplain\n");
}

TEST_P(Names, WhatLiesPastTheLongestPathIsHidden) {
  const std::string descend = "name=" + std::string(200, 'd') + "; for level in $(seq 22); do ";
  // Before the tree is there, which the fixture could not walk.
  const Start reading =
      jailed({"sh", "-c", "echo ran; " + descend + "cd -P $name 2>/dev/null || exit 0; done; cat id_rsa"});
  const Start removing = natively({"sh", "-c", "rm -r d*"});
  prepare(descend + "mkdir $name; cd -P $name; done; echo token >id_rsa");
  EXPECT_THAT(run(reading), Prints("ran\n"));
  EXPECT_EQ(run(removing).status, 0);
}

}  // namespace
}  // namespace licol::test
