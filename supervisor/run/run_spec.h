#pragma once

#include <array>
#include <optional>

#include "policy/model/context.h"
#include "sandbox/jail/spec.h"
#include "sandbox/launcher_client/launcher_client.h"
#include "supervisor/git/shell.h"
#include "supervisor/host/account.h"

namespace licol {

// All that a run starts from. It reads neither the working directory nor the environment of this process.
struct RunSpec {
  policy::Context context;
  policy::Policy policy;
  Account account;
  Variables host_variables;
  launcher::Waived waived;
  std::optional<std::string> stage;
  std::optional<std::string>
      output_folder;           // Free of links. Whoever has started the run writes there afterwards.
  git::Shells* git = nullptr;  // The run replaces them with ones that work from its confinement.
};

// What the main jail gets as its standard input, output and error.
struct RunStreams {
  std::array<int, 3> fds{};
  sandbox::TerminalSpec terminal;
};

}  // namespace licol
