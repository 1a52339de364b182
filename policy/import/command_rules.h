// Other tools' command patterns, as command rules.
#pragma once

#include <cstdint>
#include <string_view>

#include "policy/import/draft.h"

namespace licol::policy::importing {

enum class Matching : std::uint8_t {
  first_words,  // As in licol.
  whole_text,   // As in Claude Code: nothing may follow, and a wildcard also spans spaces.
};

// What licol cannot say exactly is narrowed or left out in an allow, and widened in an ask or a deny.
void add_command(PolicyDraft& draft, Verdict verdict, std::string_view pattern, Matching matching,
                 const Item& item);

// `rule` is in licol's syntax.
void add_typed_rule(PolicyDraft& draft, Verdict verdict, std::string_view rule, const Item& item);

}  // namespace licol::policy::importing
