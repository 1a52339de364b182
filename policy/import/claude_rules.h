// Claude Code's permission rules, written `Tool` or `Tool(specifier)`.
#pragma once

#include <string>

#include "policy/import/draft.h"

namespace licol::policy::importing {

// Give it the denies and asks first, since they decide what an allow may grant.
class ClaudeRules {
 public:
  // `/path` starts from `folder`.
  ClaudeRules(PolicyDraft& draft, std::string folder) : draft_(draft), folder_(std::move(folder)) {}

  void add(Verdict verdict, const Item& item);

  // The strictest rule that names all of Bash.
  [[nodiscard]] std::optional<Verdict> on_every_command() const { return on_every_command_; }
  [[nodiscard]] bool allows_every_edit() const { return allows_every_edit_; }

 private:
  void add_whole_tool(Verdict verdict, std::string_view tool, const Item& item);
  void add_bash(Verdict verdict, std::string_view specifier, const Item& item);
  void add_fetch(Verdict verdict, std::string_view specifier, const Item& item);
  void allow_path(std::string_view tool, std::string_view specifier, const Item& item);
  void restrict_path(Verdict verdict, std::string_view tool, std::string_view specifier, const Item& item);

  PolicyDraft& draft_;
  std::string folder_;
  std::optional<Verdict> on_every_command_;
  bool allows_every_edit_ = false;
};

}  // namespace licol::policy::importing
