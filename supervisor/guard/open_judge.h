// The supervisor's part of the open guard: it judges each open in a granted tree by the file's name.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "supervisor/daemon/keeper_link.h"
#include "supervisor/guard/gate.h"
#include "supervisor/guard/secret_files.h"
#include "supervisor/guard/substitutes.h"
#include "supervisor/journal/ration.h"
#include "supervisor/journal/record.h"

namespace licol::guard {

// What is known of the trees. `names` is of use once `gate` has been passed.
struct Trees {
  const policy::Policy& policy;
  const view::Plan& plan;
  Names& names;
  SecretFiles& secret_files;
  Substitutes& substitutes;
  Gate& gate;
};

class OpenJudge {
 public:
  // `abort` is called if the guard dies or stalls.
  OpenJudge(Trees trees, const daemon::KeeperLink& keeper, journal::Record& record,
            std::function<void(const Error&)> abort, Fd stop);
  ~OpenJudge();

  // Whether the jail may not read what goes or went by this path, as the kernel spells it.
  [[nodiscard]] bool hides(const std::string& path, const Status& status) const;

  // A file that was allowed is not judged again, but only while somebody watches for new secrets and then
  // calls `forget`.
  void set_watched(bool is_watched);
  void forget();

 private:
  [[nodiscard]] Result<> serve();
  [[nodiscard]] Result<> judge(const Fd& file, pid_t process);
  [[nodiscard]] std::optional<Ruling> ruling_on(const std::string& spelled, const Status& status) const;
  void report(const std::string& path, const Ruling& ruling, pid_t process);

  Trees trees_;
  const daemon::KeeperLink& keeper_;
  journal::Record& record_;
  Fd stop_;  // An eventfd.
  journal::Ration explanations_;
  std::set<std::string> reported_;

  // Held from reading a name to sending its verdict, so that a rename in between is forgotten after it.
  std::mutex mutex_;
  bool is_watched_ = false;
  bool has_remembered_ = false;

  std::thread thread_;
};

}  // namespace licol::guard
