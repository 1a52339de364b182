// Finishes the scan that the start left, and hides the secrets that the host creates or replaces while a jail
// runs.
#pragma once

#include <functional>
#include <map>
#include <thread>

#include "sandbox/aide/aide.h"
#include "sandbox/broker/zones.h"
#include "supervisor/guard/open_judge.h"
#include "supervisor/journal/record.h"
#include "supervisor/view/plan.h"

namespace licol::guard {

class Watcher {
 public:
  struct Jail {
    const sandbox::JailRoot& root;
    const Fd& backstage;
    const Fd& init;
    const sandbox::Aide& aide;
  };
  struct Jails {
    std::vector<Jail> all;                    // The first lasts as long as the run.
    OpenJudge* judge;                         // Null without the open guard.
    std::function<void(const Error&)> abort;  // A secret could not be masked.
  };

  Watcher(Trees trees, Jails jails, journal::Record& record, Fd stop);
  ~Watcher();

 private:
  [[nodiscard]] Result<> watch();
  [[nodiscard]] bool rest(int milliseconds, bool unless_events) const;
  [[nodiscard]] bool add(const view::Spot& spot, const Fd& folder);
  [[nodiscard]] Result<std::vector<view::Listed>> finish_scan();
  [[nodiscard]] Result<> catch_up(const std::vector<view::Listed>& listed);
  [[nodiscard]] Result<> read_events();
  [[nodiscard]] Result<> poll_unwatched();
  [[nodiscard]] Result<> look_at(const view::Spot& spot, const std::vector<std::string>& names);
  [[nodiscard]] Result<> follow_stand_ins(const view::Findings& findings);
  [[nodiscard]] Result<> cover(const std::string& path);
  [[nodiscard]] Result<> cover_in(const Jail& jail, const std::string& path);
  void ignore_in_git(const std::string& path, const view::Findings& findings);
  void forget_allowed_files() const;

  const policy::Policy& policy_;
  const view::Plan& plan_;
  Names& names_;
  SecretFiles& secret_files_;
  Substitutes& substitutes_;
  Gate& gate_;
  Jails jails_;
  journal::Record& record_;
  Fd stop_;  // An eventfd.
  Fd events_;
  std::multimap<int, view::Spot> watched_;  // A folder may go by several names.
  std::map<std::pair<std::string, std::string>, view::Listed> unwatched_;
  std::set<std::string> ignored_;
  bool has_run_out_ = false;
  std::thread thread_;
};

}  // namespace licol::guard
