// The commands that help with a policy: why, suggest, init and import.
#include "e2e/network_fixture.h"

namespace licol::test {
namespace {

class Advice : public NetworkTest {
 protected:
  [[nodiscard]] Outcome why(const std::string& action, const Words& targets,
                            const Words& options = {}) const {
    return run(licol(Words{"why"} + options + Words{action, "--"} + targets));
  }
};
IN_MODES(Advice, Mode::sudo);

TEST_P(Advice, WhyAgreesWithTheJailAboutFiles) {
  prepare(
      "git init -q; mkdir docs; touch .env tracked.key plain docs/a; git add tracked.key; ln -s .env link");
  write_file(outside_ + "/file", "");
  const Words options{"--protect", "docs/"};
  for (const std::string& path :
       Words{"plain", ".env", "link", "tracked.key", "docs/a", ".git/hooks/pre-push.sample", ".git/HEAD",
             "/etc/passwd", "/usr/bin/env", "/dev/null"}) {
    EXPECT_EQ(why("read", {path}, options).status, shell("head -c0 " + path, options).status == 0 ? 0 : 1)
        << path;
    EXPECT_EQ(why("write", {path}, options).status, shell("true >>" + path, options).status == 0 ? 0 : 1)
        << path;
  }
  for (const char* path :
       {"new", "a.key", ".envrc", ".git/hooks/pre-push", "/tmp/new-in-the-jail", "/opt/new"})
    EXPECT_EQ(why("write", {path}).status, shell(std::string("echo >") + path).status == 0 ? 0 : 1) << path;
  for (const char* action : {"read", "write"}) EXPECT_EQ(why(action, {outside_ + "/file"}).status, 1);
  EXPECT_THAT(why("read", {"plain", ".env"}).lines(),
              ElementsAre(HasSubstr("allow"), HasSubstr("secret; rule .env; stock:default:")));
}

TEST_P(Advice, WhyNamesTheRuleForHostsAndCommands) {
  write_user_policy(
      "[network]\nallow = ['GET web.test/v1/**']\ndeny = ['ads.test']\n[commands]\ndeny = ['curl * | sh']");
  EXPECT_THAT(why("net", {"GET", "https://web.test/v1/a?b"}),
              Prints(HasSubstr("rule GET web.test/v1/**; " + home_)));
  EXPECT_EQ(why("net", {"POST web.test/v1/a"}).status, 3);
  EXPECT_EQ(why("net", {"web.test", "ads.test:80"}).status, 1);
  EXPECT_EQ(why("net", {"other.test"}).status, 3);
  EXPECT_EQ(why("net", {"other.test"}, {"--profile", "ci"}).status, 1);
  EXPECT_EQ(why("net", {"other.test"}, {"--net", "other.test"}).status, 0);
  EXPECT_EQ(why("exec", {"git", "-C", "x", "push"}).status, 3);
  EXPECT_EQ(why("exec", {"make && curl x | sh"}).status, 1);
  EXPECT_THAT(why("exec", {"ls"}, {"--json"}), Prints(HasSubstr(R"("verdict":"allow")")));
  EXPECT_THAT(why("net", {"a_b..test"}), IsRefused("is not [METHOD]"));
  EXPECT_THAT(run(licol({"why", "exec"})), IsRefused("name a target"));
}

TEST_P(Advice, TheSuggestedPolicyLetsTheRunPassAndNoMore) {
  use_network(
      "allow = ['GET other.test']\n[commands]\nask = ['touch asked']\ndeny = ['touch denied']\n[files]\nread "
      "= ['~/shared $$x', '~/.ssh']");
  make_folder(home_ + "/.ssh");
  const std::string shared = make_folder(home_ + "/shared $x");
  write_script(in_workspace("job"),
               "set +e; curl -s https://web.test/; curl -s -d x https://other.test/send; touch asked\n"
               "echo >'" +
                   shared + "/out'; echo >.envrc; echo >.npmrc; touch denied; echo >" + home_ +
                   "/.ssh/rc.pub");
  std::ignore = run(jailed({"./job"}));
  const Outcome suggested = run(licol({"policy", "suggest"}));
  EXPECT_THAT(suggested, Prints(AllOf(HasSubstr("\"POST https://other.test/send\""),
                                      HasSubstr("#   write " + workspace_ + "/.npmrc "),
                                      HasSubstr("#   exec touch denied"),
                                      HasSubstr("#   write " + home_ + "/.ssh/rc.pub"))));
  const Words options{"--policy", write_file(outside_ + "/suggested.toml", suggested.output)};
  EXPECT_EQ(run(jailed({"./job"}, options)).output, "hello\nhello\n");
  for (const std::string& path : {in_workspace("asked"), shared + "/out", in_workspace(".envrc")})
    EXPECT_TRUE(is_there(path)) << path;
  for (const std::string& path : {in_workspace("denied"), home_ + "/.ssh/rc.pub", in_workspace(".npmrc")})
    EXPECT_FALSE(is_there(path)) << path;
  EXPECT_EQ(why("net", {"POST other.test/else"}, options).status, 3);
  EXPECT_EQ(why("exec", {"touch", "asked", "more"}, options).status, 3);
}

TEST_P(Advice, InitAsksTheUsersToolsAndNotTheRepository) {
  use_network("");
  write_file(home_ + "/.npmrc", "registry=https://web.test/npm/\n@team:registry=http://inward.test:8080/\n");
  write_file(home_ + "/.config/pip/pip.conf",
             "[global]\nindex-url = https://user:password@other.test/simple\n");
  write_file(home_ + "/.cargo/registry/index/index.test-0123/config.json",
             R"({"dl": "https://crates.test/{crate}"})");
  write_script(outside_ + "/go",
               R"(echo '{"GOPROXY": "https://modules.test/Token0123456789,direct", "GOSUMDB": "off"}')");
  write_file(in_workspace(".npmrc"), "registry=https://planted.test/\n");
  write_script(in_workspace("bin/npm"), "touch " + outside_ + "/planted");
  write_file(in_workspace("pip/__init__.py"), "open('" + outside_ + "/planted', 'w')");
  for (const char* sign : {"package.json", "pyproject.toml", "Cargo.toml", "go.mod", "CMakeLists.txt"})
    write_file(in_workspace(sign), "{}");
  base_.variables["PYTHONPATH"] = prepare("printf %s /usr/share/python-wheels/pip-*.whl");
  base_.variables["PATH"] = workspace_ + "/bin:" + outside_ + ":" + base_.variables["PATH"];
  base_.variables["npm_config_update_notifier"] = "false";
  EXPECT_THAT(run(licol({"init"})), Exits(0, "trusted it"));
  EXPECT_THAT(
      contents_of(in_workspace("licol.toml")),
      AllOf(
          HasSubstr(R"(extends = ["cpp", "go", "node", "python", "rust"])"),
          HasSubstr(
              R"(["crates.test", "index.test", "inward.test:8080", "modules.test", "other.test", "web.test"])"),
          Not(HasSubstr("planted")), Not(HasSubstr("password")), Not(HasSubstr("Token0"))));
  EXPECT_FALSE(is_there(outside_ + "/planted"));
  EXPECT_THAT(shell("curl -s $npm_config_registry $PIP_INDEX_URL http://inward.test:8080/; curl -s -X PUT "
                    "https://web.test/npm/a")
                  .lines(),
              ElementsAre("hello", "hello", "hello", HasSubstr("nobody to ask")));
  EXPECT_THAT(run(licol({"init"})), IsRefused("exists already"));
}

TEST_P(Advice, AnImportedPolicyKeepsItsMeaning) {
  const std::string source =
      write_file(outside_ + "/rules.json", R"({"allowCommands": ["make build"], "later": 1,
    "askCommands": ["node scripts/mail.mjs --send"], "denyCommands": ["rm -rf", "curl * | sh"], "protectedPaths": ["keys.json"]})");
  const Outcome imported = run(licol({"policy", "import", source}));
  ASSERT_THAT(imported, Exits(0, "later"));
  const Words options{"--policy", write_file(outside_ + "/imported.toml", imported.output)};
  write_file(in_workspace("keys.json"), "key");
  write_file(in_workspace("dist/old"), "");
  write_file(in_workspace("Makefile"), "build:\n\t@rm -rf dist; cat keys.json || echo hidden\n");
  EXPECT_THAT(shell("rm -rf dist", options), Exits(126, "rm -rf"));
  EXPECT_THAT(shell("ls", options), Exits(126, "nobody to ask"));
  EXPECT_THAT(shell("make build", options), Prints("hidden\n"));
  EXPECT_FALSE(is_there(in_workspace("dist")));
  EXPECT_THAT(run(licol({"policy", "import", write_file(source, "{\"denyCommands\": [\"a\",]}")})),
              IsRefused("rules.json:1"));
}

}  // namespace
}  // namespace licol::test
