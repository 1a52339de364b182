// Relays between the user's terminal and the jail's private one. The jail never holds the user's.
#pragma once

#include <poll.h>

#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include "sandbox/jail/spec.h"
#include "sandbox/os/fd.h"
#include "sandbox/os/tail.h"
#include "supervisor/console/terminal_filter.h"

namespace licol {

class Terminal {
 public:
  // Looks at the standard streams. With no terminal among them, nothing here does anything.
  explicit Terminal(bool may_set_clipboard = false);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { release(); }

  [[nodiscard]] const sandbox::TerminalSpec& spec() const { return spec_; }
  [[nodiscard]] bool exists() const { return input_ >= 0; }
  void connect(Fd master);
  // Once the command has ended: shows the rest, and leaves the keyboard to the user.
  void disconnect();

  // In a pipeline or in the background the keyboard is left to others, until the command reaches for it.
  void want_keyboard() { wanted_ = true; }
  [[nodiscard]] bool wants_keyboard() const { return wanted_; }
  [[nodiscard]] bool has_keyboard() const { return raw_; }
  [[nodiscard]] bool is_in_foreground() const;

  // Switches to raw mode if the keyboard is wanted and this job may have it.
  void take_if_possible();
  // Restores the user's modes.
  void release();
  // After a stop, during which the shell had the terminal.
  void forget_modes() { raw_ = false; }
  void copy_size() const;

  // What to poll, and then what to do about it. Returns false when the user's terminal has hung up.
  [[nodiscard]] std::array<pollfd, 2> poll_fds() const;
  [[nodiscard]] bool relay(const pollfd& keyboard, const pollfd& jail);
  // Shows what the jail has written so far.
  void drain();
  // Its last lines, but for what it drew on the second screen.
  [[nodiscard]] std::string take_tail();

  // Whether the last keys held VINTR, VSUSP or another such character.
  [[nodiscard]] bool just_typed(int control_character) const;

  // A prompt borrows the terminal: first the screen, while the jail's output piles up, and then the keyboard.
  [[nodiscard]] bool can_be_borrowed() const { return exists() && !input_closed_ && is_in_foreground(); }
  void hold_output();
  void take_keyboard();  // Drops what was typed before.
  void give_back();
  [[nodiscard]] std::string take_keys() { return std::exchange(prompts_keys_, {}); }
  void write(std::string_view bytes) const;
  [[nodiscard]] std::chrono::steady_clock::time_point last_typed() const { return last_typed_; }
  [[nodiscard]] bool is_on_second_screen() const { return filter_.is_on_second_screen(); }
  [[nodiscard]] bool has_refused_clipboard() const { return filter_.has_refused_clipboard(); }
  [[nodiscard]] bool shows_a_full_screen() const;
  void ask_for_repaint() const;
  [[nodiscard]] std::size_t columns() const;

  // The relays of pipes wait on this, as what they write may end up on the terminal too.
  [[nodiscard]] static std::atomic<bool>& is_screen_held();

 private:
  void show(std::string_view bytes);
  bool show_output();
  [[nodiscard]] bool read_keys();

  int input_ = -1;
  int output_ = -1;
  sandbox::TerminalSpec spec_;
  termios saved_{};
  Fd master_;
  bool wanted_ = false;
  bool raw_ = false;
  bool input_closed_ = false;
  std::string last_keys_;
  std::string unsent_keys_;
  std::chrono::steady_clock::time_point last_typed_;
  TerminalFilter filter_;
  Tail tail_;
  std::optional<std::string> held_output_;
  bool is_prompting_ = false;
  std::string prompts_keys_;
};

}  // namespace licol
