// Shows a run's events, to a person or as JSON Lines. Whatever they hold stays text.
#pragma once

#include <map>

#include "agent/protocol/messages.h"

namespace licol::agent {

// Whether standard error is a terminal that knows escape sequences.
[[nodiscard]] bool takes_escapes();

// The model's text goes to standard output, and the rest to standard error.
class Screen {
 public:
  explicit Screen(const protocol::LoopConfig& loop_config);

  void show(const protocol::Json& event);
  // Where each edit needs approval: its diff, before the question.
  void preview(const protocol::Message& message);
  void end_turn();

 private:
  void stream(int to, const char* style, const std::string& text);
  void end_stream();
  void line(const char* style, const std::string& text);
  void show_diff(const std::string& diff);
  void show_outcome(const protocol::Json& event);

  const protocol::LoopConfig& loop_config_;
  bool has_colours_;
  int open_stream_ = -1;  // Whose last line is not ended.
  std::string totals_;
  bool are_totals_new_ = false;
  std::map<std::uint64_t, protocol::Json> running_;  // The event that began each step.
  std::uint64_t last_begun_ = 0;
};

}  // namespace licol::agent
