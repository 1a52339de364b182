#pragma once

#include "sandbox/init/streams.h"
#include "sandbox/jail/init_protocol.h"

namespace licol::sandbox {

struct Confined {
  CommandSpec command;
  TerminalSpec terminal;
  Streams streams;
  JailKind kind = JailKind::command;
};

// Waits for the supervisor's spec, and puts every wall round this process and so round all that it starts.
Result<Confined> confine(const Channel& supervisor);

}  // namespace licol::sandbox
