// The user's own set-up of a harness, as the two jails get it. The user's copy is only ever read.
#pragma once

#include <set>

#include "policy/model/harness.h"
#include "supervisor/host/notify.h"
#include "supervisor/view/layout.h"
#include "supervisor/view/plan.h"

namespace licol::wrap {

class Setup {
 public:
  // Adds the folders and hooks to the policy's grants, so that its secret rules hold in there too.
  Setup(policy::Policy& policy, const std::string& users_home);

  // Into both homes, with the shared and the shown ones.
  Result<> link_folders(const policy::Harness& harness, const std::string& harness_home,
                        const view::ViewPlan& plan, view::Layout& harness_layout,
                        view::Layout& tools_layout) const;
  // The seeds and log-in files of version 1's shared home come before the user's own.
  void add_seeds_of(const std::string& shared_home, const std::set<std::string>& files);
  [[nodiscard]] const std::set<std::string>& guards_files() const { return guards_files_; }
  // All that `copy_files` brings in.
  [[nodiscard]] std::set<std::string> files() const;

  // From a file's path in the home, its real path and its text. Fails if the jail must not get the file.
  using Rewrite = std::function<Result<std::string>(const std::string&, const std::string&, std::string)>;
  // Copies, since a harness rewrites its settings.
  Result<> copy_files(const policy::Harness& harness, const std::string& harness_home, const Rewrite& rewrite,
                      const Notify& notify) const;

 private:
  struct Item {
    std::string relative;
    std::string real;
    bool is_linked = false;  // As folders and hooks are.
    bool is_seed = false;    // It is copied only if the harness has none yet.
  };

  void add_hooks(policy::Policy& policy, const std::string& users_home);

  std::vector<Item> items_;
  std::vector<std::string> hooks_folders_;
  std::set<std::string> guards_files_;
  std::set<std::string> revealed_;
};

// Where the folders that both jails write are.
constexpr std::string_view kSharedFolder = "/tmp/.licol";

}  // namespace licol::wrap
