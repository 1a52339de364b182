// Takes the shim's requests, and runs each as a call in the tool jail. All that comes in here is hostile.
#pragma once

#include <list>
#include <thread>

#include "supervisor/run/calls.h"
#include "supervisor/run/cells.h"
#include "supervisor/wrap/shells.h"

namespace licol::wrap {

class ShellDoor {
 public:
  ShellDoor(Fd socket, const Cell& tools, const Shells& shells, daemon::KeeperLink& keeper, Staff& staff);
  ~ShellDoor() { close(); }

  // Ends the calls that still run. The desk must be served meanwhile.
  void close();

 private:
  struct Visit {
    explicit Visit(Fd connection) : shim(std::move(connection)) {}

    Channel shim;
    std::thread thread;
    std::atomic<bool> is_over = false;
  };

  void admit_visits();
  [[nodiscard]] Result<> serve(const Channel& shim, bool is_crowded);
  [[nodiscard]] Result<Call> read_call(const Channel& shim) const;
  [[nodiscard]] bool starts_the_harness(const Call& call) const;

  Fd socket_;
  const Cell& tools_;
  const Shells& shells_;
  Staff& staff_;
  std::shared_ptr<const policy::commands::Rules> hooks_rules_;
  Calls calls_;
  std::atomic<bool> has_forwarded_ = false;
  std::atomic<bool> is_closing_ = false;
  std::list<Visit> visits_;
  std::thread doorman_;
};

}  // namespace licol::wrap
