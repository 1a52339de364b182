#pragma once

#include <string>

#include "policy/model/policy.h"

namespace licol::policy {

// The merged policy as TOML, with each entry's origin in a comment. Holds no control character but newline.
[[nodiscard]] std::string show(const Policy& policy);

}  // namespace licol::policy
