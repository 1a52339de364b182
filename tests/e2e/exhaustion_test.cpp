// licol itself runs short of tasks or memory.
#include <sys/resource.h>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Exhaustion : public JailTest {
 protected:
  // Returns whether the command ran. If not, licol must have said why, and must not have crashed.
  bool runs_under(const std::string& limit) {
    prepare("rm -f made");
    Start start = jailed({"sh", "-c", "echo a >made; echo b >>made"});
    start.command = Words{"/usr/bin/prlimit", limit} + start.command;
    const Outcome outcome = run(start);
    wait_until_alone();
    if (outcome.status == 0) {
      EXPECT_EQ(contents_of(in_workspace("made")), "a\nb\n") << limit;
      return true;
    }
    EXPECT_THAT(outcome, Exits(125, "ulimit -")) << limit;
    return false;
  }
};
IN_MODES(Exhaustion, Mode::rootless);

TEST_P(Exhaustion, TooFewTasksEndTheRunWithTheLimitNamed) {
  // The count is the user's, so other processes of that user move the point at which it starts to work.
  EXPECT_FALSE(runs_under("--nproc=1"));
  for (int tasks = 2; tasks <= 16; ++tasks) runs_under("--nproc=" + std::to_string(tasks));
  EXPECT_TRUE(runs_under("--nproc=2000"));
}

TEST_P(Exhaustion, TooLittleMemoryEndsTheRunWithTheLimitNamed) {
  EXPECT_FALSE(runs_under("--as=24000000"));
  for (int megabytes = 25; megabytes <= 140; megabytes += 5)
    runs_under("--as=" + std::to_string(megabytes << 20));
  EXPECT_TRUE(runs_under("--as=2000000000"));
}

}  // namespace
}  // namespace licol::test
