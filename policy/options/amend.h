#pragma once

#include <string>

#include "policy/model/decision.h"

namespace licol::policy {

// The text of a policy file with one more entry in a list, and all else as it was. Fails, rather than leave a
// file that no run could load.
Result<std::string> amend(const std::string& text, const Origin& file, const Remedy& remedy);

}  // namespace licol::policy
