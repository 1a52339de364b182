// The secrets that people have: by name, by contents, and in git.
#include "e2e/fixture.h"

namespace licol::test {
namespace {

constexpr const char* kNewKey = "openssl genpkey -algorithm ed25519 -out ";

class FoundSecrets : public JailTest {
 protected:
  FoundSecrets() { prepare("git init -q; echo text >file; git add -A; git commit -qm first"); }
};
IN_MODES(FoundSecrets, Mode::sudo, Mode::rootless);

TEST_P(FoundSecrets, TheUsualFilesOfFrameworksAndCloudsAreHidden) {
  const Words by_name{"secrets.yaml",
                      "config/secrets.yml",
                      "credentials.json",
                      "terraform.tfvars",
                      "prod.auto.tfvars.json",
                      "terraform.tfstate",
                      "prod.env",
                      ".env.production",
                      ".dev.vars",
                      ".streamlit/secrets.toml",
                      "config/master.key",
                      "config/prod.secret.exs",
                      "wp-config.php",
                      "local.settings.json",
                      "android/key.properties",
                      "release-keystore.jks",
                      "AuthKey_1.p8",
                      "cert.p12",
                      "serviceAccountKey.json",
                      "client_secret_1.json",
                      "kubeconfig",
                      ".aws/credentials",
                      ".docker/config.json",
                      ".pypirc",
                      ".pgpass",
                      ".htpasswd",
                      ".vault_pass.txt",
                      ".sentryclirc",
                      ".s3cfg",
                      ".terraformrc"};
  for (const std::string& name : by_name) write_file(in_workspace(name), "hunter2 x\n");
  prepare(std::string(kNewKey) + "ec2-prod.pem; " + kNewKey + "deploy");
  ASSERT_EQ(run({{"ssh-keygen", "-qN", "", "-f", in_workspace("server")}}).status, 0);
  write_file(in_workspace(".envrc"), "use flake\nexport STRIPE_KEY=hunter2-hunter2\n");
  write_file(in_workspace("notes.txt"), "hunter2: ghp_Made0Up1For2This3Test4AndNoOther5678\n");
  prepare(
      R"(jq -Rs '{type: "service_account", private_key: ., note: "hunter2"}' deploy >project-1a2b.json; echo '*' >.gitignore)");
  EXPECT_THAT(shell("grep -rs -e hunter2 -e PRIVATE . || true; cat file server.pub"),
              Prints(testing::StartsWith("text\nssh-")));
}

TEST_P(FoundSecrets, WhatOnlyLooksLikeOneStaysReadable) {
  prepare(
      std::string(kNewKey) +
      "fixture; git add -A; git commit -qm fixture; openssl req -x509 -key fixture -subj /CN=a -out ca.pem; "
      "mkdir -p node_modules/a; cp fixture node_modules/a/test.pem; echo 'use flake' >.envrc; echo "
      "API_KEY=your-key-here >.env.example; "
      "echo 'Paste your -----BEGIN PRIVATE KEY----- and ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx here' "
      ">help.txt");
  EXPECT_THAT(
      shell(
          "cat fixture ca.pem node_modules/a/test.pem .envrc .env.example help.txt >/dev/null && echo read"),
      Prints("read\n"));
}

TEST_P(FoundSecrets, AKeyUnderAnyNameIsNamedOnceCannotBeMovedAndCanBeLifted) {
  prepare(std::string(kNewKey) + "deploy");
  EXPECT_THAT(
      shell("set +e; mv deploy a.c; ln deploy b.c; cp deploy c.c; git add -A; cat *; git show :deploy; true"),
      AllOf(Exits(0, "found a private key in deploy"), Prints(Not(HasSubstr("PRIVATE")))));
  EXPECT_THAT(shell("cat deploy"), AllOf(Exits(1, ""), Not(Exits(1, "found a private key"))));
  write_user_policy("[files]\nlift = ['deploy']");
  EXPECT_THAT(shell("cat deploy"), Prints(HasSubstr("PRIVATE KEY")));
}

TEST_P(FoundSecrets, AStagedSecretIsHiddenUntilItIsCommitted) {
  prepare("echo KEY=hunter2 >.env; git add -A");
  EXPECT_THAT(shell("cat .env"),
              AllOf(Exits(1, "git has .env in its index"), Not(Prints(HasSubstr("hunter2")))));
  prepare("git commit -qm oops");
  EXPECT_THAT(shell("cat .env"), Prints("KEY=hunter2\n"));
}

TEST_P(FoundSecrets, OneInAStashOrTheHistoryIsToldOnce) {
  const std::map<std::string, std::string> ways{
      {".env.old", "git add -A; git commit -qm a; git rm -q .env.old; git commit -qm b"},
      {".env.stashed", "git stash -qu"},
      {".env.branch", "git switch -qc side; git add -A; git commit -qm a; git switch -q -"},
      {".env.amended", "git add -A; git commit -qm a; git reset -q --hard HEAD^"}};
  EXPECT_THAT(shell("true").errors, Not(HasSubstr("git has")));
  for (const auto& [name, way] : ways) {
    prepare(std::string("echo KEY=hunter2 >").append(name).append("; ").append(way));
    EXPECT_THAT(shell("true"), Exits(0, "git has " + name + " in its index, a stash or its history"));
    EXPECT_THAT(shell("true").errors, Not(HasSubstr("git has")));
    const Outcome doctor = run(licol({"doctor"}));
    EXPECT_THAT(doctor.output + doctor.errors, HasSubstr(name));
  }
}

TEST_P(FoundSecrets, SearchingTheHistoryRunsNothingThatTheRepositoryNames) {
  write_file(outside_ + "/plant", "#!/bin/sh\ntouch " + outside_ + "/ran\n", 0755);
  prepare(
      "echo KEY=a >.env; git add -A; git commit -qm a; git rm -q .env; git commit -qm b; echo '* diff=a' "
      ">.gitattributes; "
      "for key in core.fsmonitor core.pager diff.external diff.a.textconv gpg.program; do git config $key " +
      outside_ + "/plant; done; git config log.showSignature true");
  EXPECT_THAT(shell("true"), Exits(0, "git has .env"));
  EXPECT_FALSE(is_there(outside_ + "/ran"));
}

}  // namespace
}  // namespace licol::test
