// The name rules, for changes that come from a stage. They are those of a live run, on the host's own files.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "sandbox/os/text.h"
#include "supervisor/enforce/file_rules.h"

namespace licol::stage {

// Why a change cannot simply be made.
struct Objection {
  std::string reason;         // With the rule.
  bool can_be_asked = false;  // The user's yes overrules it.
  // Set for a new file that steers git. It passes if `vet_git_file` does.
  enforce::GitPart part = enforce::GitPart::none;
};

class HostRules {
 public:
  static Result<std::unique_ptr<HostRules>> load(const policy::Policy& policy, const policy::Context& context,
                                                 const Account& account);
  HostRules(const policy::Policy& policy, view::ViewPlan plan, Fd root)
      : plan_(std::move(plan)), root_(std::move(root)), rules_(policy, plan_, root_, {}) {}

  // Paths are from the workspace.

  // Before any verdict: names that may come into being. Some make a folder a repository.
  void expect(const std::vector<std::string>& paths);

  // `type` is what is to be there, or 0 for nothing.
  [[nodiscard]] std::optional<Objection> judge(const std::string& path, mode_t type) const;
  Result<std::string> vet_git_file(const std::string& path, enforce::GitPart part, const std::string& text);

  [[nodiscard]] bool is_secret(const std::string& absolute) const {
    return rules_.names.is_secret_on_host(absolute);
  }
  // Before a stage's commits come into a git folder, so that they never count as the user's.
  Result<> before_git_write(const std::string& absolute) const {
    return plan_.history->before_write(absolute);
  }

  // The same for a repository that has come from a stage as a whole.
  Result<> note_new_repository(const std::string& git_folder) const;

 private:
  [[nodiscard]] std::string absolute(const std::string& path) const {
    return join(rules_.policy.workspace, path);
  }

  view::ViewPlan plan_;
  sandbox::JailRoot root_;
  enforce::FileRules rules_;
  std::set<std::string> would_arm_;  // Each would make git obey files that are on the host already.
};

}  // namespace licol::stage
