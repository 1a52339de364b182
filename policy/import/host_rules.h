// Other tools' domain patterns, as network rules.
#pragma once

#include <string_view>

#include "policy/import/draft.h"

namespace licol::policy::importing {

// `*.NAME` is all below the name, and `**.NAME` the name too. A `method` narrows an allow.
void add_host(PolicyDraft& draft, Verdict verdict, std::string_view domain, const Item& item,
              std::string_view method = {});

// For a source in which an allowed host with no port is open on all of them.
void note_web_ports(PolicyDraft& draft, const Item& list);

}  // namespace licol::policy::importing
