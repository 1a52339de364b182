// For a process that serves every user, and so must wait for none.
#pragma once

#include "sandbox/launcher/protocol.h"

namespace licol::launcher {

// A caller can leave a socket in the connection's queue whose closing lingers until a signal comes. This
// takes SIGALRM, which no other thread may.
void close_at_once(Fd connection);

// In place of an Admission that lets it go on.
void refuse_caller(Channel connection, const Error& reason);

}  // namespace licol::launcher
