// Usage: sudo benchmark [start|call|agent|exec|work|guard|network|window]
#include <sched.h>
#include <sys/wait.h>

#include <filesystem>

#include <fmt/core.h>

#include "bench/bench.h"
#include "sandbox/links.h"
#include "sandbox/os/text.h"
#include "support/installation.h"
#include "support/own_cgroups.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

struct Part {
  std::string_view name;
  std::string_view mode;
  void (*measure)(std::string_view mode);
};

constexpr std::array<Part, 12> kParts{{{"start", "rootless", measure_start},
                                       {"start", "sudo", measure_start},
                                       {"start", "root", measure_start},
                                       {"call", "rootless", measure_call},
                                       {"call", "sudo", measure_call},
                                       {"agent", "sudo", measure_agent},
                                       {"exec", "rootless", measure_exec},
                                       {"work", "rootless", measure_work},
                                       {"guard", "sudo", measure_guard},
                                       {"network", "rootless", measure_network},
                                       {"window", "rootless", measure_window},
                                       {"window", "sudo", measure_window}}};

void make_small_repository() {
  for (int index = 0; index < 30; ++index) write_file(fmt::format("{}/{}.c", index % 5, index), "");
  run_script(
      "git init -q; git add -A; git -c user.name=A -c user.email=a@example.org commit -qm a; touch .env");
}

// In a child, which can give up root.
bool measure(const Part& part) {
  const Scratch home;
  std::filesystem::current_path(make_folder(home / "project"));
  make_small_repository();
  const bool is_rootless = part.mode == "rootless";
  if (part.mode != "root") give_to(home.path(), ordinary_user());
  const OwnCgroups cgroups(name_of(home.path()), is_rootless ? std::optional(ordinary_user()) : std::nullopt);
  const pid_t child = fork();
  if (child == 0) {
    cgroups.enter();
    if ((part.name == "network" || part.name == "agent") &&
        (unshare(CLONE_NEWNET) != 0 || !sandbox::bring_up_loopback()))
      _exit(1);
    clearenv();
    setenv("HOME", home.path().c_str(), 1);
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    if (part.mode == "sudo") setenv("SUDO_UID", std::to_string(ordinary_user()).c_str(), 1);
    if (is_rootless) become_user(ordinary_user());
    part.measure(part.mode);
    _exit(0);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace
}  // namespace licol::test

int main(int argc, char** argv) try {
  using namespace licol::test;
  const auto is_chosen = [&](const Part& part) { return argc == 1 || part.name == argv[1]; };
  if (geteuid() != 0 || argc > 2 || std::ranges::none_of(kParts, is_chosen)) {
    std::fputs("usage: sudo benchmark [start|call|agent|exec|work|guard|network|window]\n", stderr);
    return 1;
  }
  installation();
  for (const Part& part : kParts) {
    if (is_chosen(part) && !measure(part)) return 1;
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "benchmark: %s\n", error.what());
  return 1;
}
