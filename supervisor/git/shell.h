// Where licol runs git. A repository is hostile, so never on the host.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sandbox/os/result.h"

namespace licol::git {

class Shell {
 public:
  virtual ~Shell() = default;

  // Before the first script. The scripts can read these folders, and write only to a private /tmp. They find
  // no program in the workspace.
  virtual Result<> open(const std::string& workspace, const std::vector<std::string>& folders) = 0;
  // In its place, for scripts that run a program from the repository. Nothing here masks secrets, so they get
  // no folder of the user's, not even one on PATH.
  virtual Result<> open_for_untrusted_code() = 0;

  // Runs `sh -e`, with the arguments as $1 and on, and returns its output. If the script itself fails, the
  // error's code is ECANCELED.
  virtual Result<std::string> run(const std::string& script, const std::vector<std::string>& arguments,
                                  std::string_view input) = 0;
};

// A filter is a program that a jail may have written, so it never runs where objects can be read.
struct Shells {
  std::unique_ptr<Shell> objects;
  std::unique_ptr<Shell> filters;
};

}  // namespace licol::git
