// Policy files, trust and the ceiling, as they bear on a real run.
#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Policy : public JailTest {
 protected:
  Policy() : note_(write_file(outside_ + "/note", "text")) {}

  std::string note_;
};
IN_MODES(Policy, Mode::sudo, Mode::rootless);

TEST_P(Policy, AFaultNamesFileLineAndFixAndNothingRuns) {
  const std::map<std::string, std::string> faults{{"[files]\nsecrets = ['x']\n", "secret"},
                                                  {"[files]\nsecret = 'x'\n", "["},
                                                  {"[files]\nsecret = ['x' 'y']\n", ""},
                                                  {"[limits]\nmemory = 'lots'\n", "G"}};
  for (const auto& [text, suggestion] : faults) {
    write_file(in_workspace("licol.toml"), text);
    EXPECT_THAT(shell("echo ran"), AllOf(IsRefused("licol.toml:2: "), IsRefused(suggestion))) << text;
    EXPECT_THAT(run(licol({"policy", "check", "licol.toml"})), IsRefused("licol.toml:2: ")) << text;
  }
  EXPECT_THAT(shell("echo ran", {"--no-project"}), Prints("ran\n"));
}

TEST_P(Policy, AFileSavedOnWindowsWorks) {
  write_file(in_workspace("licol.toml"),
             "\xef\xbb\xbf[files]\r\nsecret = [\"data\"]\r\n[limits]\r\ntime = \"2 min\"\r\n");
  write_file(in_workspace("data"), "text");
  EXPECT_THAT(run(licol({"policy", "check", "licol.toml"})), Exits(0, "is valid"));
  EXPECT_THAT(probe({{"read", "data"}}), ElementsAre(hidden()));
  EXPECT_THAT(run(licol({"policy", "show", "--memory", "2 GiB"})),
              Prints(AllOf(HasSubstr("licol.toml:2"), HasSubstr("\"2G\""))));
}

TEST_P(Policy, AProjectTightensAtOnceAndWidensOnlyWhileTrusted) {
  const std::string widening = "[files]\nread = ['" + outside_ + "']\n";
  write_file(in_workspace("licol.toml"), widening + "secret = ['data']\n");
  write_file(in_workspace("data"), "text");
  const Words reads = probe_command({{"read", note_}, {"read", "data"}});
  EXPECT_THAT(run(jailed(reads)), AllOf(Prints("ENOENT\n" + hidden() + "\n"), Exits(0, "licol trust")));

  EXPECT_THAT(run(licol({"trust"})), AllOf(IsRefused("--yes"), IsRefused(outside_)));
  EXPECT_THAT(run(licol({"trust", "--yes"})), Exits(0, "trusted"));
  EXPECT_THAT(run(jailed(reads)), Prints("ok text\n" + hidden() + "\n"));
  write_file(in_workspace("licol.toml"), "# Tightened less.\n" + widening);
  EXPECT_THAT(run(jailed(reads)), Prints("ok text\nok text\n"));
  write_file(in_workspace("licol.toml"), widening + "write = ['~']\n");
  EXPECT_THAT(run(jailed(reads)), Prints("ENOENT\nok text\n"));

  base_.folder = make_folder(home_ + "/copy");
  write_file(base_.folder + "/licol.toml", widening);
  EXPECT_THAT(probe({{"read", note_}}), ElementsAre("ENOENT"));
}

TEST_P(Policy, TrustAsksOnATerminal) {
  write_file(in_workspace("licol.toml"), "[files]\nread = ['" + outside_ + "']\n");
  for (const auto& [answer, result] :
       std::vector<std::pair<std::string, std::string>>{{"\r", "ENOENT"}, {"y\r", "ok text"}}) {
    Start start = licol({"trust"});
    start.on_terminal = true;
    Process asking(start);
    asking.expect("[y/N]");
    asking.type(answer);
    asking.finish();
    EXPECT_THAT(probe({{"read", note_}}), ElementsAre(result));
  }
}

TEST_P(Policy, LayersAndProfilesAddUp) {
  write_file(use_scratch_etc() + "/licol/policy.d/10-site.toml",
             "[environment]\nset = { A = 'site', B = 'site', C = 'site' }\n");
  write_user_policy("extends = ['mine']\n");
  write_file(home_ + "/.config/licol/profiles/mine.toml",
             "[environment]\nset = { B = 'mine', C = 'mine' }\n");
  EXPECT_THAT(shell("echo $A $B $C", {"--env", "C=flag"}), Prints("site mine flag\n"));
}

TEST_P(Policy, NoFlagExceedsTheCeiling) {
  const std::string allowed = make_folder(scratch_ / "allowed");
  const std::string ceiling = use_scratch_etc() + "/licol/ceiling.toml";
  write_file(ceiling, "[files]\nread = ['" + allowed + "']\nwrite = []\n[limits]\ntime = '3s'\n");
  EXPECT_THAT(probe({{"list", allowed}}), ElementsAre("ENOENT"));
  EXPECT_THAT(probe({{"list", allowed}}, {"--read", allowed}), ElementsAre("ok"));
  EXPECT_THAT(shell("echo ran", {"--read", outside_}), IsRefused("ceiling"));
  EXPECT_THAT(shell("echo ran", {"--read", make_link(allowed + "/link", outside_)}), IsRefused("ceiling"));
  EXPECT_THAT(shell("echo ran", {"--write", allowed}), IsRefused("ceiling"));
  write_file(ceiling, "[limits]\ntime = '100ms'\n");
  EXPECT_EQ(shell("sleep 100", {"--timeout", "1h"}).status, 124);
  write_file(ceiling, "[limits]\nmemory = '1G'\n");
  EXPECT_THAT(shell("echo ran", {"--without", "cgroups"}), IsRefused("ceiling"));
}

TEST_P(Policy, TheCeilingBoundsTheWorkspace) {
  const std::string etc = use_scratch_etc();
  const std::string ceiling = etc + "/licol/ceiling.toml";
  write_file(etc + "/passwd", fmt::format("ada:x:{0}:{0}::{1}:/bin/sh\n", user(), home_));
  write_file(ceiling, "[files]\nworkspaces = ['~/project', '/nowhere']\n");
  Start elsewhere = jailed({"echo", "ran"}, {"-C", make_folder(outside_ + "/project")});
  elsewhere.variables["HOME"] = outside_;
  EXPECT_THAT(run(elsewhere), IsRefused("files.workspaces"));
  EXPECT_THAT(shell("echo ran"), Prints("ran\n"));
  EXPECT_THAT(shell("echo ran", {"-C", make_folder(in_workspace("part"))}), Prints("ran\n"));
  for (const std::string& other :
       {outside_, home_, make_link(in_workspace("link"), outside_), make_folder(workspace_ + "-2")})
    EXPECT_THAT(shell("echo ran", {"--workspace", other, "-C", other}),
                IsRefused("is outside the folders of files.workspaces"))
        << other;

  // A link of the user's own moves no bound.
  write_file(ceiling, "[files]\nworkspaces = ['" + make_link(home_ + "/work", workspace_) + "']\n");
  EXPECT_THAT(shell("echo ran"), IsRefused("ceiling.toml:2"));
  write_file(ceiling, "[files]\nworkspaces = []\n");
  EXPECT_THAT(shell("echo ran"), IsRefused("files.workspaces"));
  for (const char* chosen_by_the_user : {".", "/$HOME"}) {
    write_file(ceiling, fmt::format("[files]\nworkspaces = ['{}']\n", chosen_by_the_user));
    EXPECT_THAT(shell("echo ran"), IsRefused("is no absolute path"));
  }
  write_file(ceiling, "");
  write_user_policy("[files]\nworkspaces = ['/']\n");
  EXPECT_THAT(shell("echo ran"), IsRefused("move it to /etc/licol/ceiling.toml"));
}

TEST_P(Policy, ASwitchThatTheCeilingTurnsOnIsOn) {
  write_file(use_scratch_etc() + "/licol/ceiling.toml", "[files]\nprotect_stages = true\n");
  EXPECT_THAT(run(licol({"policy", "show"})), Prints(HasSubstr("protect_stages = true")));
  write_user_policy("[files]\nprotect_stages = false\n");
  EXPECT_THAT(shell("echo ran"), IsRefused("protect_stages = false"));
}

}  // namespace
}  // namespace licol::test
