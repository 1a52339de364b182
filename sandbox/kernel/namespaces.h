#pragma once

#include <sys/types.h>

#include "sandbox/os/channel.h"
#include "sandbox/os/process.h"

namespace licol::sandbox {

struct Ids {
  uid_t user = 0;
  gid_t group = 0;
};

// The ids that a jail has inside: the host's, except that it is never root.
[[nodiscard]] Ids ids_inside(Ids host);

// Starts `program` as PID 1 of new user and PID namespaces, with every capability in there, and maps this
// process's own ids and no others. Sets `user_namespace`.
Result<Child> spawn_init(const Fd& program, const Channel& channel, Fd& user_namespace);

// The same in the user namespace of an earlier init. The caller must have one thread.
Result<Child> spawn_init_in(const Fd& user_namespace, const Fd& program, const Channel& channel);

// For init: moves this thread into a new namespace of each kind in `clone_flags`, and checks that it did.
Result<> enter_namespaces(int clone_flags);

// For init: checks that it is PID 1, an ordinary user, and bound to die with the thread that started it.
Result<> confirm_init_identity();

}  // namespace licol::sandbox
