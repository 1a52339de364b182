// The policy's answer to one thing that a jail tries.
#pragma once
#include "policy/model/policy.h"

namespace licol::policy {

struct Decision {
  Verdict verdict = Verdict::deny;
  std::string rule;  // As written, or "workspace", or empty when nothing grants the path.
  Origin origin;
};

// The narrowest entry that would let a refused thing pass. Empty if none can.
struct Remedy {
  std::string key;  // Such as "network.allow".
  std::string entry;

  auto operator<=>(const Remedy&) const = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace licol::policy
