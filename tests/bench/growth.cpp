// How CPU time and peak memory grow with an input. Past the first step, licol's start no longer hides its
// share.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>

#include <fmt/core.h>

#include "bench/bench.h"
#include "sandbox/os/process.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

struct Footprint {
  double milliseconds = 0;
  double mebibytes = 0;
};

struct GrowingInput {
  const char* name;
  int usual_size;
  Words (*prepare)(int size);  // Returns licol's arguments.
};

// Each copy has its number in place of {}.
std::string copies_of(std::string_view form, int count) {
  std::string text;
  for (int number = 0; number < count; ++number) text += fmt::format(fmt::runtime(form), number);
  return text;
}

Words asking_why(const char* action, const std::string& policy, const Words& target) {
  return Words{"why", action, "--policy", write_file("../growth/policy.toml", policy), "--"} + target;
}

constexpr std::array<GrowingInput, 5> kGrowingInputs{{
    {"patterns", 10,
     [](int size) {
       return asking_why("read", "files.secret = [" + copies_of("'a{}/*.key',", size) + ']', {"a/b"});
     }},
    {"hosts", 10,
     [](int size) {
       return asking_why("net", "network.allow = [" + copies_of("'a{}.test',", size) + ']', {"a0.test"});
     }},
    {"command rules", 10,
     [](int size) {
       return asking_why("exec", "commands.deny = [" + copies_of("'a{} b *',", size) + ']', {"ls"});
     }},
    {"commands in a line", 100,
     [](int size) {
       return asking_why("exec", "", {"sh", "-c", copies_of("a{} b;", size)});
     }},
    {"imported rules", 10,
     [](int size) {
       const std::string rules = copies_of(R"json(, "Read(./a{})")json", size - 1);
       return Words{"policy", "import",
                    write_file("../growth/settings.json",
                               R"json({"permissions": {"deny": ["Read(./b)")json" + rules + "]}}")};
     }},
}};

Footprint footprint_of(const Words& command) {
  const std::vector<char*> arguments = c_array(command);
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  std::vector<double> times;
  std::vector<double> peaks;
  for (int round = 0; round < 21; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      for (const int stream : {0, 1, 2}) dup2(null.get(), stream);
      execv(arguments[0], arguments.data());
      _exit(1);
    }
    int status = 0;
    rusage used{};
    if (wait4(child, &status, 0, &used) != child || status != 0)
      throw std::runtime_error("licol " + command[1] + " failed");
    times.push_back(static_cast<double>((used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1'000'000 +
                                        used.ru_utime.tv_usec + used.ru_stime.tv_usec) /
                    1000);
    peaks.push_back(static_cast<double>(used.ru_maxrss) / 1024);
  }
  return {median(times), median(peaks)};
}

}  // namespace

void measure_growth(std::string_view mode) {
  for (const auto& [name, usual_size, prepare] : kGrowingInputs) {
    Footprint before = footprint_of(Words{licol_program()} + prepare(usual_size));
    for (const int size : {10 * usual_size, 100 * usual_size}) {
      const Footprint now = footprint_of(Words{licol_program()} + prepare(size));
      fmt::print("{:<46} CPU {:6.1f} ms  ratio {:.2f}  peak {:5.1f} MiB  ratio {:.2f}\n",
                 fmt::format("{} to {} {}, {}", size / 10, size, name, mode), now.milliseconds,
                 now.milliseconds / before.milliseconds, now.mebibytes, now.mebibytes / before.mebibytes);
      before = now;
    }
  }
  std::fflush(stdout);
}

}  // namespace licol::test
