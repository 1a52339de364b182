// Three lists of commands and one of paths.
#include "policy/import/command_rules.h"
#include "policy/import/file_rules.h"
#include "policy/import/formats.h"

namespace licol::policy::importing {

void read_common_form(PolicyDraft& draft, Section& root, const std::string& /*path*/) {
  root.set_unrelated({"$schema", "$comment", "name", "description", "version"});
  // An empty list allows nothing, which is not the same as having none.
  if (root.peek("allowCommands") != nullptr) draft.commands.fallback = Verdict::ask;
  for (const auto& [key, verdict] : {std::pair{"allowCommands", Verdict::allow},
                                     {"askCommands", Verdict::ask},
                                     {"denyCommands", Verdict::deny}}) {
    for (const Item& item : root.strings(key))
      add_command(draft, verdict, item.text, Matching::first_words, item);
  }
  for (const Item& item : root.strings("protectedPaths"))
    guard_pattern(draft, Protection::secret, item.text, item);
}

}  // namespace licol::policy::importing
