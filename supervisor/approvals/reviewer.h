// The user's own program that answers questions. It runs on the host, outside any jail.
#pragma once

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

// One run of it, which ends with this.
class Review {
 public:
  static Result<Review> start(const ReviewerProgram& program, const std::string& request);

  Review(Review&&) = default;
  Review& operator=(Review&&) = delete;
  ~Review() { std::ignore = end(); }

  [[nodiscard]] int fd() const { return child_.handle.get(); }
  // Nothing while it runs.
  [[nodiscard]] std::optional<ReviewResult> verdict();

 private:
  Review(Child child, Fd output) : child_(std::move(child)), output_(std::move(output)) {}
  [[nodiscard]] int end();

  Child child_;
  Fd output_;
};

}  // namespace licol::approvals
