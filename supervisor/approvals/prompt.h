// Puts one question at a time to a person who is at hand.
#pragma once

#include "supervisor/approvals/question.h"

namespace licol::approvals {

class Prompt {
 public:
  virtual ~Prompt() = default;

  // Whether it can be shown now. A job in the background cannot.
  [[nodiscard]] virtual bool is_possible() const = 0;

  // Called again and again for one question, until it returns the answer or is withdrawn. It never waits.
  [[nodiscard]] virtual std::optional<Answer> advance(const Question& question, const std::string& id) = 0;

  // A question waits, and the user may be looking elsewhere.
  virtual void call_attention() = 0;
  // Takes the question away, and shows `note` unless that is empty.
  virtual void withdraw(const std::string& note) = 0;
};

}  // namespace licol::approvals
