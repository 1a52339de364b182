// Through the broker, calls and programs behave as they do outside.
#include <filesystem>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Parity : public JailTest {
 protected:
  // Runs the script outside and then in a jail, each time in an empty workspace.
  void expect_same(const std::string& script, const std::string& sign_of_success) {
    const std::string outside = prepare(script);
    ASSERT_THAT(outside, HasSubstr(sign_of_success));
    std::filesystem::remove_all(workspace_);
    make_folder(workspace_);
    EXPECT_THAT(shell(script), AllOf(Prints(outside), Not(Exits(0, "refused"))));
  }
};
// Outside, root would have capabilities that no jail has.
IN_MODES(Parity, Mode::rootless);

TEST_P(Parity, RandomCallsGiveTheSameResultsAndAreUndone) {
  for (int seed = 1; seed <= (is_slow() ? 3 : 60); ++seed) {
    SCOPED_TRACE(seed);
    // Each has the same past, but for hard links, which a jail parts, and for locked folders, which it cannot
    // see into.
    const std::string past = "probe shuffle " + std::to_string(1000 + seed) +
                             " 150 >/dev/null; chmod -R u+rwX .; find . -links +1 ! -type d -delete";
    const Words calls{"probe", "shuffle", std::to_string(seed), "400"};
    const std::string native = base_.folder = make_folder(home_ + "/native-" + std::to_string(seed));
    prepare(past);
    const Outcome expected = run(natively(calls));
    const std::string jailed_folder = base_.folder = make_folder(home_ + "/jailed-" + std::to_string(seed));
    prepare(past);
    const auto before = snapshot(jailed_folder);

    const Outcome outcome = run(jailed(calls));
    ASSERT_THAT(expected.output, AllOf(HasSubstr(" ok\n"), HasSubstr(" EEXIST\n")));
    ASSERT_EQ(outcome.output, expected.output) << outcome.errors;
    ASSERT_EQ(snapshot(jailed_folder), snapshot(native));
    ASSERT_THAT(run(licol({"undo"})), Exits(0, "undid"));
    ASSERT_EQ(snapshot(jailed_folder), before);
    ASSERT_THAT(run(licol({"undo"})), Exits(0, "undid"));
    ASSERT_EQ(snapshot(jailed_folder), snapshot(native));
    for (const std::string& folder : {native, jailed_folder, home_ + "/.local"})
      std::filesystem::remove_all(folder);
  }
}

TEST_P(Parity, NoCallRunsTwiceUnderSignals) {
  EXPECT_THAT(probe({{"under-signals", is_slow() ? "300" : "5000"}}), ElementsAre("ok"));
}

TEST_P(Parity, AFileCanBeRunAsSoonAsItIsWritten) {
  expect_same(std::string("for i in $(seq ") + (is_slow() ? "10" : "300") +
                  "); do cp /bin/true t$i; ./t$i; done; echo all ran",
              "all ran");
}

TEST_P(Parity, PipesWithNamesBlockOnlyTheirOwnCaller) {
  expect_same(
      "mkfifo pipe; for i in $(seq 20); do echo line >pipe & done; sleep 0.2; touch other; "
      "exec 5<>pipe; wait; head -n20 <&5 | wc -l; mkfifo unread; "
      "python3 -c 'import signal,sys; signal.signal(14, lambda *_: sys.exit(print(\"woken\"))); "
      "signal.setitimer(0, 0.1); open(\"unread\", \"w\")'",
      "20\nwoken");
}

TEST_P(Parity, PathsMeanWhatTheyMeanToTheCaller) {
  expect_same(
      "mkdir -p a/b; ln -s \"$PWD/a/b\" /dev/shm/licol-$$; echo 1 >/dev/shm/licol-$$/one; rm "
      "/dev/shm/licol-$$; "
      "echo 2 >/proc/self/cwd/a/b/../two; (echo 3 >/dev/stdout) >three; exec 7>four; echo 4 >/dev/fd/7; "
      "echo 5 >/proc/thread-self/root/../\"$PWD\"/five; (umask 027; mkdir six; : >six/file); cat a/b/one "
      "a/two three four five; "
      "stat -c %a six six/file; python3 -c 'import ctypes,os,socket; s=socket.socket(socket.AF_UNIX); "
      "ctypes.CDLL(None).prctl(4, 0); s.bind(os.getcwd()+\"/s\"); print(s.getsockname()); "
      "d=os.open(\"a\", 0); os.mkdir(\"hidden\", dir_fd=d); os.fchmod(d, 0o700); os.rmdir(\"a/hidden\")'",
      "1\n2\n3\n4\n5\n750\n640");
}

TEST_P(Parity, GivingAFileAwayIsNotPermitted) {
  expect_same(
      "touch file; ln -s file link; chown $(id -u):$(id -g) file; python3 -c 'import os\n"
      "for call, what in (os.chown, \"file\"), (os.lchown, \"link\"), (os.fchown, os.open(\"file\", 0)):\n"
      "  for ids in (0, -1), (-1, 0):\n"
      "    try: call(what, *ids)\n"
      "    except OSError as error: print(error.errno, end=\" \")'",
      "1 1 1 1 1 1");
}

TEST_P(Parity, TruncateKeepsToTheCallersLimit) {
  expect_same(
      "truncate -s 9000 file; python3 -c 'import os,resource,signal\n"
      "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); signal.pthread_sigmask(0, [signal.SIGXFSZ])\n"
      "for size in 8000, 0, 4096, 4097, -1:\n"
      "  try: os.truncate(\"file\", size)\n"
      "  except OSError as error: print(error.strerror, end=\" \")\n"
      "  print(os.path.getsize(\"file\"), len(signal.sigpending()))'",
      "8000 0\n0 0\n4096 0\nFile too large 4096 1\n");
}

TEST_P(Parity, SqliteSharesAWriteAheadLog) {
  expect_same(
      "work='import sqlite3; d=sqlite3.connect(\"db\", timeout=60, isolation_level=None); d.execute(\"pragma "
      "synchronous=off\")'; "
      "python3 -c \"$work; print(*d.execute('pragma journal_mode=wal')); d.execute('create table t(x)')\"; "
      "for i in 1 2 3; do python3 -c \"$work; [d.execute('insert into t values(1)') for _ in range(50)]\" & "
      "done; wait; "
      "python3 -c \"$work; print(*d.execute('select count(*) from t'), *d.execute('pragma "
      "integrity_check'))\"; ls",
      "('wal',)\n(150,) ('ok',)");
}

// The guests have none of these programs.
class Tools : public Parity {};
INSTANTIATE_TEST_SUITE_P(, Tools,
                         testing::ValuesIn(is_guest() ? std::vector<Mode>{} : std::vector{Mode::rootless}),
                         name_of_mode);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Tools);

TEST_P(Tools, PipInstallsIntoAVirtualenv) {
  expect_same(
      "python3 -m venv .env; mkdir -p w/p w/p-1.dist-info; cd w; echo 'print(42)' >p/__init__.py; touch "
      "p/cacert.pem; "
      "printf 'Name: p\\nVersion: 1\\n' >p-1.dist-info/METADATA; echo 'Wheel-Version: 1.0' "
      ">p-1.dist-info/WHEEL; "
      "touch p-1.dist-info/RECORD; python3 -m zipfile -c ../p-1-py3-none-any.whl p p-1.dist-info; cd ..; "
      ".env/bin/pip install -q --no-index p-1*.whl; .env/bin/python -c 'import p'; ls "
      ".env/lib/*/site-packages/p",
      "42");
}

TEST_P(Tools, NpmInstallsAndRemovesAPackageThatShipsGuardedNames) {
  expect_same(
      "cd $(mktemp -d); trap \"rm -r $PWD\" EXIT; mkdir -p package/.vscode; touch package/.vscode/tasks.json "
      "package/a.key; "
      "echo '{\"name\":\"p\",\"version\":\"1.0.0\",\"bin\":\"p.js\"}' >package/package.json; "
      "printf '#!/usr/bin/env node\\nconsole.log(42)' >package/p.js; tar czf $OLDPWD/p.tgz package; cd "
      "$OLDPWD; "
      "export npm_config_update_notifier=false; "
      "echo {} >package.json; npm -s install --offline ./p.tgz; node_modules/.bin/p; find node_modules/p | "
      "sort; "
      "npm -s ci --offline; npm -s uninstall --offline p; ls",
      "42");
}

TEST_P(Tools, CargoBuildsAndInstalls) {
  expect_same(
      "cargo init -q --name hello; cargo run -q --offline; echo >>src/main.rs; "
      "cargo install -q --offline --debug --path . --root out; out/bin/hello; git status -s",
      "Hello, world!\nHello, world!");
}

TEST_P(Tools, EditorsSaveAndMakeBuildsInParallel) {
  expect_same(
      "echo one >file; chmod 640 file; sed -i s/one/two/ file; vim.tiny -es -u NONE -c 'set backup "
      "backupskip=' -c s/two/three/ -c wq file; "
      "cat file file~; stat -c %a file; for i in $(seq 24); do echo \"int f$i(void) { return $i; }\" >$i.c; "
      "done; "
      "make -s -j8 $(seq -f %g.o 24); ar rcs all.a *.o; ar t all.a | wc -l",
      "three\ntwo\n640\n24");
}

}  // namespace
}  // namespace licol::test
