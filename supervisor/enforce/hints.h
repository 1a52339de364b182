// What licol has to say of things that it has not refused by a rule: a server that nobody outside can reach,
// or a feature of the kernel that no jail has. They never go into a program's own output, which a test may
// be comparing.
#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "sandbox/broker/syscall.h"
#include "supervisor/host/notify.h"
#include "supervisor/journal/log/journal.h"

namespace licol::enforce {

// For many threads.
class Hints {
 public:
  // `notify` is empty in a run with steps, where a hint waits for the end of one.
  Hints(journal::Journal& journal, Notify notify) : journal_(journal), notify_(std::move(notify)) {}

  void note_published(std::uint16_t port);
  void note_listening(std::uint16_t port);
  // Many programs try one and do well without, so it is mentioned only after a failure.
  void note_unsupported(std::uint64_t step, sandbox::Feature feature);

  [[nodiscard]] std::vector<std::string> take(std::uint64_t step, bool has_failed);
  // Those that the steps have taken, for the user.
  [[nodiscard]] std::vector<std::string> taken();

 private:
  journal::Journal& journal_;
  Notify notify_;

  std::mutex mutex_;  // For all below.
  std::set<std::uint16_t> ports_;
  std::size_t servers_ = 0;
  std::vector<std::string> waiting_;
  std::map<std::uint64_t, std::set<sandbox::Feature>> features_;
  std::vector<std::string> taken_;
};

}  // namespace licol::enforce
