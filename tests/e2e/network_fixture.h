// A jail beside mock_servers.py, in the tests' own network, which has no way out.
#pragma once

#include "e2e/fixture.h"

namespace licol::test {

class NetworkTest : public JailTest {
 protected:
  NetworkTest();
  ~NetworkTest() override {
    if (mock_) mock_->finish();
  }

  // The user's policy: these lines under [network], with the mock's root trusted.
  void use_network(const std::string& lines) const;
  // All that has reached the mock.
  [[nodiscard]] std::string seen() const { return contents_of(served_ + "/log"); }
  [[nodiscard]] std::string journal() const { return run(licol({"log"})).output; }
  [[nodiscard]] Outcome python(const std::string& program, const Words& options = {}) const;

  std::string served_;  // The mock's folder.
  std::optional<Process> mock_;
};

}  // namespace licol::test
