#include "target.h"

#include <sys/time.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>

namespace licol::fuzz {
namespace {

// Of CPU time, since libFuzzer's own limit goes by the clock, which a busy machine trips.
constexpr itimerval kTimeoutWithInput{.it_value = {.tv_sec = 5}};

auto& targets() {
  static std::map<std::string, std::function<void(const std::string&)>> all;
  return all;
}

const auto& start_target() {
  std::signal(SIGVTALRM, [](int) { std::abort(); });
  // At the end of `ulimit -t`, libFuzzer is asked to stop and give its figures.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  return targets().at(std::getenv("FUZZ_TARGET"));
}

}  // namespace

Target::Target(const char* name, Test test) {
  targets()[name] = test;
}

Target::Target(const char* name, std::map<char, Test> family) {
  targets()[name] = [family = std::move(family)](const std::string& input) {
    if (const auto member = family.find(input[0]); member != family.end()) member->second(input.substr(1));
  };
}

std::pair<std::string, std::string> first_line_and_rest(const std::string& input) {
  const std::size_t end = input.find('\n');
  return {input.substr(0, end), end == std::string::npos ? "" : input.substr(end + 1)};
}

std::string scratch_file(const char* name, const std::string& contents) {
  namespace fs = std::filesystem;
  static const fs::path folder = fs::absolute("scratch") / std::getenv("FUZZ_TARGET");
  fs::create_directories(folder / "fixture");
  fs::remove(folder / name);  // Overwriting it would have the file system write it out.
  std::ofstream(folder / name) << contents;
  return folder / name;
}

}  // namespace licol::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto& target = licol::fuzz::start_target();
  setitimer(ITIMER_VIRTUAL, &licol::fuzz::kTimeoutWithInput, nullptr);
  target({bytes, size});
  return 0;
}
