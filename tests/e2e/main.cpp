#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include <gtest/gtest.h>

#include "sandbox/netif/interfaces.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // Root can start licol in every mode, and can make a network with no way out for the tests to live in.
  if (geteuid() != 0 || unshare(CLONE_NEWNET) != 0 || !licol::sandbox::bring_up_loopback()) {
    std::cerr << "The end-to-end tests must run as root, with CAP_SYS_ADMIN.\n";
    return 1;
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // So that whatever survives a test is found among our children.
  std::signal(SIGPIPE, SIG_IGN);
  umask(022);
  const int status = RUN_ALL_TESTS();
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  const bool skipped_in_ci = std::getenv("CI") != nullptr && tests.skipped_test_count() > 0;
  return skipped_in_ci || tests.test_to_run_count() == 0 ? 1 : status;
}
