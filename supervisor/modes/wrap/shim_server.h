// Takes the shim's requests, and runs each as a call in the tool jail. All that comes in here is hostile.
#pragma once

#include <list>

#include "supervisor/modes/wrap/shells.h"
#include "supervisor/run/run.h"

namespace licol::wrap {

class ShimServer {
 public:
  ShimServer(Fd socket, const JailHandle& tools, const Shells& shells, Run& run);
  // Ends the calls that still run. The approval queue must be served meanwhile.
  ~ShimServer();

  Result<> start();

 private:
  struct Connection {
    explicit Connection(Fd connection) : shim(std::move(connection)) {}

    Channel shim;
    std::atomic<bool> is_over = false;
    Thread thread;
  };

  void admit_clients();
  Result<> serve(const Channel& shim, bool is_crowded);
  Result<JailCall> read_call(const Channel& shim) const;
  [[nodiscard]] bool starts_the_harness(const JailCall& call) const;

  Fd socket_;
  const JailHandle& tools_;
  const Shells& shells_;
  Run& run_;
  std::shared_ptr<const policy::commands::Rules> hooks_rules_;
  std::unique_ptr<CallRunner> calls_;
  std::atomic<bool> has_forwarded_ = false;
  std::atomic<bool> is_closing_ = false;
  std::list<Connection> clients_;
  Thread acceptor_;
};

}  // namespace licol::wrap
