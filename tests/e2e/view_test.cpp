// What a jail sees of the host's files, and what it can do to them.
#include <fcntl.h>

#include "e2e/fixture.h"
#include "sandbox/os/files.h"

namespace licol::test {
namespace {

class View : public JailTest {};
IN_EVERY_MODE(View);

TEST_P(View, TheWorkspaceIsWritableAtItsRealPathAndAsTheUser) {
  EXPECT_THAT(shell("pwd; mkdir sub; echo made >sub/file; mv sub/file moved"), Prints(workspace_ + "\n"));
  EXPECT_EQ(contents_of(in_workspace("moved")), "made\n");
  EXPECT_EQ(prepare("stat -c %u moved"), std::to_string(user()) + "\n");
}

TEST_P(View, TheRestOfTheHostIsAbsent) {
  const std::string note = write_file(outside_ + "/note", "private");
  const std::string key = write_file(home_ + "/.ssh/id_ed25519", "key");
  make_link(in_workspace("way-out"), outside_);
  const std::vector<Words> attempts{{"read", note},
                                    {"read", key},
                                    {"read", "way-out/note"},
                                    {"read", "../../outside/note"},
                                    {"write", note, "changed"}};
  EXPECT_THAT(probe(attempts), AllOf(testing::SizeIs(5), testing::Each("ENOENT")));
  EXPECT_EQ(contents_of(note), "private");
  EXPECT_THAT(probe_natively(attempts),
              ElementsAre("ok private", "ok key", "ok private", "ok private", "ok"));
}

TEST_P(View, AReadGrantAllowsNoChangeOfAnyKind) {
  const std::string note = write_file(outside_ + "/note", "old");
  const std::vector<Words> changes{
      {"write", note, "new"},       {"truncate", note},           {"chmod", note, "600"}, {"touch", note},
      {"mkdir", outside_ + "/sub"}, {"rename", note, note + "2"}, {"unlink", note + "2"}};
  const auto before = snapshot(outside_);
  EXPECT_THAT(probe({{"read", note}, {"link", note, "copy"}, {"set-attribute", note}}, {"--read", outside_}),
              ElementsAre("ok old", "EXDEV", "EROFS"));
  EXPECT_THAT(probe(changes, {"--read", outside_}), AllOf(testing::SizeIs(7), testing::Each("EROFS")));
  EXPECT_EQ(snapshot(outside_), before);
  EXPECT_THAT(probe(changes, {"--write", outside_}), AllOf(testing::SizeIs(7), testing::Each("ok")));
  EXPECT_FALSE(is_there(note));
}

TEST_P(View, ANamedPipeInAReadGrantCannotBeWritten) {
  prepare("mkfifo " + outside_ + "/pipe");
  const std::string script = "exec 5<>" + outside_ + "/pipe";
  EXPECT_THAT(shell(script, {"--read", outside_}), Exits(2, "Permission denied"));
  EXPECT_EQ(shell(script, {"--write", outside_}).status, 0);
}

TEST_P(View, AMountBelowAReadGrantIsReadOnlyToo) {
  const std::string real = make_folder(scratch_ / "elsewhere");
  base_.steps.push_back(bind_over(make_folder(outside_ + "/disk"), real));
  const std::vector<Words> write{{"write", outside_ + "/disk/note", "new"}};
  EXPECT_THAT(probe(write, {"--read", outside_}), ElementsAre("EROFS"));
  EXPECT_FALSE(is_there(real + "/note"));
  EXPECT_THAT(probe(write, {"--write", outside_}), ElementsAre("ok"));
}

TEST_P(View, TheWorkspaceCanBeReadOnlyWithOneWritableFolder) {
  write_file(in_workspace("note"), "old");
  make_folder(in_workspace("out"));
  EXPECT_THAT(probe({{"read", "note"}, {"write", "note", "new"}, {"write", "out/log", "new"}},
                    {"--profile", "read-only", "--write", "out", "--write", "."}),
              ElementsAre("ok old", "EROFS", "ok"));
  EXPECT_EQ(contents_of(in_workspace("note")), "old");
}

TEST_P(View, SystemFoldersAndTheRootAreReadOnly) {
  const std::string name = "/" + std::to_string(getpid()) + "-licol-test";
  EXPECT_THAT(probe({{"type", "/usr/bin/env"},
                     {"mkdir", "/usr" + name},
                     {"mkdir", "/etc" + name},
                     {"mkdir", name},
                     {"touch", "/dev/null"},
                     {"write", "/dev/null", "x"},
                     {"type", "/dev/kmsg"}}),
              ElementsAre("ok file", "EROFS", "EROFS", "EROFS", "EROFS", "ok", "ENOENT"));
  EXPECT_FALSE(is_there("/usr" + name));
}

TEST_P(View, TemporaryFoldersArePrivate) {
  const std::string name = scratch_.path().substr(scratch_.path().rfind('/')) + ".note";
  for (const std::string folder : {"/tmp", "/var/tmp", "/dev/shm", "/run"}) {
    EXPECT_THAT(probe({{"read", folder + name}, {"write", folder + name, "kept"}, {"read", folder + name}}),
                ElementsAre("ENOENT", "ok", "ok kept"));
    EXPECT_FALSE(is_there(folder + name));
  }
  EXPECT_THAT(shell("f=$(mktemp); echo kept >$f; cat $f"), Prints("kept\n"));
}

TEST_P(View, TheHomeIsPrivateAndKeptForEachRepository) {
  EXPECT_THAT(shell("echo $HOME; getent passwd $(id -u) | cut -d: -f6; mkdir ~/.cache; echo warm "
                    ">~/.cache/x; chmod 0 ~"),
              Prints(home_ + '\n' + home_ + '\n'));
  EXPECT_THAT(shell("cat ~/.cache/x"), Prints("warm\n"));
  EXPECT_FALSE(is_there(home_ + "/.cache"));
  EXPECT_EQ(mode_of(home_ + "/.local/state/licol"), 0700);
  base_.folder = make_folder(home_ + "/another");
  EXPECT_THAT(probe({{"read", home_ + "/.cache/x"}}), ElementsAre("ENOENT"));
}

TEST_P(View, LinksLeftInTheHomeAreNotFollowedOnTheHost) {
  write_script(home_ + "/.nvm/versions/node/v1/bin/node", "");
  make_folder(home_ + "/.nvm/versions/node/v1/include/node");
  ASSERT_THAT(
      shell("cd; rm .gitconfig; ln -s " + outside_ + " .nvm; ln -s " + outside_ + "/config .gitconfig"),
      Prints(""));
  base_.variables["PATH"] += ":" + home_ + "/.nvm/versions/node/v1/bin";
  EXPECT_THAT(shell("echo again"), Prints("again\n"));
  EXPECT_THAT(snapshot(outside_), IsEmpty());
}

TEST_P(View, AUserWithNoWritableHomeIsToldWhereRunsAreKept) {
  base_.variables["XDG_STATE_HOME"] = write_file(outside_ + "/a-file", "");
  base_.steps.push_back(bind_over("/var/tmp", make_folder(outside_ + "/tmp")));
  EXPECT_THAT(shell("touch ~/x made"), Exits(0, "kept in /var/tmp/licol-"));
  EXPECT_EQ(run(licol({"undo"})).status, 0);
  EXPECT_FALSE(is_there(in_workspace("made")));
  prepare("cd /var/tmp; rm -r licol-*; ln -s " + outside_ + " licol-$(id -u)");
  EXPECT_THAT(shell("echo ran"), IsRefused("set XDG_STATE_HOME"));
}

TEST_P(View, TheWorkspaceIsTheTopLevelAndTheCommandStartsHere) {
  prepare("git init -q; mkdir -p src/deep");
  EXPECT_THAT(shell("pwd; touch ../../top", {"-C", "src/deep"}), Prints(in_workspace("src/deep\n")));
  EXPECT_TRUE(is_there(in_workspace("top")));
  EXPECT_THAT(shell("pwd", {"--workspace", outside_}), Prints(outside_ + "\n"));
}

TEST_P(View, TheHomeFolderIsNoWorkspaceUnlessNamed) {
  write_file(home_ + "/diary", "private");
  prepare("git init -q ~");
  EXPECT_THAT(probe({{"read", "../diary"}}), ElementsAre("ENOENT"));
  EXPECT_THAT(shell("echo ran", {"-C", home_}), IsRefused("--workspace " + home_));
  EXPECT_THAT(shell("echo ran", {"-C", "/"}), IsRefused("--workspace /"));
  EXPECT_THAT(probe({{"read", "../diary"}}, {"--workspace", home_}), ElementsAre("ok private"));
}

TEST_P(View, AGrantWorksThroughTheUsersLinkButNotAJails) {
  write_file(outside_ + "/note", "data");
  EXPECT_THAT(probe({{"read", home_ + "/data/note"}}, {"--read", make_link(home_ + "/data", outside_)}),
              ElementsAre("ok data"));
  ASSERT_THAT(probe({{"symlink", outside_, "data"}}), ElementsAre("ok"));
  EXPECT_THAT(shell("cat data/note", {"--read", "data"}), IsRefused("could have been made by a jail"));
}

TEST_P(View, AMissingPathDropsNoOtherRule) {
  write_user_policy("[files]\nread = ['" + outside_ + "', '~/missing']\n");
  const Outcome outcome = run(jailed(probe_command({{"list", outside_}, {"mkdir", outside_ + "/sub"}})));
  EXPECT_THAT(outcome,
              AllOf(Prints("ok\nEROFS\n"), Exits(0, "policy.toml:2: " + home_ + "/missing does not exist")));
  EXPECT_THAT(shell("echo ran", {"--read", "/no/such/path"}), IsRefused("/no/such/path"));
}

TEST_P(View, TheKernelsOwnFoldersCannotBeGranted) {
  for (const char* path : {"/proc/sys", "/sys/fs", "/dev", "/run"}) {
    EXPECT_THAT(shell("echo ran", {"--write", path}), IsRefused("cannot be granted")) << path;
  }
}

TEST_P(View, ADeviceIsThereOnlyIfGranted) {
  const std::string device = outside_ + "/zeros0";
  ASSERT_EQ(mknod(device.c_str(), S_IFCHR | 0666,
                  status_of(open_at(AT_FDCWD, "/dev/zero", O_PATH)->get())->st_rdev),
            0);
  EXPECT_THAT(probe({{"write", device, "x"}}, {"--write", outside_}), ElementsAre("EACCES"));
  write_user_policy("[files]\ndevices = ['" + outside_ + "/zeros*']\n");
  EXPECT_THAT(probe({{"write", device, "x"}, {"chmod", device, "777"}}), ElementsAre("ok", "EROFS"));
}

TEST_P(View, NoFileGetsASetIdBit) {
  write_file(in_workspace("tool"), "");
  EXPECT_THAT(probe({{"chmod", "tool", "4755"},
                     {"chmod", "tool", "2755"},
                     {"create", "new", "4755"},
                     {"chmod", "tool", "755"},
                     {"create", "plain", "755"}}),
              ElementsAre("EPERM", "EPERM", "EPERM", "ok", "ok"));
  EXPECT_EQ(mode_of(in_workspace("tool")), 0755);
  EXPECT_FALSE(is_there(in_workspace("new")));
}

class HostRoot : public JailTest {};
IN_MODES(HostRoot, Mode::root);

TEST_P(HostRoot, SeesOnlyThePublicPartOfEtc) {
  const std::string etc = use_scratch_etc();
  write_file(etc + "/shadow", "hashes", 0600);
  write_file(etc + "/app.conf", "token");
  write_file(etc + "/timezone", "UTC");
  write_file(etc + "/lsb-release", "Debian");
  const std::vector<Words> reads{{"read", "/etc/shadow"},
                                 {"read", "/etc/app.conf"},
                                 {"read", "/etc/timezone"},
                                 {"read", "/etc/lsb-release"}};
  EXPECT_THAT(probe(reads), ElementsAre("ENOENT", "ENOENT", "ok UTC", "ok Debian"));
  EXPECT_THAT(probe_natively(reads), ElementsAre("ok hashes", "ok token", "ok UTC", "ok Debian"));
}

TEST_P(HostRoot, CannotChangeTheKernelThroughProcOrSys) {
  // Opened and never written, so that a failure of this test changes nothing either.
  EXPECT_THAT(probe({{"open-for-writing", "/proc/sys/kernel/core_pattern"},
                     {"touch", "/proc/meminfo"},
                     {"touch", "/sys/devices/system/cpu/online"},
                     {"type", "/sys/fs/cgroup"},
                     {"read", "/proc/vmallocinfo"},
                     {"read", "/proc/sys/kernel/hostname"}}),
              ElementsAre("EROFS", "EROFS", "EROFS", "ENOENT", "EACCES", "ok licol"));
}

}  // namespace
}  // namespace licol::test
