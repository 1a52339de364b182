#include "bench/rivals.h"

#include <sched.h>
#include <sys/mount.h>

#include <filesystem>

#include <fmt/core.h>

#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

constexpr const char* kSandboxRuntime = "/var/tmp/licol-rivals/node_modules/.bin/srt";

void extend_file(const std::string& path, const std::string& copy, const std::string& line) {
  write_file(copy, contents_of(path) + line);
  must(mount(copy.c_str(), path.c_str(), nullptr, MS_BIND, nullptr), "mount");
}

}  // namespace

void make_room_for_rivals(const std::string& home) {
  if (!is_there(kSandboxRuntime)) throw std::runtime_error("run tests/bench/install first");
  must(unshare(CLONE_NEWNS), "unshare");
  must(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
  must(mount("tmpfs", make_folder("/run/firejail").c_str(), "tmpfs", 0, "mode=755"), "mount");
  extend_file("/etc/passwd", home + "/passwd",
              fmt::format("bench:x:{0}:{0}::{1}:/bin/sh\n", ordinary_user(), home));
  extend_file("/etc/hosts", home + "/hosts", "203.0.113.10 web.test\n");
  write_file(home + "/.srt-settings.json",
             R"({"network": {"allowedDomains": ["web.test", "203.0.113.10"], "deniedDomains": []},
                 "filesystem": {"denyRead": [], "allowWrite": [".", "~/.npm"], "denyWrite": []}})");
}

Words bubblewrap_start() {
  return {"/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/",       "/",    "--proc",
          "/proc",          "--dev",         "/dev",      "--tmpfs", "/tmp", "true"};
}

Contender in_licol(const Words& command) {
  return {"licol", Words{licol_program(), "run", "--"} + command};
}

Contenders natively_and_jailed(const Words& command, std::string_view mode, Reach reach) {
  if (mode != "rootless") return {{"native", command}, in_licol(command)};
  const std::string home = std::getenv("HOME");
  Words bubblewrap = bubblewrap_start();
  bubblewrap.back() = "--bind";
  Words firejail{"/usr/bin/firejail", "--quiet", "--noblacklist=" + home + "/.npm"};
  if (reach == Reach::web) {
    bubblewrap.insert(bubblewrap.begin() + 2, "--share-net");
  } else {
    firejail.emplace_back("--net=none");
  }
  return {{"native", command},
          in_licol(command),
          {"bubblewrap", bubblewrap + Words{home, home} + command},
          {"firejail", firejail + Words{"--"} + command},
          {"sandbox-runtime", Words{kSandboxRuntime, "--"} + command}};
}

Contender behind_landlock_alone(const Words& command) {
  return {"Landlock alone", Words{installation() + "/tools/floor", "landlock"} + command};
}

Contender behind_round_trips_alone(const Words& command) {
  return {"round trips alone", Words{installation() + "/tools/floor", "round-trips"} + command};
}

}  // namespace licol::test
