// The policy that an import builds, and its text.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/import/report.h"
#include "policy/model/context.h"

namespace licol::policy::importing {

// A grant or a guard, kept to find those that undo each other.
struct Claim {
  std::string path;  // Absolute.
  bool is_about_writes = false;
  Item item;
};

struct PolicyDraft {
  const Context& context;
  ImportReport& report;
  bool is_for_agent = false;

  // Each list holds TOML values.
  using List = std::vector<std::string>;
  struct Rules {
    std::optional<Verdict> fallback;  // Unset leaves it to the other layers.
    List allow;
    List ask;
    List deny;

    List& of(Verdict verdict);
  };

  bool is_workspace_read_only = false;
  bool forbids_writes = false;  // Later grants only read.
  List read;
  List write;
  List protect;
  List secret;
  List pass;
  std::map<std::string, std::string> variables;
  Rules network;
  Rules commands;
  Rules calls;
  bool never_asks = false;
  std::vector<Claim> grants;
  std::vector<Claim> guards;

  // Skips a repeat, and fails where the policy reader would.
  void add(List& list, std::string value, const Item& item);
};

// `version`, and the tables about what a jail can reach.
[[nodiscard]] std::string write_access(const PolicyDraft& draft);

// [commands], [calls] and [approvals].
[[nodiscard]] std::string write_commands(const PolicyDraft& draft);

}  // namespace licol::policy::importing
