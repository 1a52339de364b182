// What the shim relays itself: a terminal, and output that is to be clipped. Any other stream goes to the
// call as it is.
#pragma once

#include <poll.h>

#include "sandbox/os/tail.h"
#include "supervisor/modes/shim/clip.h"
#include "supervisor/modes/shim/shim_protocol.h"

namespace licol::wrap {

class ShimStreams {
 public:
  // Notes which streams are a terminal, and its state.
  explicit ShimStreams(ShimRequest& request);

  void connect_terminal(Fd master);
  void clip(std::vector<Fd> pipes, std::size_t lines);
  void copy_size() const;

  // The first four of `watched` are for these.
  void add_poll_fds(std::vector<pollfd>& watched) const;
  void relay(const std::vector<pollfd>& watched);
  // Once the call has ended.
  void finish();
  [[nodiscard]] std::string take_tail() { return tail_.take(); }

 private:
  bool show_output();
  bool pass_clipped(std::size_t index);

  int terminal_ = -1;
  termios modes_{};
  Fd master_;
  bool reads_keys_ = false;
  bool is_raw_ = false;
  std::string keys_;
  std::array<Fd, 2> pipes_;
  std::vector<Clip> clips_;
  bool has_line_limit_ = false;
  Tail tail_;
};

}  // namespace licol::wrap
