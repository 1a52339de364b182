// What a jail writes to a terminal can do more than show text: it can read and set the clipboard, and leave
// modes on that hide what comes after it.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace licol {

class TerminalFilter {
 public:
  explicit TerminalFilter(bool may_set_clipboard) : may_set_clipboard_(may_set_clipboard) {}

  // A command for the clipboard comes out as one that no terminal knows. Leaving it out could join the bytes
  // round it into another. The start of a command is held back until it is clear which it is.
  [[nodiscard]] std::string pass(std::string_view bytes);
  // What puts the terminal back as it was. Empty after a program that has tidied up.
  [[nodiscard]] std::string take_reset();

  [[nodiscard]] bool is_on_second_screen() const { return changed_modes_.contains(kSecondScreen); }
  [[nodiscard]] bool has_refused_clipboard() const { return has_refused_clipboard_; }

 private:
  static constexpr unsigned kSecondScreen = 1049;

  enum class State : std::uint8_t { text, escape, character_set, control, command_head, string };

  void take(char byte, std::string& passed);
  void take_escaped(char byte);
  void take_control(char last);
  // Returns false if the byte is no part of the head.
  [[nodiscard]] bool take_head(char byte, std::string& passed);
  void note(bool is_changed, std::string_view reset);

  bool may_set_clipboard_;
  bool has_refused_clipboard_ = false;
  State state_ = State::text;
  bool is_passed_through_ = false;  // Inside a DCS, which tmux and screen hand on to the terminal round them.
  char previous_ = 0;
  std::string held_;  // The parameters of a control sequence, or the head of a command.
  std::set<unsigned> changed_modes_;
  std::set<std::string_view> resets_;
  int pushed_keyboards_ = 0;
};

}  // namespace licol
