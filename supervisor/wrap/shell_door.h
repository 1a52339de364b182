// Takes the shim's requests, and runs each as a call in the tool jail. All that comes in here is hostile.
#pragma once

#include <list>

#include "supervisor/run/run.h"
#include "supervisor/wrap/shells.h"

namespace licol::wrap {

class ShellDoor {
 public:
  ShellDoor(Fd socket, const Cell& tools, const Shells& shells, Run& run);
  // Ends the calls that still run. The desk must be served meanwhile.
  ~ShellDoor();

  [[nodiscard]] Result<> start();

 private:
  struct Visit {
    explicit Visit(Fd connection) : shim(std::move(connection)) {}

    Channel shim;
    std::atomic<bool> is_over = false;
    Thread thread;
  };

  void admit_visits();
  [[nodiscard]] Result<> serve(const Channel& shim, bool is_crowded);
  [[nodiscard]] Result<Call> read_call(const Channel& shim) const;
  [[nodiscard]] bool starts_the_harness(const Call& call) const;

  Fd socket_;
  const Cell& tools_;
  const Shells& shells_;
  Run& run_;
  std::shared_ptr<const policy::commands::Rules> hooks_rules_;
  std::unique_ptr<Calls> calls_;
  std::atomic<bool> has_forwarded_ = false;
  std::atomic<bool> is_closing_ = false;
  std::list<Visit> visits_;
  Thread doorman_;
};

}  // namespace licol::wrap
