#pragma once

#include "sandbox/os/result.h"

namespace licol::sandbox {

// Brings up `lo` in this network namespace, and reads that back.
[[nodiscard]] Result<> bring_up_loopback();

}  // namespace licol::sandbox
