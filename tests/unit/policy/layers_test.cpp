#include "policy/files/grants.h"
#include "policy/options/show.h"
#include "unit/policy/fixture.h"

namespace licol::policy {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

using Layers = PolicyTest;

TEST_F(Layers, EachLayerOverridesTheScalarsOfThoseBefore) {
  const auto processes = [&] { return merged().limits.processes.value().value; };
  EXPECT_EQ(processes(), 8192);
  system("policy.d/20-late.toml", "limits.processes = 700");
  system("policy.d/10-early.toml", "limits.processes = 800");
  EXPECT_EQ(processes(), 700);
  user("limits.processes = 600");
  EXPECT_EQ(processes(), 600);
  project("limits.processes = 500");
  EXPECT_EQ(processes(), 500);
  user("limits.processes = 400", "profiles/mine.toml");
  flags.given["--profile"] = {"mine"};
  EXPECT_EQ(processes(), 400);
  flags.given["--policy"] = {test::write_file(scratch / "extra.toml", "limits.processes = 300")};
  EXPECT_EQ(processes(), 300);
  flags.given["--processes"] = {"900"};
  EXPECT_EQ(processes(), 900);
}

TEST_F(Layers, ListsOnlyAdd) {
  system("policy.d/a.toml", "files.read = ['/usr/share']");
  user("files.read = []");
  flags.given["--read"] = {"/usr/lib"};
  EXPECT_THAT(values_of(merged().files.read), ElementsAre("/usr/share", "/usr/lib"));
}

TEST_F(Layers, AnExceptionActsOnlyInItsOwnFile) {
  user("files.secret = ['*.token', '!mine.token']");
  project("files.secret = ['!theirs.token', '!.env']");
  const Policy policy = merged();
  EXPECT_EQ(protection_of(policy, "mine.token"), Protection::none);
  EXPECT_EQ(protection_of(policy, "theirs.token"), Protection::secret);
  EXPECT_EQ(protection_of(policy, ".env"), Protection::secret);
}

TEST_F(Layers, AFileOverridesTheProfilesThatItExtends) {
  system("profiles/base.toml", "limits.cpus = 1\nlimits.time = '1m'");
  user("extends = ['base', 'read-only']\nlimits.cpus = 2");
  const Policy policy = merged();
  EXPECT_EQ(policy.limits.cpus.value().value, 2);
  EXPECT_EQ(policy.limits.time.value().value, std::chrono::minutes(1));
  EXPECT_EQ(policy.files.workspace.value, Access::read);
}

TEST_F(Layers, ProfilesThatExtendEachOtherAreRefused) {
  user("extends = ['b']", "profiles/a.toml");
  const std::string second = user("extends = ['a']", "profiles/b.toml");
  flags.given["--profile"] = {"a"};
  EXPECT_THAT(refusal(), HasSubstr(second + ":1"));
}

TEST_F(Layers, AMisspeltProfileGetsASuggestion) {
  flags.given["--profile"] = {"readonly"};
  EXPECT_THAT(refusal(), HasSubstr("read-only"));
}

TEST_F(Layers, AProfileNameIsNotAPath) {
  user("limits.cpus = 1", "outside.toml");
  flags.given["--profile"] = {"../outside"};
  EXPECT_THAT(refusal(), HasSubstr("--profile"));
}

TEST_F(Layers, PathsExpandHomeAndVariables) {
  context.variables["DATA"] = "/srv/data";
  user("files.read = ['~/sets', '$DATA/a', '${DATA}b', '../beside', '/cost$$', '$UNSET/x']");
  EXPECT_THAT(values_of(merged().files.read), ElementsAre(scratch / "home/sets", "/srv/data/a", "/srv/datab",
                                                          scratch / "home/beside", "/cost$"));
}

TEST_F(Layers, OnlyNamedVariablesReachTheJail) {
  user("[environment]\npass = ['NODE_*']\nset = { TZ = 'UTC' }");
  flags.given["--env"] = {"ONE", "TWO=a=b"};
  EXPECT_THAT(jail_variables(merged(), {{"NODE_ENV", "test"}, {"ONE", "1"}, {"TOKEN", "x"}, {"TZ", "CET"}}),
              ElementsAre(Pair("NODE_ENV", "test"), Pair("ONE", "1"), Pair("TWO", "a=b"), Pair("TZ", "UTC")));
}

TEST_F(Layers, ShowNamesOriginsAndIsItselfAValidPolicy) {
  const std::string path = user("\n[files]\nprotect = [\"a \\\"b\\\"\"]\n[limits]\nmemory = '1536M'");
  const std::string shown = show(merged());
  EXPECT_THAT(shown, AllOf(HasSubstr(path + ":3"), HasSubstr("memory = \"1536M\"")));
  EXPECT_TRUE(check_file(context, test::write_file(scratch / "shown.toml", shown)));
}

using Trust = PolicyTest;

constexpr const char* kWidening = R"(
[files]
read = ["/usr/share"]
write = ["../out"]
sockets = ["/run/a.sock"]
devices = ["/dev/kvm"]
lift = [".env"]
secret = ["*.token"]
[environment]
pass = ["TOKEN"]
set = { LD_PRELOAD = "x" }
[limits]
memory = "9G"
processes = 10
)";

TEST_F(Trust, AnUntrustedProjectOnlyTightens) {
  project(kWidening);
  const Loaded result = loaded();
  const Files& files = result.policy.files;
  for (const auto* grants : {&files.read, &files.write, &files.sockets, &files.devices}) {
    EXPECT_THAT(*grants, IsEmpty());
  }
  EXPECT_THAT(jail_variables(result.policy, {{"TOKEN", "x"}}), IsEmpty());
  EXPECT_EQ(protection_of(result.policy, ".env"), Protection::secret);
  EXPECT_EQ(protection_of(result.policy, "a.token"), Protection::secret);
  EXPECT_EQ(result.policy.limits.memory.value().value, 8 * kGibibyte);
  EXPECT_EQ(result.policy.limits.processes.value().value, 10);
  EXPECT_EQ(result.untrusted.at(0).entries.size(), 8);
}

TEST_F(Trust, ATrustedProjectWidens) {
  project(kWidening);
  trust_projects();
  const Policy policy = merged();
  EXPECT_THAT(values_of(policy.files.write), ElementsAre(scratch / "home/out"));
  EXPECT_EQ(protection_of(policy, ".env"), Protection::none);
  EXPECT_EQ(policy.limits.memory.value().value, 9 * kGibibyte);
}

TEST_F(Trust, CoversTheWideningPartAlone) {
  const auto entries = [&](const std::string& text) {
    project(text);
    return loaded().untrusted.at(0).entries;
  };
  const auto first = entries("files.read = ['/a', '/b']");
  EXPECT_EQ(entries("# A comment.\n[files]\nsecret = ['x']\nread = ['/b', '/a']"), first);
  EXPECT_NE(entries("files.read = ['/a', '/c']"), first);
}

TEST_F(Trust, AProjectCannotWidenThroughAProfile) {
  user("files.read = ['/usr/share']", "profiles/wide.toml");
  project("extends = ['wide']");
  EXPECT_THAT(merged().files.read, IsEmpty());
  flags.given["--profile"] = {"wide"};
  EXPECT_THAT(values_of(merged().files.read), ElementsAre("/usr/share"));
}

TEST_F(Trust, AProjectCannotReopenAReadOnlyWorkspace) {
  user("files.workspace = 'read'");
  project("files.workspace = 'write'");
  EXPECT_EQ(merged().files.workspace.value, Access::read);
}

TEST_F(Trust, ANamedFileInsideTheWorkspaceIsTheProjects) {
  const std::string text = "files.read = ['/usr/share']";
  flags.given["--policy"] = {test::write_file(context.workspace + "/ci/policy.toml", text)};
  EXPECT_THAT(merged().files.read, IsEmpty());
  flags.given["--policy"] = {test::write_file(scratch / "policy.toml", text)};
  EXPECT_THAT(values_of(merged().files.read), ElementsAre("/usr/share"));
}

TEST_F(Trust, AProjectRoundTheWorkspaceGoesOnTightening) {
  project("[files]\nsecret = ['sub/prod.yaml']\nread = ['/usr/share']");
  context.workspace = context.current_folder = test::make_folder(context.workspace + "/sub");
  trust_projects();
  EXPECT_EQ(protection_of(merged(), "prod.yaml"), Protection::secret);
  EXPECT_THAT(merged().files.read, IsEmpty());
}

TEST_F(Trust, SubstitutesAndTurningUndoOffWiden) {
  project("[files]\nundo = false\nsubstitute = { '.env' = '.env.real' }");
  EXPECT_TRUE(merged().files.undo.value);
  EXPECT_THAT(merged().files.substitute, IsEmpty());
  trust_projects();
  EXPECT_FALSE(merged().files.undo.value);
  EXPECT_EQ(merged().files.substitute.at(context.workspace + "/.env").value,
            context.workspace + "/.env.real");
  system("ceiling.toml", "files.undo = true");
  EXPECT_THAT(refusal(), HasSubstr("past the ceiling"));
}

TEST_F(Trust, NoProjectSkipsEvenABrokenFile) {
  project("[");
  EXPECT_THAT(refusal(), HasSubstr("licol.toml:1"));
  flags.given["--no-project"] = {"true"};
  EXPECT_EQ(refusal(), "(accepted)");
}

using Ceiling = PolicyTest;

TEST_F(Ceiling, RefusesAnEmptyListThatWouldBoundNothing) {
  for (const std::string key : {"commands.lift", "commands.approved", "network.lift", "network.approved"}) {
    system("ceiling.toml", key + " = []");
    EXPECT_THAT(refusal(), HasSubstr("a ceiling cannot hold " + key));
  }
}

TEST_F(Ceiling, BoundsWithoutGranting) {
  const std::string path = system("ceiling.toml", "files.read = ['/srv']");
  EXPECT_THAT(merged().files.read, IsEmpty());
  flags.given["--read"] = {"/srv/data"};
  EXPECT_THAT(values_of(merged().files.read), ElementsAre("/srv/data"));
  flags.given["--read"] = {"/srv-other"};
  EXPECT_THAT(refusal(), AllOf(HasSubstr("past the ceiling"), HasSubstr(path + ":1")));
  flags.given["--read"] = {"/srv/../etc"};
  EXPECT_THAT(refusal(), HasSubstr("past the ceiling"));
}

TEST_F(Ceiling, AnEmptyListAllowsNothingAndAnAbsentKeyEverything) {
  system("ceiling.toml", "files.write = []");
  flags.given["--read"] = {"/srv"};
  EXPECT_EQ(refusal(), "(accepted)");
  flags.given["--write"] = {"/srv"};
  EXPECT_THAT(refusal(), HasSubstr("past the ceiling"));
}

TEST_F(Ceiling, LimitsAreMaxima) {
  system("ceiling.toml", "[limits]\nmemory = '2G'\ntime = '1h'\nprocesses = 100");
  flags.given["--memory"] = {"4G"};
  flags.given["--processes"] = {"50"};
  const Loaded result = loaded();
  EXPECT_EQ(result.policy.limits.memory.value().value, 2 * kGibibyte);
  EXPECT_EQ(result.policy.limits.time.value().value, std::chrono::hours(1));
  EXPECT_EQ(result.policy.limits.processes.value().value, 50);
  EXPECT_THAT(result.notices, Contains(HasSubstr("lowered")));
}

TEST_F(Ceiling, ItsNameRulesCannotBeLifted) {
  user("files.lift = ['.env', '.npmrc']");
  system("ceiling.toml", "files.secret = ['.env']");
  const Policy policy = merged();
  EXPECT_EQ(protection_of(policy, ".env"), Protection::secret);
  EXPECT_EQ(protection_of(policy, ".npmrc"), Protection::none);
}

TEST_F(Ceiling, BoundsVariables) {
  system("ceiling.toml", "environment.pass = ['PATH', 'NODE_*']");
  flags.given["--env"] = {"NODE_ENV"};
  EXPECT_THAT(jail_variables(merged(), {{"NODE_ENV", "x"}, {"TERM", "y"}}),
              ElementsAre(Pair("NODE_ENV", "x")));
  flags.given["--env"] = {"N*"};
  EXPECT_THAT(refusal(), HasSubstr("past the ceiling"));
}

}  // namespace
}  // namespace licol::policy
