// How `licol pending`, `approve` and `deny` reach a run: a socket in its folder, from its first question on.
#pragma once

#include <poll.h>

#include <functional>
#include <list>

#include "sandbox/os/channel.h"
#include "supervisor/approvals/question.h"
#include "supervisor/journal/runs.h"

namespace licol::approvals {

struct Letter {
  MessageText id;
  std::optional<Answer> answer;  // Without one, it asks for the open questions.
};

// It starts with the end of the run's id.
[[nodiscard]] std::string question_id(const journal::Run& run, std::uint64_t number);
[[nodiscard]] bool is_question_of(const journal::Run& run, const std::string& id);

class Mailbox {
 public:
  Mailbox() = default;
  [[nodiscard]] static Result<Mailbox> open(const journal::Run& run);

  void add_interests(std::vector<pollfd>& watched) const;
  // Never waits.
  void serve(const std::function<Result<std::string>(const Letter&)>& reply_to);

 private:
  Fd listener_;
  std::list<Channel> callers_;
};

// Returns the run's reply. Fails with ENOENT if it has no mailbox, or has ended.
[[nodiscard]] Result<std::string> send_letter(const journal::Run& run, const Letter& letter);

}  // namespace licol::approvals
