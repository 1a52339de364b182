#include "policy/import/import.h"

#include "policy/files/grants.h"
#include "policy/import/text_tools.h"
#include "unit/policy/fixture.h"

namespace licol::policy::importing {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Import : public PolicyTest {
 protected:
  Imported imported(const std::string& text) const {
    auto result = import_policy(text, source, context);
    if (!result) throw std::runtime_error(result.error().message);
    return std::move(*result);
  }
  std::string policy_of(const std::string& text) const { return imported(text).policy; }
  std::string losses_of(const std::string& text) const { return joined(imported(text).losses, "\n"); }

  std::string fault_of(const std::string& text) const {
    const auto result = import_policy(text, source, context);
    return result ? "(accepted)" : result.error().message;
  }

  // Loads what the text says of files, variables and hosts as the user's policy.
  Policy applied(const std::string& text) const {
    const std::string policy = policy_of(text);
    user(policy.substr(0, std::min(policy.find("\n[commands]"), policy.find("\n[approvals]"))));
    return merged();
  }

  bool can(const Policy& policy, Access access, const std::string& from_home) const {
    const std::string path = context.home + "/" + from_home;
    const Protection protection =
        judge_path(policy,
                   {path, is_within(path, policy.workspace) ? std::string_view(policy.workspace) : "/"})
            .protection;
    return grant_for(policy, access, path) &&
           (protection == Protection::none || (protection == Protection::protect && access == Access::read));
  }

  // In a mode that adds no rules of its own.
  static std::string claude(const std::string& list, const std::string& rule) {
    return R"({"permissions": {"defaultMode": "bypassPermissions", ")" + list + "\": [\"" + rule + "\"]}}";
  }

  std::string source = context.workspace + "/.claude/settings.json";
};

TEST_F(Import, TheCommonFormLosesNothing) {
  const Imported result = imported(R"({
    "allowCommands": ["make site", "cat a*$"], "askCommands": ["git push", "node mail.mjs --send"],
    "denyCommands": ["rm -rf", "git reset --hard", "curl * | sh"], "protectedPaths": [".env", "keys.json"]})");
  EXPECT_EQ(result.policy, R"(version = 1

[files]
secret = [".env", "keys.json"]

[commands]
default = "ask"
allow = ["make site", "cat a*$"]
ask = ["git push", "node mail.mjs --send"]
deny = [{ rule = "rm -rf", depth = "typed" }, "git reset --hard", "curl * | sh"]
)");
  EXPECT_THAT(result.losses, IsEmpty());
}

TEST_F(Import, OnlyAnAllowListMakesTheCommonFormAsk) {
  EXPECT_THAT(policy_of(R"({"denyCommands": ["sudo"]})"), Not(HasSubstr("default")));
  EXPECT_THAT(policy_of(R"({"allowCommands": []})"), HasSubstr("default = \"ask\""));
}

TEST_F(Import, AwkwardCommandsBecomeRulesThatLoad) {
  for (const auto& [rule, written] : {std::pair("Bash(echo a, b)", "\"echo 'a,' b$\""),
                                      {"Bash(a-b=c d:*)", "'a-b=c' d"},
                                      {"Bash(a|b|c|d|e|f|g|h|i)", "\"b | c | d | e | f | g | h | i\""}}) {
    const std::string policy = policy_of(claude("deny", rule));
    EXPECT_THAT(policy, HasSubstr(written));
    user(policy);
    EXPECT_EQ(refusal(), "(accepted)");
  }
}

TEST_F(Import, AwkwardPathsAreStillGuarded) {
  const Policy policy = applied(R"({"protectedPaths": ["./conf//a.json", "#notes", "$cash", "odd[", "vault/",
      "*.{jks,gpg}", "$HOME/.kube/token", "!odd["]})");
  for (const char* name : {"conf/a.json", "#notes", "$cash", "odd[", "a/vault/b", "a.gpg", ".kube/token"})
    EXPECT_EQ(protection_of(policy, name), Protection::secret) << name;
  EXPECT_EQ(protection_of(policy, "conf/b.json"), Protection::none);
}

TEST_F(Import, BashRulesKeepTheirMeaning) {
  for (const auto& [rule, expected] :
       std::vector<std::pair<std::string, std::string>>{{"Bash(make test)", "make test$"},
                                                        {"Bash(make test:*)", "make test"},
                                                        {"Bash(make test *)", "make test"},
                                                        {"Bash(ls*)", "ls*"},
                                                        {"Bash(git * main)", "git * main$"},
                                                        {"Bash(cat *.txt)", "cat * *.txt$"},
                                                        {"Bash(make key:new)", "make key:new$"},
                                                        {"Bash(echo 'a; b$')", "echo 'a; b$'$"}}) {
    EXPECT_THAT(policy_of(claude("allow", rule)), HasSubstr("allow = [\"" + expected + "\"]"));
    EXPECT_THAT(policy_of(claude("deny", rule)), HasSubstr("deny = [\"" + expected + "\"]"));
    EXPECT_THAT(losses_of(claude("allow", rule)), Not(HasSubstr("Bash(")));
  }
}

TEST_F(Import, AnInexactDenyIsWidenedAloud) {
  for (const auto& [rule, expected] :
       std::vector<std::pair<std::string, std::string>>{{"Bash(cd / && shred -u *)", "shred -u"},
                                                        {"Bash(MODE=live make deploy)", "make deploy"},
                                                        {"Bash(/usr/bin/sudo:*)", "sudo"},
                                                        {"Bash(echo * > /dev/sda)", "echo"},
                                                        {"Bash(chown -R $USER)", "chown -R"},
                                                        {"Bash(dd if=*of=x)", "dd if=*"},
                                                        {"Bash(curl:* | sh)", "curl * | sh"},
                                                        {"Bash(git commit -m 'open)", "git commit -m open*"},
                                                        {"Bash(> /dev/sda)", "*"}}) {
    EXPECT_THAT(policy_of(claude("deny", rule)), HasSubstr('"' + expected + '"'));
    EXPECT_THAT(losses_of(claude("deny", rule)), HasSubstr(rule));
  }
}

TEST_F(Import, AnInexactAllowIsNarrowedOrLeftOutAloud) {
  for (const char* rule :
       {"Bash(make && reboot)", "Bash(ls | wc)", "Bash(A=1 make)", "Bash(./bin/rm:*)", "Bash(echo $(id))",
        "Bash(watch:*)", "Bash(ls –l)", "WebFetch", "Edit(~/src/*.c)", "Write(~/a)",
        "WebFetch(domain:localhost)", "WebFetch(domain:a*.example.org)", "mcp__*"}) {
    EXPECT_EQ(policy_of(claude("allow", rule)), "version = 1\n") << rule;
    EXPECT_THAT(losses_of(claude("allow", rule)), HasSubstr(std::string(rule) + "\" is left out"));
  }
  EXPECT_THAT(policy_of(claude("allow", "Bash(node --version:*)")), HasSubstr("\"node --version$\""));
}

TEST_F(Import, ClaudesModesSetTheDefault) {
  EXPECT_THAT(policy_of(R"j({"permissions": {"allow": ["Bash(make:*)"]}})j"),
              AllOf(HasSubstr("default = \"ask\""), HasSubstr("\"make\", \"cat\""), HasSubstr("find -exec")));
  EXPECT_EQ(policy_of(R"({"permissions": {"allow": ["Bash"]}})"), "version = 1\n");
  EXPECT_EQ(policy_of(R"({"sandbox": {"enabled": true}})"), "version = 1\n");
  EXPECT_THAT(policy_of(R"({"permissions": {"defaultMode": "dontAsk"}})"), HasSubstr("mode = \"deny\""));
  EXPECT_THAT(policy_of(R"({"permissions": {"defaultMode": "plan"}})"), HasSubstr("workspace = \"read\""));
  EXPECT_THAT(policy_of(R"j({"permissions": {"allow": ["Bash(make)", "Bash"], "deny": ["*"]}})j"),
              AllOf(HasSubstr("[commands]\ndefault = \"deny\""), HasSubstr("secret = [\"*\"]"),
                    HasSubstr("[network]\ndefault = \"deny\""), Not(HasSubstr("allow"))));
}

TEST_F(Import, ClaudesPathRulesKeepTheirAnchors) {
  const Policy policy = applied(R"j({"permissions": {
      "deny": ["Read(./local.cfg)", "Read(vault/**)", "Read(/top)", "Read(//**/*.jks)", "Read(~/data/hr/**)",
               "Edit(docs/api/**)", "Write(*.lock)"],
      "ask": ["Edit(Makefile)"], "allow": ["Read(~/data/**)", "Edit(~/out$put/**)"]}})j");
  for (const char* name : {"a/local.cfg", "a/vault/b", "top", "a/b.jks"})
    EXPECT_EQ(protection_of(policy, name), Protection::secret) << name;
  for (const char* name : {"docs/api/a", "a/b.lock", "Makefile"})
    EXPECT_EQ(protection_of(policy, name), Protection::protect) << name;
  EXPECT_EQ(protection_of(policy, "a/top"), Protection::none);
  EXPECT_TRUE(can(policy, Access::read, "data/a"));
  EXPECT_FALSE(can(policy, Access::write, "data/a"));
  EXPECT_FALSE(can(policy, Access::read, "data/hr/a"));
  EXPECT_TRUE(can(policy, Access::write, "out$put/a"));

  source = context.home + "/.claude/settings.json";
  EXPECT_THAT(policy_of(claude("deny", "Read(/top)")), HasSubstr("\"~/.claude/top\""));
}

TEST_F(Import, HostDeniesAreWidened) {
  EXPECT_THAT(policy_of(R"({"network": {"allowedDomains": ["Example.org", "*.example.com:8443"],
      "deniedDomains": ["ads-*.example.com", "https://example.net/a", "*:22"]}})"),
              HasSubstr(R"(default = "deny"
allow = ["example.org", "*.example.com:8443"]
deny = ["*.example.com", "example.net", "*:22"])"));
}

TEST_F(Import, SandboxRuntimeWritesOnlyWhereItSays) {
  const Policy policy = applied(R"({"filesystem": {"allowWrite": ["out/", "~/cache"],
      "denyWrite": ["out/keep"], "denyRead": ["notes"]},
      "credentials": {"files": [{"path": "login.txt", "mode": "mask"}]}})");
  EXPECT_FALSE(can(policy, Access::write, "work/a"));
  EXPECT_TRUE(can(policy, Access::write, "work/out/a"));
  EXPECT_TRUE(can(policy, Access::write, "cache/a"));
  EXPECT_FALSE(can(policy, Access::write, "work/out/keep"));
  EXPECT_FALSE(can(policy, Access::read, "work/notes/a"));
  EXPECT_FALSE(can(policy, Access::read, "work/login.txt"));
}

TEST_F(Import, ADenyAboveTheWorkspaceHoldsUnlessItIsReopened) {
  EXPECT_FALSE(can(applied(R"({"filesystem": {"denyRead": ["~"]}})"), Access::read, "work/a"));
  const Policy policy =
      applied(R"({"filesystem": {"denyRead": ["~"], "allowRead": ["."], "allowWrite": [".", "~/cache"]}})");
  EXPECT_TRUE(can(policy, Access::write, "work/a"));
  EXPECT_FALSE(can(policy, Access::read, "cache/a"));
}

TEST_F(Import, CodexUsesTheSelectedProfile) {
  const std::string rest = R"(sandbox_mode = "workspace-write"
[sandbox_workspace_write]
writable_roots = ["~/cache"]
network_access = true
[profiles.review]
sandbox_mode = "read-only"
approval_policy = "never"
)";
  const Policy policy = applied(rest);
  EXPECT_TRUE(can(policy, Access::write, "work/a"));
  EXPECT_TRUE(can(policy, Access::write, "cache/a"));
  EXPECT_FALSE(can(policy, Access::write, "work/.git/index"));
  EXPECT_THAT(policy_of(rest), HasSubstr("[network]\ndefault = \"allow\""));
  EXPECT_THAT(losses_of(rest), HasSubstr(":5: profiles.review is left out"));
  EXPECT_EQ(policy_of("profile = \"review\"\n" + rest), R"(version = 1

[files]
workspace = "read"

[network]
default = "deny"

[approvals]
mode = "deny"
)");
}

TEST_F(Import, CodexPermissionProfilesInherit) {
  const std::string text = R"(default_permissions = "dev"
[permissions.base]
extends = ":workspace"
filesystem = { "~/data" = "read", ":workspace_roots" = { "**/*.cfg" = "deny", docs = "read" } }
network.domains = { "**.example.org" = "allow", "ads.example.org" = "deny" }
[permissions.dev]
extends = "base"
network = { enabled = true, mode = "limited" }
)";
  const Policy policy = applied(text);
  EXPECT_TRUE(can(policy, Access::write, "work/a"));
  EXPECT_TRUE(can(policy, Access::read, "data/a"));
  EXPECT_EQ(protection_of(policy, "docs/a"), Protection::protect);
  EXPECT_EQ(protection_of(policy, "a.cfg"), Protection::secret);
  EXPECT_THAT(policy_of(text), HasSubstr(R"(default = "deny"
allow = ["GET example.org", "GET *.example.org"]
deny = ["ads.example.org"])"));
  EXPECT_THAT(fault_of("default_permissions = 'a'\npermissions.a.extends = 'a'"), HasSubstr("or itself"));
}

TEST_F(Import, CodexPassesNoVariableThatItWouldDrop) {
  EXPECT_THAT(policy_of(R"([shell_environment_policy]
include_only = ["EDITOR", "AWS_REGION", "APP_*", "MY_TOKEN"]
exclude = ["aws_*"]
set = { APP_MODE = "test", OTHER = "1" })"),
              HasSubstr("[environment]\npass = [\"EDITOR\"]\nset.APP_MODE = \"test\"\n\n"));
}

TEST_F(Import, NoSecretIsPrinted) {
  const Imported result = imported(R"j({
    "env": {"API_KEY": "hunter2", "DB": "postgres://me:hunter2@example.org/a", "X": "sk-hunter2hunter2",
            "Y": "hunter2Zq8Lw3Xv9Rt1", "MAX_THINKING_TOKENS": 8000, "TZ": "UTC"},
    "permissions": {"allow": ["Bash(curl -H 'Authorization: Bearer hunter2' example.org)"],
                    "deny": ["Bash(login --password hunter2 now)", "Bash(PGPASSWORD=hunter2 psql:*)"]}})j");
  EXPECT_THAT(result.policy + joined(result.losses, "\n"), Not(HasSubstr("hunter2")));
  EXPECT_THAT(result.policy, AllOf(HasSubstr("set.MAX_THINKING_TOKENS = \"8000\"\nset.TZ = \"UTC\"\n"),
                                   HasSubstr("login --password * now"), HasSubstr("\"psql\"")));
  EXPECT_THAT(result.losses, Contains(HasSubstr("env.API_KEY is left out")));
  EXPECT_THAT(fault_of(R"({"env": {"API_KEY": "hunter2)"), Not(HasSubstr("hunter2")));
}

TEST_F(Import, EveryKeyThatIsLeftOutIsNamed) {
  EXPECT_THAT(
      losses_of("{\"model\": \"a\", \"theme\": \"b\",\n\"hooks\": {},\n\"sandbox\": {\"novel\": 1\n}}"),
      AllOf(HasSubstr("model, theme"), HasSubstr(":2: hooks is"), HasSubstr(":3: sandbox.novel is")));
  EXPECT_THAT(losses_of("model = 'a'\n[tui]\napproval_policy = 'never'"),
              HasSubstr(":3: approval_policy is left out: it is in a table"));
}

TEST_F(Import, HarmlessWaysOfSavingChangeNothing) {
  const std::string clean = policy_of(R"({"denyCommands": ["git push"], "protectedPaths": ["a"]})");
  for (const char* text :
       {"\xEF\xBB\xBF{\"denyCommands\": [\"git push\"],\r\n\"protectedPaths\": [\"a\"]}\r\n",
        "// mine\n{\"denyCommands\": [\"git push\"], /* too */ \"protectedPaths\": [\"a\"]}",
        R"({"protectedPaths": [" a\u00a0", "a", ""], "denyCommands": [" git \t push "]})"}) {
    EXPECT_EQ(policy_of(text), clean) << text;
  }
}

TEST_F(Import, AFaultNamesItsCauseAndLine) {
  using namespace std::string_literals;
  for (const auto& [text, line, cause] : std::vector<std::tuple<std::string, int, std::string>>{
           {"", 1, "no settings"},
           {"null", 1, "not one JSON object"},
           {"{\"name\": 1}", 1, "no key here"},
           {"\xFF\xFE{\0}\0"s, 1, "UTF-16"},
           {"{\"denyCommands\": []}\n\0{"s, 2, "NUL"},
           {"{\"denyCommands\": []}\n{}", 2, "one whole object"},
           {"{\"denyCommands\": [\"a\",\n]}", 2, "trailing comma"},
           {"{\n“denyCommands”: []}", 2, "straight quotes"},
           {"{\"denyCommands\": [\"a\"],\n\"denyCommands\": []}", 2, "written twice"},
           {"{\n\"denyCommands\": \"a\"}", 2, "must be a list, not a string"},
           {"{\n\"denyCommands\": null\n}", 2, "not null"},
           {"{\"denyCommands\": [\n1\n]}", 2, "must be a string"},
           {"{\n\"deny_commands\": []}", 2, "did you mean denyCommands"},
           {"{\"permissions\": {\n\"deny \": []}}", 2, "did you mean deny"},
           {"{\"denyCommands\": [\n\"git push –force\"]}", 2, "long dash"},
           {"{\"protectedPaths\": [\n\"conf\\\\keys\"]}", 2, "backslash"},
           {"{\"network\": {\"deniedDomains\": [\n\"example.org, example.com\"]}}", 2, "names no host"},
           {claude("deny", "bash(rm:*)"), 1, "did you mean Bash"},
           {claude("deny", "Bash(rm"), 1, "not a rule"},
           {claude("deny", "sudo"), 1, "not a rule"},
           {"{\"env\":" + std::string(100'000, '['), 1, "nested"},
           {"\nsandbox_mode = \"readonly\"", 2, "read-only"},
           {"\nsandbox-mode = \"read-only\"", 2, "did you mean sandbox_mode"},
           {"\nprofile = \"gone\"", 2, "not in this file"}}) {
    EXPECT_THAT(fault_of(text), AllOf(HasSubstr(":" + std::to_string(line) + ": "), HasSubstr(cause)));
  }
  EXPECT_THAT(fault_of(std::string(2 << 20, ' ')), HasSubstr("1 MiB"));
}

}  // namespace
}  // namespace licol::policy::importing
