// How `licol pending`, `approve`, `deny` and `allow` reach a run: a socket in its folder.
#pragma once

#include <poll.h>

#include <array>
#include <climits>
#include <functional>
#include <list>

#include "sandbox/os/channel.h"
#include "supervisor/approvals/question.h"
#include "supervisor/journal/log/runs.h"

namespace licol::approvals {

struct ApprovalMessage {
  MessageText id;
  std::optional<Answer> answer;  // Without one or a grant, it asks for the open questions.
  MessageText flag;              // Of a grant, such as "--read".
  std::array<char, PATH_MAX> granted{};
};

// It starts with the end of the run's id.
[[nodiscard]] std::string question_id(const journal::StoredRun& run, std::uint64_t number);
[[nodiscard]] bool is_question_of(const journal::StoredRun& run, const std::string& id);

class ApprovalSocket {
 public:
  ApprovalSocket() = default;
  static Result<ApprovalSocket> open(const journal::StoredRun& run);

  void add_poll_fds(std::vector<pollfd>& watched) const;
  // Never waits.
  void serve(const std::function<Result<std::string>(const ApprovalMessage&)>& reply_to);

 private:
  Fd listener_;
  std::list<Channel> callers_;
};

// Returns the run's reply. Fails with ENOENT if it has no approval socket, or has ended.
Result<std::string> send_message(const journal::StoredRun& run, const ApprovalMessage& message);

}  // namespace licol::approvals
