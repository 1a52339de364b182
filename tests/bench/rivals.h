// What licol is measured against.
#pragma once

#include "bench/bench.h"

namespace licol::test {

// As root, in a child. The rivals get an account, a /run and the name web.test, in mounts of its own.
void make_room_for_rivals(const std::string& home);

Words bubblewrap_start();
Contender in_licol(const Words& command);

enum class Reach : std::uint8_t { nothing, web };

// The command with no jail and in licol's; rootless, also in each other sandbox, with this folder writable.
// If it needs a network, bubblewrap, firejail, Codex and nono are left on the host's, and the others filter
// it by host.
Contenders natively_and_jailed(const Words& command, std::string_view mode, Reach reach = Reach::nothing);

// The command behind one of licol's kernel mechanisms and none of its code, which no tuning can beat.
Contender behind_landlock_alone(const Words& command);
Contender behind_round_trips_alone(const Words& command);

}  // namespace licol::test
