// The benchmark: how long licol takes to run `true` in a small repository, against bubblewrap.
//
// Usage: start_bench [ROUNDS]. The commands take turns, so that both meet the same noise. Under sudo it
// measures the privileged start and the rootless one; otherwise only the rootless one.
#include <fcntl.h>
#include <grp.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "sandbox/os/process.h"
#include "support/process.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

constexpr uid_t kOrdinaryUser = 54321;
constexpr int kWarmUpRounds = 10;
// The kernel takes a namespace apart after its last process has gone. That must not be charged to the next
// command.
constexpr std::chrono::milliseconds kRest{30};

double milliseconds_to_run(const Words& command) {
  std::this_thread::sleep_for(kRest);
  const std::vector<char*> arguments = c_array(command);
  const auto began = std::chrono::steady_clock::now();
  const auto status = spawn(0, command[0], [&] { execv(arguments[0], arguments.data()); }).and_then(wait_for);
  if (status != 0) throw std::runtime_error(command[0] + " failed");
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

void enter_small_repository(const Scratch& scratch) {
  for (int index = 0; index < 30; ++index)
    write_file(fmt::format("{}/project/{}/{}.c", scratch.path(), index % 5, index), "");
  setenv("HOME", scratch.path().c_str(), 1);
  for (const char* name : {"SUDO_UID", "XDG_STATE_HOME", "XDG_CONFIG_HOME"}) unsetenv(name);
  setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
  const Outcome made = run(
      {{"sh", "-ec",
        "git init -q; git add -A; git -c user.name=A -c user.email=a@example.org commit -qm a; touch .env"},
       {{"PATH", "/usr/bin:/bin"}},
       scratch / "project"});
  if (made.status != 0) throw std::runtime_error(made.errors);
  std::filesystem::current_path(scratch / "project");
}

void compare(const char* mode, const std::string& licol, int rounds) {
  const Scratch scratch;
  enter_small_repository(scratch);
  const Words bubblewrap{"/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/",       "/",    "--proc",
                         "/proc",          "--dev",         "/dev",      "--tmpfs", "/tmp", "true"};
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = -kWarmUpRounds; round < rounds; ++round) {
    const double our_time = milliseconds_to_run({licol, "run", "--", "true"});
    const double their_time = milliseconds_to_run(bubblewrap);
    if (round < 0) continue;
    ours.push_back(our_time);
    theirs.push_back(their_time);
  }
  fmt::print("start, {:<11} licol {:5.2f} ms  bwrap {:5.2f} ms  ratio {:.2f}\n", mode, median(ours),
             median(theirs), median(ours) / median(theirs));
  std::fflush(stdout);
}

}  // namespace
}  // namespace licol::test

int main(int argc, char** argv) {
  const auto build = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  licol::test::compare("root", build / "bin/licol", argc > 1 ? std::stoi(argv[1]) : 200);
}
