// The benchmark: how long licol takes to run `true` in a small repository, against bubblewrap.
//
// Usage: sudo start_bench [ROUNDS]. The commands take turns, so that both meet the same noise.
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "support/installation.h"
#include "support/own_cgroups.h"
#include "support/process.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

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

void make_small_repository(const std::string& folder) {
  for (int index = 0; index < 30; ++index)
    write_file(fmt::format("{}/{}/{}.c", folder, index % 5, index), "");
  const Outcome made = run(
      {{"sh", "-ec",
        "git init -q; git add -A; git -c user.name=A -c user.email=a@example.org commit -qm a; touch .env"},
       {{"PATH", "/usr/bin:/bin"}},
       folder});
  if (made.status != 0) throw std::runtime_error(made.errors);
}

void compare(std::string_view mode, int rounds) {
  const Words bubblewrap{"/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/",       "/",    "--proc",
                         "/proc",          "--dev",         "/dev",      "--tmpfs", "/tmp", "true"};
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = -kWarmUpRounds; round < rounds; ++round) {
    const double our_time = milliseconds_to_run({licol_program(), "run", "--", "true"});
    const double their_time = milliseconds_to_run(bubblewrap);
    if (round < 0) continue;
    ours.push_back(our_time);
    theirs.push_back(their_time);
  }
  fmt::print("start, {:<9} licol {:5.2f} ms  bwrap {:5.2f} ms  ratio {:.2f}\n", mode, median(ours),
             median(theirs), median(ours) / median(theirs));
  std::fflush(stdout);
}

// In a child, which can give up root.
bool measure(std::string_view mode, int rounds) {
  const Scratch home;
  make_small_repository(home / "project");
  if (mode != "root") give_to(home.path(), ordinary_user());
  const OwnCgroups cgroups(name_of(home.path()),
                           mode == "rootless" ? std::optional(ordinary_user()) : std::nullopt);
  const pid_t child = fork();
  if (child == 0) {
    cgroups.enter();
    clearenv();
    setenv("HOME", home.path().c_str(), 1);
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    if (mode == "sudo") setenv("SUDO_UID", std::to_string(ordinary_user()).c_str(), 1);
    if (mode == "rootless") become_user(ordinary_user());
    std::filesystem::current_path(home / "project");
    compare(mode, rounds);
    _exit(0);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace
}  // namespace licol::test

int main(int argc, char** argv) {
  const auto rounds = argc > 1 ? licol::parse_number<int>(argv[1]) : 200;
  if (geteuid() != 0 || rounds.value_or(0) < 1) {
    fmt::print(stderr, "usage: sudo start_bench [ROUNDS]\n");
    return 1;
  }
  licol::test::installation();
  const auto is_measured = [&](const char* mode) { return licol::test::measure(mode, *rounds); };
  return std::ranges::all_of(std::array{"rootless", "sudo", "root"}, is_measured) ? 0 : 1;
}
