// The supervisor's side of `licol agent`, on a thread of its own. All that comes from the loop is hostile.
#pragma once

#include <thread>

#include "supervisor/conductor/commission.h"
#include "supervisor/protocol/link.h"
#include "supervisor/run/staff.h"

namespace licol::conductor {

class Conductor {
 public:
  Conductor(Commission& commission, Cells& cells, daemon::KeeperLink& keeper, Staff& staff);
  ~Conductor() { close(); }

  // Ends the loop and the calls that still run. The desk must be served meanwhile.
  void close();
  // After that. `wait_status` is the loop's, and counts only if that has ended before the work.
  [[nodiscard]] journal::Ending verdict(int wait_status) const;

 private:
  void serve();
  [[nodiscard]] Result<> conduct(protocol::Link& link);
  [[nodiscard]] journal::Ending ending_of_work() const;

  Commission& commission_;
  Cells& cells_;
  daemon::KeeperLink& keeper_;
  Staff& staff_;
  Fd door_;
  std::optional<journal::Ending> verdict_;
  std::thread thread_;
};

}  // namespace licol::conductor
