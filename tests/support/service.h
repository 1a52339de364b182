// A `licold --serve` of the test's own, on a scratch socket and in cgroups beneath ours.
#pragma once

#include <memory>

#include "support/own_cgroups.h"
#include "support/process.h"
#include "support/scratch.h"

namespace licol::test {

class Service {
 public:
  // It takes the steps and the variables of `base`.
  explicit Service(Start base = {}, const Words& options = {});
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  // Returns once it listens.
  void start();
  Outcome stop(int signal);

  [[nodiscard]] std::string socket() const { return scratch_ / "licold.sock"; }
  [[nodiscard]] std::string spools() const { return scratch_ / "state/audit"; }
  [[nodiscard]] pid_t pid() const { return process_->pid(); }
  // Those that it has made for users.
  [[nodiscard]] std::set<std::string> cgroups() const { return cgroups_.children(); }

 private:
  Scratch scratch_;
  OwnCgroups cgroups_;
  Start start_;
  std::unique_ptr<Process> process_;
};

}  // namespace licol::test
