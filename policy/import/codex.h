// The parts of Codex's config.toml.
#pragma once

#include <string>
#include <vector>

#include "policy/import/draft.h"
#include "policy/import/section.h"

namespace licol::policy::importing {

// What `sandbox_mode` or `default_permissions` selects.
struct CodexSandbox {
  enum class Base : std::uint8_t { none, read_only, workspace, full_access };

  Base base = Base::none;
  Item selected_by;
  std::vector<Item> extra_roots;   // Treated as the workspace is.
  std::vector<Section*> profiles;  // Below [permissions], each before the one that extends it.
  bool has_network = false;
};

// Relative paths start from `folder`.
void read_codex_files(PolicyDraft& draft, const CodexSandbox& sandbox, const std::string& folder);

void read_codex_network(PolicyDraft& draft, const CodexSandbox& sandbox, Section& root);

void read_codex_environment(PolicyDraft& draft, Section& policy);

}  // namespace licol::policy::importing
