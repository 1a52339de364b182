// The suite of real work: each project of tests/work runs outside, in a live run, in a stage, and outside
// again.
#include <filesystem>

#include "e2e/harness_fixture.h"
#include "e2e/network_fixture.h"

namespace licol::test {
namespace {

constexpr const char* kTools = "/var/tmp/licol-tools";

class QuickWork : public NetworkTest {
 protected:
  void works_as_outside(const std::string& project, const std::string& output) {
    const std::string suite = scratch_ / "work";
    std::filesystem::copy(LICOL_SOURCE_FOLDER "/tests/work", suite, std::filesystem::copy_options::recursive);
    base_.variables["PATH"] = home_ + "/.local/bin:" + kTools + "/bin:" + kHarnessPrograms + ":/usr/bin:/bin";
    // As in a company whose registry has an authority of its own.
    for (const char* name : {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"})
      base_.variables[name] = served_ + "/root.pem";
    Start set_up = natively({suite + "/run", project});
    set_up.variables.insert({{"SERVED", served_}, {"TOOLS", kTools}});
    ASSERT_THAT(run(set_up), Prints(""));

    ASSERT_THAT(run(natively({suite + "/run", project, "1"})), Prints(output));
    const Words options{"--read", suite, "--net", "web.test", "--fail-on-refusal"};
    EXPECT_THAT(run(jailed({suite + "/run", project, "2"}, options)), Prints(output));
    const auto before = snapshot(workspace_);
    EXPECT_THAT(run(jailed({suite + "/run", project, "3"}, options + Words{"--stage", "a"})), Prints(output));
    EXPECT_EQ(snapshot(workspace_), before);
    EXPECT_THAT(run(licol({"apply", "a", "--branch", "staged"})), Exits(0, "with 1 new commit"));
    EXPECT_THAT(run(licol({"undo"})), Exits(0, "has those changes again"));
    EXPECT_THAT(run(licol({"apply", "a"})), Exits(0, "applied the stage a"));
    EXPECT_THAT(run(natively({suite + "/run", project, "4"})), Prints(output));
    EXPECT_EQ(prepare("git fsck --no-dangling; git log --format=%s"), "round 4\nround 2\nround 1\nstart\n");
    EXPECT_EQ(prepare("grep -rl made-up-registry-token . ~/.local/state/licol || true"), "");
  }

  const std::string of_node_ = "hello\n1\nthe hook has run\n";
};
IN_MODES(QuickWork, Mode::rootless);

// `scripts/test --work` runs these, and installs what they need.
class SlowWork : public QuickWork {};
IN_MODES(SlowWork, Mode::rootless, Mode::sudo);

TEST_P(QuickWork, NpmWithHusky) {
  works_as_outside("npm", of_node_);
}
TEST_P(QuickWork, Pnpm) {
  works_as_outside("pnpm", of_node_);
}
TEST_P(QuickWork, Uv) {
  works_as_outside("uv", "hello\nhello\n.venv/of-the-user\n");
}
TEST_P(QuickWork, Cargo) {
  works_as_outside("cargo", "hello\n");
}
TEST_P(QuickWork, CMake) {
  works_as_outside("cmake", "hello\n");
}
TEST_P(SlowWork, Yarn) {
  works_as_outside("yarn", of_node_);
}
TEST_P(SlowWork, Bun) {
  works_as_outside("bun", of_node_);
}
TEST_P(SlowWork, Playwright) {
  write_user_policy("[ci]\nexpected = ['net *']");  // Chromium calls home.
  works_as_outside("playwright", of_node_);
}
TEST_P(SlowWork, Pip) {
  works_as_outside("pip", "hello\n");
}
TEST_P(SlowWork, Poetry) {
  works_as_outside("poetry", "hello\n");
}
TEST_P(SlowWork, PreCommit) {
  works_as_outside("pre-commit", "the hook has run\n");
}
TEST_P(SlowWork, Go) {
  works_as_outside("go", "hello\n");
}
TEST_P(SlowWork, Maven) {
  works_as_outside("maven", "hello\n");
}
TEST_P(SlowWork, Gradle) {
  works_as_outside("gradle", "hello\n");
}

}  // namespace
}  // namespace licol::test
