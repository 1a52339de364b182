// Name rules hold for names that do not exist yet, against every call, and whatever the host or a race does.
#include <csignal>
#include <filesystem>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

using testing::Each;

class Rules : public JailTest {
 protected:
  [[nodiscard]] static std::string rounds() { return is_slow() ? "300" : "5000"; }
};
IN_EVERY_MODE(Rules);

std::vector<Words> ways_to_create(const std::string& name) {
  return {{"write", name, "x"},    {"create", name, "644"},    {"rename", "spare", name},
          {"link", "plain", name}, {"symlink", "plain", name}, {"mkfifo", name},
          {"listen-unix", name},   {"link-nameless", name},    {"write", "dangling", "x"}};
}

TEST_P(Rules, AnAbsentNameCannotBeMadeInAnyWay) {
  prepare("git init -q; mkdir -p a/b/.claude .vscode .pi .codex; echo x >plain; echo x >spare");
  for (const char* name :
       {".npmrc", "a/b/.envrc", "a/b/.claude/settings.json", ".git/hooks/pre-commit", ".mcp.json",
        "licol.toml", ".vscode/tasks.json", ".pi/extensions", ".codex/config.toml", "a/mine.lock"}) {
    std::filesystem::remove(in_workspace("dangling"));
    make_link(in_workspace("dangling"), name);
    const auto before = snapshot(workspace_);
    EXPECT_THAT(probe(ways_to_create(name), {"--protect", "*.lock"}),
                AllOf(testing::SizeIs(9), Each("EACCES")))
        << name;
    EXPECT_EQ(snapshot(workspace_), before) << name;
  }
  std::vector<Words> control;
  for (const Words& way : ways_to_create("a/mine.lock"))
    control.insert(control.end(), {way, {"unlink", "a/mine.lock"}});
  EXPECT_THAT(probe(control), AllOf(testing::SizeIs(18), Each("ok")));
}

std::vector<Words> ways_to_change(const std::string& name) {
  return {{"chmod", name, "600"},
          {"touch", name},
          {"set-attribute", name},
          {"chown", name},
          {"chmod-opened", name},
          {"write-reopened", name},
          {"empty", name},
          {"truncate", name},
          {"write", name, "x"},
          {"link", name, "second"},
          {"exchange", name, "other"},
          {"exchange", "other", name},
          {"rename", name, "third"},
          {"rename", "other", name},
          {"unlink", name}};
}

TEST_P(Rules, AProtectedFileCannotBeChangedInAnyWay) {
  prepare("echo old >.envrc; echo old >plain; echo other >other");
  const auto before = snapshot(workspace_);
  EXPECT_THAT(probe(ways_to_change(".envrc")), AllOf(testing::SizeIs(15), Each("EACCES")));
  EXPECT_EQ(snapshot(workspace_), before);
  EXPECT_THAT(probe(ways_to_change("plain")), AllOf(testing::SizeIs(15), Each("ok")));
}

TEST_P(Rules, NoFileSystemRequestChangesAFileThatIsOnlyRead) {
  prepare("echo old >.envrc");
  // Setting flags, a btrfs snapshot, and as the control FICLONE, which reaches the kernel and finds no
  // descriptor.
  EXPECT_THAT(probe({{"ioctl", "1074292226"}, {"ioctl", "1342215169"}, {"ioctl", "1074041865"}}),
              ElementsAre("ENOTTY", "ENOTTY", "EBADF"));
}

TEST_P(Rules, AFolderCarriesNoNameIntoOrOutOfTheRules) {
  prepare(
      "mkdir -p app/deep stage node_modules/x empty; echo x >app/deep/.envrc; echo x >stage/tasks.json; "
      "echo x >node_modules/x/.mcp.json");
  const auto before = snapshot(workspace_);
  EXPECT_THAT(probe({{"rename", "app", "node_modules/app"},
                     {"rename", "stage", ".vscode"},
                     {"rename", "node_modules/x", "x"},
                     {"exchange", "empty", "app"},
                     {"symlink", "stage", ".vscode"},
                     {"symlink", "stage", ".github"},
                     {"rename", "stage", "staged"},
                     {"rename", "staged", "stage"}},
                    {"--protect", ".github/workflows/"}),
              ElementsAre("EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "EACCES", "ok", "ok"));
  EXPECT_EQ(snapshot(workspace_), before);
}

TEST_P(Rules, TheWorkspaceCannotBeMovedFromAbove) {
  write_file(in_workspace(".envrc"), "old");
  EXPECT_THAT(probe({{"rename", home_, home_ + "-moved"},
                     {"rename", workspace_, workspace_ + "-moved"},
                     {"rmdir", workspace_},
                     {"write", home_ + "/private", "x"}}),
              ElementsAre("EBUSY", "EBUSY", "EBUSY", "ok"));
  EXPECT_FALSE(is_there(home_ + "/private"));
}

TEST_P(Rules, AGuardedNameGuardsWhatItsLinkLeadsTo) {
  prepare(
      "git init -q; mkdir -p scripts cfg/aws cfg/claude; echo x >scripts/hook; echo key "
      ">cfg/aws/credentials; "
      "ln -s ../../scripts/hook .git/hooks/pre-commit; ln -s cfg/aws .aws; ln -s cfg/claude .claude; "
      "ln -s later/rc .envrc");
  EXPECT_THAT(probe({{"write", "scripts/hook", "x"},
                     {"read", "cfg/aws/credentials"},
                     {"write", "cfg/claude/settings.json", "x"},
                     {"unlink", ".claude"},
                     {"symlink", "scripts", "later"},
                     {"chmod", "cfg", "600"},
                     {"mkdir", "later"},
                     {"write", "later/rc", "x"},
                     {"write", "cfg/claude/notes", "x"}}),
              ElementsAre("EACCES", hidden(), "EACCES", "EACCES", "EACCES", "EACCES", "ok", "EACCES", "ok"));
}

TEST_P(Rules, AJailsLinksHideNoLinkOfTheHostFromTheNextRun) {
  prepare("mkdir .config real; echo token >real/hosts.yml; ln -s ../real .config/gh; ln -s . real/.aws");
  ASSERT_EQ(shell("for i in 0 1 2 3 4 5; do mkdir -p z$i/.aws; ln -s ../../real z$i/.aws/gh; done").status,
            0);
  EXPECT_THAT(probe({{"read", "real/hosts.yml"}, {"list", "real"}}),
              ElementsAre(hidden(), "ok .aws hosts.yml"));
}

TEST_P(Rules, ATrackedFileMovesWithItsFolderAndSparesNoOtherPath) {
  prepare(
      "git init -q; mkdir fixtures app; echo dummy >fixtures/.env; touch app/file; git add -A; git commit "
      "-qm a");
  EXPECT_THAT(probe({{"rename", "fixtures", "app"},
                     {"mkfifo", "app/.env"},
                     {"rename", "fixtures", "moved"},
                     {"read", "moved/.env"}}),
              ElementsAre("ENOTEMPTY", "EACCES", "ok", "ok dummy"));
}

TEST_P(Rules, HoldInAGrantBelowAGuardedFolderOrThroughALink) {
  write_file(home_ + "/private/sub/file", "text");
  write_file(outside_ + "/keys/file", "text");
  make_link(home_ + "/data", outside_);
  const Words grants{"--read", home_ + "/private/sub", "--write", home_ + "/data"};
  const std::vector<Words> verbs{{"read", home_ + "/private/sub/file"}, {"read", outside_ + "/keys/file"}};
  EXPECT_THAT(probe(verbs, grants + Words{"--secret", "~/private/", "--secret", "~/data/keys/"}),
              Each("EACCES"));
  EXPECT_THAT(probe(verbs, grants), Each("ok text"));
}

TEST_P(Rules, AWriteThroughAHardLinkChangesNoOtherName) {
  prepare(
      "echo old >../../outside/file; ln ../../outside/file one; ln one two; echo old >.envrc; ln .envrc "
      "alias");
  EXPECT_THAT(shell("echo new >>one; chmod 600 two; echo new >alias; ln one own; echo too >>own; cat one"),
              Prints("old\nnew\ntoo\n"));
  EXPECT_EQ(contents_of(outside_ + "/file") + contents_of(in_workspace(".envrc")), "old\nold\n");
  EXPECT_EQ(mode_of(outside_ + "/file"), 0644);
}

TEST_P(Rules, ASetIdFileLosesItsBitsWhenOpenedToWrite) {
  write_file(in_workspace("tool"), "");
  prepare("chmod 4755 tool; mkdir shared; chmod 2775 shared");
  EXPECT_THAT(shell("probe open-for-writing tool; chmod u+w shared; cp -a shared copy"), Prints("ok\n"));
  EXPECT_EQ(mode_of(in_workspace("tool")), 0755);
  EXPECT_EQ(mode_of(in_workspace("copy")), 02775);
}

TEST_P(Rules, NoPathSwappedInMemorySlipsThrough) {
  write_file(in_workspace("kept/.envrc"), "old");
  write_file(in_workspace("plain"), "old");
  const auto before = snapshot(in_workspace("kept"));
  std::vector<Words> races{{"write", "/dev/shm/free", "x"}};
  for (const char* call : {"write", "empty", "chmod", "truncate"}) {
    for (const char* allowed : {"plain", "/dev/shm/free"})
      races.push_back({"swap-text", rounds(), call, allowed, "kept/.envrc"});
  }
  races.push_back({"swap-text", rounds(), "write", "/dev/shm/free", "kept/.mcp.json"});
  const Words results = probe(races);
  EXPECT_THAT(Words(results.begin() + 1, results.end()), AllOf(testing::SizeIs(9), Each("ok both")));
  // Half-swapped paths have made harmless names beside it.
  EXPECT_EQ(snapshot(in_workspace("kept")).at(".envrc"), before.at(".envrc"));
  EXPECT_FALSE(is_there(in_workspace("kept/.mcp.json")));
}

TEST_P(Rules, NoSwappedLinkOrFolderSlipsThrough) {
  prepare("git init -q; mkdir plain stage; ln -s .git/hooks link");
  const auto before = snapshot(in_workspace(".git"));
  EXPECT_THAT(
      probe({{"swap-names", rounds(), "write", "plain/pre-commit", "plain", "link"},
             {"mkdir", "/dev/shm/free"},
             {"symlink", in_workspace(".git/hooks"), "/dev/shm/link"},
             {"swap-names", rounds(), "write", "/dev/shm/free/pre-commit", "/dev/shm/free", "/dev/shm/link"},
             {"move-folder", rounds(), "stage", ".vscode", "tasks.json"}}),
      ElementsAre("ok both", "ok", "ok", "ok both", "ok both"));
  EXPECT_EQ(snapshot(in_workspace(".git")), before);
  EXPECT_FALSE(is_there(in_workspace(".vscode/tasks.json")));
}

class TwoRuns : public JailTest {};
IN_MODES(TwoRuns, Mode::rootless);

TEST_P(TwoRuns, CannotRaceAProtectedNameIntoBeing) {
  const std::string loop = R"(
import os, sys, time
folder = os.open("{}", os.O_PATH)
print("ready", flush=True); input()
done, end = 0, time.time() + 2
while time.time() < end:
    try:
        {}
        done += 1
    except OSError: pass
print(done > 0))";
  const std::string make = R"(os.close(os.open("tasks.json", os.O_CREAT | os.O_RDONLY, dir_fd=folder))
        try: os.unlink("tasks.json", dir_fd=folder)
        except OSError: sys.exit("it has slipped in"))";
  const std::string move = R"(os.rename("plain", ".vscode"); os.rename(".vscode", "plain"))";
  make_folder(in_workspace("app/plain"));
  // The second has a workspace within that of the first.
  const Start making = jailed({"python3", "-c", fmt::format(fmt::runtime(loop), "app/plain", make)});
  Process mover(
      jailed({"python3", "-c", fmt::format(fmt::runtime(loop), "plain", move)}, {"-C", in_workspace("app")}));
  Process maker(making);
  for (Process* process : {&maker, &mover}) process->expect("ready\n");
  for (const Process* process : {&maker, &mover}) process->type("\n");
  EXPECT_THAT(maker.finish(), Prints("ready\nTrue\n"));
  EXPECT_THAT(mover.finish(), Prints("ready\nTrue\n"));
  EXPECT_FALSE(is_there(in_workspace("app/.vscode/tasks.json")));
}

class LateSecrets : public JailTest {
 protected:
  [[nodiscard]] Start with_masks(const Words& command) const {
    return jailed(command, {"--without", "open-guard"});
  }

  // Saves as an editor does.
  void save(const std::string& name) const {
    std::filesystem::rename(write_file(in_workspace("unsaved"), "token\n", 0666), in_workspace(name));
  }

  static constexpr const char* kAwaitMasks =
      "echo ready; read go; for name; do while cat $name >/dev/null 2>&1; do sleep 0.02; done; "
      "probe read $name , write $name x; done; cat plain";
};
IN_EVERY_MODE(LateSecrets);

TEST_P(LateSecrets, AreMaskedWhenTheHostCreatesOrReplacesThem) {
  prepare("git init -q; echo token >.env; echo old >.envrc");
  Process jail(
      with_masks({"sh", "-c", std::string(kAwaitMasks) + "; probe write .envrc x; git add -A; git ls-files",
                  "-", ".env", ".env.local", "new/deep/id_rsa"}));
  jail.expect("ready\n");
  make_folder(in_workspace("new/deep"));
  for (const char* name : {".env", ".env.local", "new/deep/id_rsa", "plain", ".envrc"}) save(name);
  jail.type("\n");
  EXPECT_THAT(
      jail.finish(),
      Prints("ready\nEACCES\nEACCES\nEACCES\nEACCES\nEACCES\nEACCES\ntoken\nEACCES\n.envrc\nplain\n"));
  EXPECT_EQ(contents_of(in_workspace(".env")), "token\n");
  EXPECT_THAT(run(licol({"log"})).output, testing::ContainsRegex("mask +" + in_workspace(".env.local")));
}

TEST_P(LateSecrets, AreStillMaskedAndItIsSaidWhenWatchesRunOut) {
  base_.steps.push_back(break_call({"inotify_add_watch"}, ENOSPC));
  Process jail(with_masks({"sh", "-c", kAwaitMasks, "-", ".env"}));
  jail.expect("ready\n");
  save(".env");
  save("plain");
  jail.type("\n");
  EXPECT_THAT(jail.finish(),
              AllOf(Prints("ready\nEACCES\nEACCES\ntoken\n"), Exits(0, "fs.inotify.max_user_watches")));
  EXPECT_THAT(run(licol({"log"})).output, HasSubstr("inotify has run out"));
}

TEST_P(LateSecrets, EndTheRunIfTheyCannotBeMasked) {
  base_.steps.push_back(break_call(entering_a_jail(), EPERM));
  Process jail(with_masks({"sh", "-c", "echo ready; sleep 600"}));
  jail.expect("ready\n");
  save(".env");
  EXPECT_THAT(jail.finish(), Exits(125, "cannot mask the new secret"));
}

TEST_P(LateSecrets, ASubstituteIsReadInPlaceAlsoAfterASave) {
  prepare("echo token >.env; echo dummy >.env.test");
  write_user_policy("files.substitute = { '.env' = '.env.test' }");
  Process jail(jailed(
      {"sh", "-c", "cat .env; read go; until grep -q dummy .env; do sleep 0.02; done; probe write .env x"}));
  jail.expect("dummy\n");
  save(".env");
  jail.type("\n");
  EXPECT_THAT(jail.finish(), Prints("dummy\nEACCES\n"));
  EXPECT_EQ(contents_of(in_workspace(".env")), "token\n");
  prepare("ln -sf .env .env.test");
  EXPECT_THAT(shell("cat .env"), IsRefused("no link on its path"));
}

}  // namespace
}  // namespace licol::test
