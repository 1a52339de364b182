// All that the supervisor may ask of its keeper: three requests, in this order, that carry only numbers.
#pragma once

#include <cstdint>

#include "sandbox/cgroup/limits.h"
#include "sandbox/os/channel.h"

namespace licol::daemon {

struct Request {
  enum class Kind : std::uint8_t {
    start_jail,  // Carries init's end of its channel to the supervisor.
    limit_jail,
    end_jail,
  };
  Kind kind = Kind::start_jail;
  sandbox::Limits limits;
};

// The answer to start_jail and limit_jail together, so that the supervisor need not wait in between. Carries
// the files through which init joins its cgroups.
struct Prepared {
  MessageText failure;                            // Empty if init is running.
  sandbox::PerController<MessageText> unlimited;  // Why a limit that was asked for is not enforced.
};

// The answer to end_jail, sent once every process of the jail is gone.
struct Ended {
  sandbox::Usage usage;
};

}  // namespace licol::daemon
