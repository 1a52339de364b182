// Other tools' tables of environment variables.
#pragma once

#include <functional>
#include <string>

#include "policy/import/draft.h"
#include "policy/import/section.h"

namespace licol::policy::importing {

// Sets each variable of `table`, but for secrets and for the names that the source itself withholds.
void set_variables(PolicyDraft& draft, Section& table,
                   const std::function<bool(const std::string&)>& is_withheld);

}  // namespace licol::policy::importing
