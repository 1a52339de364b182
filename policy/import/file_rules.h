// Other tools' paths and globs, as grants and name rules.
#pragma once

#include <string>
#include <string_view>

#include "policy/files/name_rules.h"
#include "policy/import/draft.h"

namespace licol::policy::importing {

// A path, which may have wildcards.
struct Place {
  std::string path;        // Absolute and normal.
  std::string spelled;     // From `.` or `~` unless it was written in full, so that the policy can be shared.
  std::size_t fixed = 0;   // This many bytes of `path` name a real folder, and so hold no wildcard.
  std::string unexpanded;  // If it starts with a variable or another user's home, the text as written.

  [[nodiscard]] bool has_wildcards() const { return path.find_first_of("*?[{", fixed) != std::string::npos; }
};

// A relative `text` starts from `folder`. A final `/**` is dropped, as a rule on a folder holds below it.
[[nodiscard]] Place locate(std::string_view text, std::string_view folder, const Context& context);

[[nodiscard]] bool holds_workspace(const Place& place, const Context& context);

// Settle whether the workspace is read-only first: a grant within it is needed only then.
void grant(PolicyDraft& draft, Access access, const Place& place, const Item& item);

void guard(PolicyDraft& draft, Protection kind, const Place& place, const Item& item);

// As a line of a .gitignore in the workspace: a bare name holds at any depth.
void guard_pattern(PolicyDraft& draft, Protection kind, std::string_view pattern, const Item& item);

// For a deny on a folder above a workspace that the source opens again.
void note_hidden_surroundings(PolicyDraft& draft, const Item& item);

// Other tools let a deeper grant beat a deny. Here the deny wins.
void note_beaten_grants(PolicyDraft& draft);

}  // namespace licol::policy::importing
