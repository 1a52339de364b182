// `licol wrap` on a harness that does as a test says: Python, by a profile of the user's.
#pragma once

#include <nlohmann/json.hpp>

#include "e2e/fixture.h"

namespace licol::test {

using Records = std::vector<nlohmann::json>;

class WrapTest : public CgroupTest {
 protected:
  // `more` continues the [harness] table.
  void use_profile(const std::string& more = "") const;
  // The program has `sh(LINE)`, which runs a shell and prints its output and then any exit code but 0.
  [[nodiscard]] Start wrapped(const std::string& program, const Words& options = {}) const;
  [[nodiscard]] Outcome wrap(const std::string& program, const Words& options = {}) const {
    return run(wrapped(program, options));
  }
  // Leads the names to the loopback, and leaves a trusted host.pem and host.key for them in `outside_`.
  void serve_as(const Words& hosts) const;
  // Of the latest run.
  [[nodiscard]] Records records(const std::string& type) const;
  // "STEP ACTION TARGET" for each refusal, with the workspace left out.
  [[nodiscard]] Words refusals() const;
};

}  // namespace licol::test
