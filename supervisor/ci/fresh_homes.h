// On a runner, nothing that one job's jails leave in their homes reaches the next job's.
#pragma once

#include "sandbox/os/fd.h"
#include "supervisor/host/account.h"

namespace licol::ci {

class FreshHomes {
 public:
  FreshHomes() = default;
  FreshHomes(const FreshHomes&) = delete;
  ~FreshHomes() { remove(); }  // NOLINT(bugprone-exception-escape): only for lack of memory.

  // Leads the account's homes into a new folder.
  [[nodiscard]] Result<> make_for(Account& account);
  // Once the jails are gone.
  void remove();

 private:
  std::string path_;
  Fd lock_;
};

// Those of runs that were killed.
void remove_abandoned_homes(const Account& account);

}  // namespace licol::ci
