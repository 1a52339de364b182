// Ordinary work, with real programs.
#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Git : public JailTest {
 protected:
  Git() {
    prepare(
        "git init -q; echo one >file; echo A= >.env.example; echo dummy >.npmrc; git add -A; git commit -qm "
        "first");
  }
};
IN_EVERY_MODE(Git);

TEST_P(Git, CommitsAsTheUserAndNeverStagesAMask) {
  prepare(
      "mkdir 'odd [dir]'; echo token >.env; echo token >'odd [dir]/.env'; git config --global github.token "
      "hunter2");
  write_file(home_ + "/.config/git/ignore", "*.swp");
  EXPECT_THAT(
      shell(
          "git status --short; echo two >file; touch file.swp; git stash -qu; git stash pop -q; git add -A; "
          "git commit -qm second; git config --global color.ui false; git config github.token || echo no "
          "token"),
      Prints("no token\n"));
  EXPECT_EQ(prepare("git log -1 --name-only --format='%an <%ae>'; cat .env"),
            "Test <test@example.org>\n\nfile\ntoken\n");
}

TEST_P(Git, FetchesAndPushesAndLeavesNoLock) {
  approve_pushes();
  prepare("git init -q --bare " + outside_ + "; git remote add origin " + outside_ +
          "; git push -qu origin main");
  EXPECT_THAT(shell("echo two >file; git commit -qam second; git push -q; git fetch -q; git status -sb; "
                    "git config core.hooksPath /tmp || echo refused",
                    {"--write", outside_}),
              Prints("## main...origin/main\nrefused\n"));
  EXPECT_EQ(prepare("git -C " + outside_ + " log -1 --format=%s main; find .git -name '*.lock'"), "second\n");
}

TEST_P(Git, WorksInALinkedWorktreeWithSharedHooksUnwritable) {
  prepare("git worktree add -q ../linked; echo private >untracked");
  base_.folder = home_ + "/linked";
  EXPECT_THAT(shell("echo two >file; git add -A; git commit -qm second"), Prints(""));
  EXPECT_EQ(prepare("git log -1 --format=%s"), "second\n");
  EXPECT_THAT(probe({{"write", in_workspace(".git/hooks/pre-commit"), "x"},
                     {"write", in_workspace(".git/config"), "x"},
                     {"write", in_workspace(".git/worktrees/linked/commondir"), "x"},
                     {"write", ".git", "x"},
                     {"read", in_workspace("untracked")}}),
              ElementsAre("EACCES", "EACCES", "EACCES", "EACCES", "ENOENT"));
}

TEST_P(Git, WorksInASubmoduleFromAboveAndFromInside) {
  prepare("git clone -q . ../library; git -c protocol.file.allow=always submodule -q add " + home_ +
          "/library lib");
  const std::string hook = in_workspace(".git/modules/lib/hooks/pre-commit");
  const std::string commit = "echo more >>file; git add -A; git commit -qm more; probe write " + hook + " x";
  EXPECT_THAT(shell("cd lib; " + commit), Prints("EACCES\n"));
  EXPECT_THAT(shell(commit, {"-C", "lib"}), Prints("EACCES\n"));
  EXPECT_EQ(prepare("git -C lib log --format=%s"), "more\nmore\nfirst\n");
}

TEST_P(Git, AGitFileGainsNoFolderThatDoesNotPointBack) {
  prepare("git worktree add -q ../linked");
  base_.folder = make_folder(home_ + "/download");
  for (const char* target : {".git", ".git/worktrees/linked"}) {
    write_file(base_.folder + "/.git", "gitdir: " + in_workspace(target) + "\n");
    EXPECT_THAT(run(jailed({"probe", "read", in_workspace(".git/HEAD")})),
                AllOf(Prints("ENOENT\n"), Exits(0, "does not point back")));
  }
}

class Toolchains : public JailTest {
 protected:
  void put_on_path(const std::string& folder) {
    base_.variables["PATH"] = folder + ":" + base_.variables["PATH"];
  }
};
IN_EVERY_MODE(Toolchains);

// Each is laid out as its installer does, with a program that needs the rest of it.
TEST_P(Toolchains, AreFoundFromPathReadOnlyAndLinkedIntoTheHome) {
  const std::string node = home_ + "/.nvm/versions/node/v22.0.0";
  make_folder(node + "/include/node");
  write_script(node + "/lib/node_modules/npm/cli", "echo nvm");
  make_link(node + "/bin/npm", "../lib/node_modules/npm/cli");
  write_script(home_ + "/.pyenv/shims/python", "exec ~/.pyenv/versions/3.12/bin/python");
  write_script(home_ + "/.pyenv/versions/3.12/bin/python", "echo pyenv");
  write_script(home_ + "/.cargo/bin/rustup", "exec ~/.rustup/toolchains/stable/bin/cargo");
  make_link(home_ + "/.cargo/bin/cargo", "rustup");
  write_script(home_ + "/.rustup/toolchains/stable/bin/cargo", "mkdir -p ~/.cargo/registry && echo rustup");
  write_file(home_ + "/miniconda3/conda-meta/history", "conda\n");
  write_script(home_ + "/miniconda3/condabin/conda", "cat " + home_ + "/miniconda3/conda-meta/history");
  write_file(home_ + "/.local/pipx/venvs/black/pyvenv.cfg", "pipx\n");
  make_link(home_ + "/.local/bin/black", write_script(home_ + "/.local/pipx/venvs/black/bin/black",
                                                      "cat ~/.local/pipx/venvs/black/pyvenv.cfg"));
  for (const char* folder : {"/.pyenv/shims", "/.cargo/bin", "/miniconda3/condabin", "/.local/bin"})
    put_on_path(home_ + folder);
  put_on_path(make_link(home_ + "/.nvm/current", node) + "/bin");

  EXPECT_THAT(shell("npm; python; cargo; conda; black"), Prints("nvm\npyenv\nrustup\nconda\npipx\n"));
  EXPECT_THAT(
      probe({{"write", home_ + "/.cargo/bin/ls", "x"}, {"write", "/run/licol/home/.pyenv/shims/ls", "x"}}),
      ElementsAre("EROFS", "EROFS"));
}

TEST_P(Toolchains, AreFoundByAnEntryOfPathWithDotsInIt) {
  write_script(home_ + "/tools/bin/greet", "echo found");
  write_file(home_ + "/tools/private/diary", "text");
  put_on_path(home_ + "/tools/private/../bin");
  EXPECT_THAT(shell("greet; test ! -e " + home_ + "/tools/private"), Prints("found\n"));
}

TEST_P(Toolchains, BringNoneOfTheSecretsBesideThem) {
  const Words secrets{home_ + "/.cargo/credentials.toml", home_ + "/.local/share/keyrings/login",
                      home_ + "/diary", home_ + "/bin/.env"};
  std::vector<Words> reads;
  for (const std::string& secret : secrets) reads.push_back({"read", write_file(secret, "token")});
  for (const char* folder : {"/.cargo/bin", "/.local/bin", "/bin", ""})
    put_on_path(make_folder(home_ + folder));
  reads.push_back({"list", home_ + "/.cargo/bin"});
  EXPECT_THAT(probe(reads), ElementsAre("ENOENT", "ENOENT", "ENOENT", "EACCES", "ok"));
}

TEST_P(Toolchains, AreNotRedirectedByALinkThatAnotherWorkspacesJailLeft) {
  write_file(home_ + "/Documents/tax", "text");
  write_file(home_ + "/scripts/deploy/.env", "text");
  write_file(home_ + "/scripts/deploy/notes", "text");
  base_.variables["PATH"] +=
      ":" + make_link(home_ + "/other/.venv/bin", home_ + "/Documents") + ":" + home_ + "/scripts";
  EXPECT_THAT(probe({{"read", home_ + "/Documents/tax"},
                     {"read", home_ + "/scripts/deploy/.env"},
                     {"read", home_ + "/scripts/deploy/notes"}}),
              ElementsAre("ENOENT", "EACCES", "ok text"));
}

TEST_P(Toolchains, AreNotRedirectedByLinksInTheWorkspace) {
  const std::string tool = write_script(outside_ + "/tool", "");
  put_on_path(in_workspace("bin"));
  put_on_path(make_folder(in_workspace("node_modules/.bin")));
  ASSERT_THAT(probe({{"symlink", outside_, "bin"}, {"symlink", tool, "node_modules/.bin/tool"}}),
              ElementsAre("ok", "ok"));
  EXPECT_THAT(probe({{"read", tool}}), ElementsAre("ENOENT"));
  put_on_path(outside_);
  EXPECT_THAT(probe({{"read", tool}}), ElementsAre("ok #!/bin/sh"));
}

class Python : public JailTest {};
IN_MODES(Python, Mode::root, Mode::rootless);

TEST_P(Python, PoolsTerminalsAndNamesWork) {
  write_file(in_workspace("work.py"), R"(
import getpass, multiprocessing, os, socket, sqlite3
if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(method, pool.map(abs, [-1, -2]))
    print(os.isatty(os.openpty()[1]), socket.gethostbyname(socket.gethostname()), getpass.getuser() != "root", os.cpu_count())
    print(sqlite3.connect("db").execute("pragma journal_mode=wal").fetchone())
)");
  const std::string cores = std::to_string(sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_THAT(
      run(jailed({"python3", "work.py"})),
      Prints("fork [1, 2]\nspawn [1, 2]\nforkserver [1, 2]\nTrue 127.0.0.1 True " + cores + "\n('wal',)\n"));
}

// The guests have no compiler.
class Compilers : public JailTest {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Compilers);
INSTANTIATE_TEST_SUITE_P(, Compilers,
                         testing::ValuesIn(is_guest() ? std::vector<Mode>{}
                                                      : std::vector{Mode::root, Mode::rootless}),
                         name_of_mode);

TEST_P(Compilers, MakeAndGdbWork) {
  write_file(in_workspace("main.c"), "int answer = 42;\nint main(void) { return answer - 42; }\n");
  EXPECT_THAT(shell("make -s -j2 CFLAGS=-g main; ./main; gdb -q -batch -ex 'break main' -ex run -ex 'print "
                    "answer' main"),
              Prints(AllOf(HasSubstr("Breakpoint 1, main"), HasSubstr("$1 = 42"))));
}

}  // namespace
}  // namespace licol::test
