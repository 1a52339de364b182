// On a runner, nothing that one job's jails leave in their homes reaches the next job's.
#pragma once

#include <optional>

#include "sandbox/host_job/host_job.h"
#include "sandbox/os/fd.h"
#include "supervisor/host/account.h"
#include "supervisor/host/notify.h"

namespace licol::view {

class FreshHomes {
 public:
  explicit FreshHomes(Notify notify) : notify_(std::move(notify)) {}
  FreshHomes(const FreshHomes&) = delete;
  ~FreshHomes() { remove(); }  // NOLINT(bugprone-exception-escape): only for lack of memory.

  // Leads the account's homes into a new folder.
  Result<> make_for(Account& account);
  // Once the jails are gone.
  void remove();

 private:
  Notify notify_;
  std::optional<HostJob<Nothing>> remover_;
  Fd lock_;
};

// Those of runs that were killed.
void remove_abandoned_homes(const Account& account, const Notify& notify);

}  // namespace licol::view
