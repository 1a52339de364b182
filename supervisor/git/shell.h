// Where licol runs git. A repository is hostile, so never on the host.
#pragma once

#include <string>
#include <vector>

#include "sandbox/os/result.h"

namespace licol::git {

class Shell {
 public:
  virtual ~Shell() = default;

  // Before the first script. The scripts can read these folders, and write only to a private /tmp. They run
  // no program from the workspace.
  [[nodiscard]] virtual Result<> open(const std::string& workspace,
                                      const std::vector<std::string>& folders) = 0;

  // Runs `sh -e`, with the arguments as $1 and on, and returns its output. If the script itself fails, the
  // error's code is ECANCELED.
  [[nodiscard]] virtual Result<std::string> run(const std::string& script,
                                                const std::vector<std::string>& arguments,
                                                std::string_view input) = 0;
};

}  // namespace licol::git
