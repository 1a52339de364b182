#pragma once

#include <memory>

#include "policy/model/context.h"
#include "sandbox/jail/spec.h"
#include "supervisor/host/account.h"
#include "supervisor/secrets/stand_ins/stand_ins.h"
#include "supervisor/view/known_secrets.h"

namespace licol::view {

// A folder as the scan met it.
struct Listed {
  ScanPosition position;
  std::int64_t changed = 0;  // Its change time, or 0 if a later change might leave that the same.
};

// What keeps a jail from reading the secret files in the granted trees.
enum class SecretWall : std::uint8_t { masks, open_guard };

struct ViewPlan {
  sandbox::View view;
  std::string start_folder;
  Findings findings;
  Layout layout;
  std::vector<GrantedTree> trees;
  std::vector<Listed> listed;
  std::vector<std::string> guarded;  // The trees in which the open guard judges. Each is a mount.
  std::string users_hooks_path;
  std::string listings_file;
  std::string home;  // Where the host keeps the jail's.
  bool had_home = false;
  Account owner_of_home;  // Its homes are fresh ones if the workspace is read-only.

  std::vector<std::string> installations;
  std::string path_variable;
  std::string users_ignore_list;
  std::shared_ptr<const secrets::Replacer> replacer;
  std::shared_ptr<KnownSecrets> known;
  std::map<std::string, secrets::Format>
      stand_in_formats;             // Of each file that has a stand-in, or may come to need one.
  network::Keys logins;             // From those files.
  std::vector<std::string> faults;  // For the user: why a file has no stand-in.

  [[nodiscard]] bool is_guarded(std::string_view path) const;
  [[nodiscard]] bool is_masked(std::string_view path) const;
  [[nodiscard]] bool has_substitute(const std::string& path) const;
};

// Works out what the jail sees. `variables` are the jail's, whose PATH names the toolchains. A file that
// holds one of `keys` gets that key's stand-in.
Result<ViewPlan> plan_view(const policy::Policy& policy, const policy::Context& context,
                           const Account& account, const Variables& variables, const Notify& notify,
                           SecretWall wall = SecretWall::masks, const network::Keys& keys = {});

struct Scanned {
  Findings findings;
  std::vector<Listed> listed;
};

// Under the open guard a plan's scan stops early in a large tree. This is the whole of it, unless `goes_on`
// says no.
Result<Scanned> scan_in_full(const policy::Policy& policy, const ViewPlan& plan,
                             const std::function<bool()>& goes_on);

// The paths that need a mask.
[[nodiscard]] std::vector<std::string> masks_for(const ViewPlan& plan, const Findings& findings);

}  // namespace licol::view
