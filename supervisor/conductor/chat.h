// A conversation at the keyboard: prompts, and the commands that start with a slash.
#pragma once

#include "supervisor/conductor/foreman.h"
#include "supervisor/git/shell.h"

namespace licol::conductor {

// Until the user leaves. The checks then run once more.
[[nodiscard]] Result<> hold_chat(Crew& crew, const Account& account, git::Shell& git);

}  // namespace licol::conductor
