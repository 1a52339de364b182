// What a jail waits to be allowed, and the answers to it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "supervisor/journal/log/decision.h"

namespace licol::approvals {

using licol::name_of;  // NOLINT(misc-unused-using-decls): the overload below would hide it.

enum class Answer : std::uint8_t { no, once, run, always };

constexpr std::array<std::string_view, 4> kAnswerNames{"no", "once", "run", "always"};

[[nodiscard]] inline std::string_view name_of(Answer answer) {
  return kAnswerNames.at(static_cast<std::size_t>(answer));
}

[[nodiscard]] inline std::optional<Answer> answer_named(std::string_view name) {
  for (const Answer answer : {Answer::no, Answer::once, Answer::run, Answer::always}) {
    if (name == name_of(answer)) return answer;
  }
  return std::nullopt;
}

struct Question {
  journal::Decision about;  // Its remedy is what "always" saves.
  std::string folder;
  bool is_shared = false;  // One answer serves all that wait with the same question.
  std::string diff;        // Of a change to a protected file.

  [[nodiscard]] bool can_be_saved() const { return !about.remedy.key.empty(); }
};

}  // namespace licol::approvals
