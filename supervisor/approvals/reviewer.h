// The user's own program that answers questions. It runs on the host, outside any jail.
#pragma once

#include "sandbox/host_job/host_job.h"
#include "sandbox/os/process.h"
#include "supervisor/approvals/question.h"
#include "supervisor/host/account.h"
#include "supervisor/view/layout.h"

namespace licol::approvals {

struct ReviewerProgram {
  std::vector<std::string> words;
  std::vector<std::string> environment;
};

// Nothing if the policy names none. Fails if a jail could change what it runs.
Result<std::optional<ReviewerProgram>> vet_reviewer(const policy::Policy& policy, const view::Layout& layout,
                                                    const Variables& host);

struct ReviewResult {
  std::optional<Answer> answer;  // Without one, a person is to decide.
  std::string reason;
};

// The twin runs it, since it gets the user's variables and files.
struct Reviewer {
  explicit Reviewer(ReviewerProgram program);

  HostJob<std::string> start;  // Takes the request. Returns its pidfd, and the file with its output.
  HostJob<Nothing, int> end;   // Kills it, and returns its status.
};

// One run of it, which ends with this. There is one at a time.
class Review {
 public:
  static Result<Review> start(const Reviewer& reviewer, const std::string& request);
  Review(Review&&) = default;
  Review& operator=(Review&&) = delete;
  ~Review() { std::ignore = end(); }

  [[nodiscard]] int fd() const { return process_.get(); }
  // Nothing while it runs.
  [[nodiscard]] std::optional<ReviewResult> verdict();

 private:
  Review(const Reviewer& reviewer, Fd process, Fd output)
      : reviewer_(reviewer), process_(std::move(process)), output_(std::move(output)) {}
  [[nodiscard]] int end();

  const Reviewer& reviewer_;
  Fd process_;
  Fd output_;
};

}  // namespace licol::approvals
