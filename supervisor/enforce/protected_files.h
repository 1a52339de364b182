// Judges a change to a protected file by its whole result. What the user has had at that path passes, so that
// git can switch between the versions. Anything else is a question.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "supervisor/approvals/approval_queue.h"
#include "supervisor/enforce/file_rules.h"
#include "supervisor/enforce/writer.h"

namespace licol::enforce {

// Of a question. Nobody can judge a longer one.
constexpr std::size_t kLongestDiff = 256 << 10;
[[nodiscard]] std::string diff_of(const std::string& name, const git::Version& before,
                                  const git::Version& after);

// For many threads.
class ProtectedFiles {
 public:
  explicit ProtectedFiles(approvals::ApprovalQueue& approval_queue) : approval_queue_(approval_queue) {}

  [[nodiscard]] bool can_ask() const { return approval_queue_.can_ask(); }
  // A version with no mode is the path's absence. Fails with EACCES once the refusal is reported, and with
  // kAwaitsAnswer for as long as the writer has to come back.
  Result<> admit(const FileRules& rules, const Writer& writer, const std::string& path, const Denial& denial,
                 const git::Version& after);
  // An answer holds for one call, however often that is tried.
  void end_call(pid_t thread);
  // Each version whose diff someone has agreed to: its SHA-256, a space and its path.
  [[nodiscard]] std::set<std::string> approved();

 private:
  struct Change {
    const std::string& path;
    git::Version before;
    git::Version after;
    bool is_stock = false;  // The rule.
  };
  struct Reply {
    std::atomic<bool> has_come = false;
    bool shows_diff = false;
    std::optional<journal::Decision> refusal;
  };

  bool is_users(const FileRules& rules, const Writer& writer, const Change& change);
  Result<> ask(const FileRules& rules, const Writer& writer, const Change& change, const Denial& denial);

  approvals::ApprovalQueue& approval_queue_;
  std::mutex mutex_;  // For all below.
  std::set<std::string> approved_;
  std::set<std::string> replaced_;  // What was on the disk before each change.
  std::map<pid_t, std::map<std::string, std::shared_ptr<Reply>>> replies_;  // By thread.
};

}  // namespace licol::enforce
