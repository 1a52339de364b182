// The changes to protected files that jails have begun, and that are not on the disk yet.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <set>

#include "sandbox/broker/syscall.h"
#include "supervisor/enforce/name_rules.h"
#include "supervisor/git/patch.h"
#include "supervisor/journal/log/decision.h"

namespace licol::enforce {

// A file in memory that a jail writes in the place of the real one. Without `file` it is a removal, which is
// held back because the program is likely to write the file anew.
struct Draft {
  std::string path;
  Denial denial;
  pid_t process = 0;
  bool is_gits = false;
  std::uint64_t step = 0;
  journal::Actor actor;
  Fd handle;  // A pidfd.
  Fd file;
  bool is_duplicated = false;  // Then no call shows its last close.
  bool is_refused = false;

  // Nothing more can be written to it afterwards.
  Result<git::Version> finish() const;
};

// For many threads. A draft's own members need the trees to themselves.
class Drafts {
 public:
  // Returns the jail's descriptor.
  Result<Fd> open(Draft draft, const git::Version& start, int flags);
  // Returns false if too many are held.
  bool hold_removal(Draft removal);
  // Returns whether there was one.
  bool cancel_removal(const std::string& path);
  void drop(const Draft& draft);

  [[nodiscard]] bool is_empty() const { return count_ == 0; }
  [[nodiscard]] std::shared_ptr<Draft> find(const Inode& file) const;
  // Those of a step that nothing writes any more, and the removals that `process` is done with if it calls
  // `operation`. Without a step, all.
  [[nodiscard]] std::vector<std::shared_ptr<Draft>> due(std::optional<std::uint64_t> step, pid_t process = 0,
                                                        sandbox::Operation operation = {}) const;

  // git tries once more after a refusal, and then overlooks the next.
  void note_refusal(const Draft& draft);
  bool take_refusal(pid_t process, const std::string& path);

 private:
  bool add(Draft draft);

  std::atomic<std::size_t> count_ = 0;
  mutable std::mutex mutex_;  // For the two below.
  std::list<std::shared_ptr<Draft>> drafts_;
  std::map<pid_t, std::string> refusals_;
};

}  // namespace licol::enforce
