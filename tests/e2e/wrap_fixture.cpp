#include "e2e/wrap_fixture.h"

#include <fmt/core.h>

namespace licol::test {

void WrapTest::use_profile(const std::string& more) const {
  write_file(home_ + "/.config/licol/profiles/mock.toml", "[harness]\nprogram = 'python3'\n" + more);
}

Start WrapTest::wrapped(const std::string& program, const Words& options) const {
  if (!is_there(home_ + "/.config/licol/profiles/mock.toml")) use_profile();
  const std::string prelude = R"(
import os, subprocess, sys, time
def start(line, **more):
    return subprocess.Popen(["bash", "-c", line], **{"stderr": subprocess.STDOUT, "start_new_session": True, **more})
def sh(line, **more):
    if code := start(line, **more).wait():
        print("exit", code)
def attempt(action):
    try:
        print(action())
    except OSError as error:
        print(type(error).__name__)
def save(path, text):
    with open(path, "w") as file:
        file.write(text)
def await_file(path):
    while not os.path.exists(path):
        time.sleep(0.005)
)";
  return licol(Words{"wrap", "mock"} + options + Words{"--", "-Suc", prelude + program});
}

void WrapTest::serve_as(const Words& hosts) const {
  std::string names;
  std::string pins;
  for (const std::string& host : hosts) {
    names += (names.empty() ? "DNS:" : ",DNS:") + host;
    pins += fmt::format("{}'{}' = '127.0.0.1'", pins.empty() ? "" : ", ", host);
  }
  ASSERT_EQ(run({{"sh", "-ec", R"(
new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "$@"; }
new -subj /CN=root -keyout root.key -out root.pem
new -subj /CN=host -keyout host.key -out host.pem -CA root.pem -CAkey root.key -addext basicConstraints=CA:FALSE -addext subjectAltName=$0)",
                  names},
                 {{"PATH", "/usr/bin:/bin"}},
                 outside_})
                .status,
            0);
  write_user_policy(fmt::format("[network]\nhosts = {{ {} }}\nca_files = ['{}/root.pem']", pins, outside_));
}

Records WrapTest::records(const std::string& type) const {
  Records found;
  for (const std::string& line : run(licol({"log", "--json"})).lines()) {
    if (auto record = nlohmann::json::parse(line); record["type"] == type) found.push_back(std::move(record));
  }
  return found;
}

Words WrapTest::refusals() const {
  Words found;
  for (const nlohmann::json& decision : records("decision")) {
    std::string target = decision["target"];
    if (target.starts_with(workspace_)) target.erase(0, workspace_.size() + 1);
    if (decision["verdict"] == "deny")
      found.push_back(
          fmt::format("{} {} {}", decision.value("step", 0), decision["action"].get<std::string>(), target));
  }
  return found;
}

}  // namespace licol::test
