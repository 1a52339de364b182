#include "e2e/fixture.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <filesystem>

namespace licol::test {

namespace fs = std::filesystem;

const std::string& installation() {
  static const Scratch copy;
  if (!is_there(copy / "bin")) {
    const fs::path build = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    for (const char* folder : {"bin", "libexec"})
      fs::copy(build / folder, copy / folder, fs::copy_options::recursive);
    fs::copy(build / "test-bin/probe", make_folder(copy / "tools"));
    for (const auto& entry : fs::recursive_directory_iterator(copy.path()))
      fs::permissions(entry, fs::perms{0755});
  }
  return copy.path();
}

std::string licol_program() {
  return installation() + "/bin/licol";
}

bool is_guest() {
  return std::getenv("LICOL_TEST_GUEST") != nullptr;
}

uid_t ordinary_user() {
  return is_guest() ? 1000 : 54321;
}

JailTest::JailTest()
    : home_(make_folder(scratch_ / "home")),
      workspace_(make_folder(scratch_ / "home/project")),
      outside_(make_folder(scratch_ / "outside")) {
  write_file(home_ + "/.gitconfig",
             "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n");
  base_.variables = {{"HOME", home_}, {"PATH", installation() + "/tools:/usr/bin:/bin"}, {"TERM", "dumb"}};
  base_.folder = workspace_;
}

Start JailTest::natively(const Words& command) const {
  give_to(scratch_.path(), user());
  Start start = base_;
  start.command = command;
  if (user() != 0) start.user = user();
  return start;
}

Start JailTest::licol(const Words& arguments) const {
  Start start = natively(Words{licol_program()} + arguments);
  if (GetParam() == Mode::sudo) {
    start.user.reset();
    start.variables["SUDO_UID"] = start.variables["SUDO_GID"] = std::to_string(user());
  }
  return start;
}

Start JailTest::jailed(const Words& command, const Words& options) const {
  // Asking systemd for a scope takes most of a guest's time, and the tests of limits do that.
  const bool is_quick =
      is_guest() && !testing::Value(testing::UnitTest::GetInstance()->current_test_suite()->name(),
                                    testing::ContainsRegex("Limits|Cgroup|Lifetime"));
  return licol(Words{"run"} + options + (is_quick ? Words{"--without", "cgroups", "--"} : Words{"--"}) +
               command);
}

Outcome JailTest::shell(const std::string& script, const Words& options) const {
  return run(jailed({"sh", "-ec", script}, options));
}

std::string JailTest::prepare(const std::string& script) const {
  const Outcome outcome = run(natively({"sh", "-ec", script}));
  EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome;
  return outcome.output;
}

Words JailTest::probe(const std::vector<Words>& verbs, const Words& options) const {
  const Outcome outcome = run(jailed(probe_command(verbs), options));
  return outcome.status == 0 ? outcome.lines() : Words{testing::PrintToString(outcome)};
}

Words JailTest::probe_natively(const std::vector<Words>& verbs) const {
  return run(natively(probe_command(verbs))).lines();
}

std::string JailTest::use_scratch_etc() {
  std::string etc = make_folder(scratch_ / "etc");
  for (const char* file : {"/etc/passwd", "/etc/group", "/etc/ld.so.cache"}) fs::copy(file, etc);
  base_.steps.push_back(bind_over("/etc", etc));
  return etc;
}

Words probe_command(const std::vector<Words>& verbs) {
  Words command{"probe"};
  for (const Words& verb : verbs) command = command + (command.size() > 1 ? Words{","} : Words{}) + verb;
  return command;
}

std::function<void()> bind_over(const std::string& target, const std::string& source) {
  return [=] {
    must(unshare(CLONE_NEWNS), "unshare");
    must(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
    must(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), target.c_str());
  };
}

std::function<void()> redirect(int stream, const std::string& path, int flags) {
  return [=] { must(dup2(open(path.c_str(), flags | O_CLOEXEC, 0644), stream), path.c_str()); };
}

std::string name_of_mode(const testing::TestParamInfo<Mode>& mode) {
  return std::array{"root", "sudo", "rootless"}.at(static_cast<std::size_t>(mode.param));
}

}  // namespace licol::test
