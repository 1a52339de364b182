// The user's own set-up of a harness, as the two jails get it. The user's copy is only ever read.
#pragma once

#include "policy/harness.h"
#include "supervisor/view/layout.h"

namespace licol::wrap {

class Setup {
 public:
  // Adds the folders to the policy's grants, so that its secret rules hold in there too.
  Setup(policy::Policy& policy, const std::string& users_home);

  // Into both homes, with the shared and the shown ones.
  [[nodiscard]] Result<> link_folders(const policy::Harness& harness, const std::string& harness_home,
                                      const std::string& tools_home, view::Layout& tools_layout) const;
  // Copies, since a harness rewrites its settings.
  [[nodiscard]] Result<> copy_files(const policy::Harness& harness, const std::string& harness_home,
                                    const std::function<void(std::string&)>& hide_keys) const;

 private:
  struct Item {
    std::string relative;
    std::string real;
    bool is_folder = false;
    bool is_seed = false;  // It is copied only if the harness has none yet.
  };

  std::vector<Item> items_;
};

// Where the folders that both jails write are.
constexpr std::string_view kSharedFolder = "/tmp/.licol";

}  // namespace licol::wrap
