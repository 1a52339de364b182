// The command's standard input, output and error: the only descriptors that cross into a jail.
#pragma once

#include <array>
#include <span>

#include "sandbox/jail/spec.h"
#include "sandbox/kernel/landlock.h"

namespace licol::sandbox {

class Streams {
 public:
  // Vets the host's three streams and lets the jail reopen them as /dev/stdout and the like. Call it while
  // the host's files are still in view.
  static Result<Streams> admit(std::span<Fd> host, const TerminalSpec& terminal, const Landlock& landlock);

  // The supervisor has vetted these.
  [[nodiscard]] static Streams of_call(std::span<Fd> given, const TerminalSpec& terminal);

  // If a stream is a terminal, makes the jail's own, as this session's controlling one, and returns its
  // master.
  Result<Fd> open_terminal(const TerminalSpec& terminal);

  // For the child, before exec. Sets errno on failure.
  [[nodiscard]] bool install() const noexcept;

  // Once the command holds them: a pipe must close when the command closes it.
  void release_pipes();

  // Leaves a file where the command stopped reading, for whoever reads it next on the host.
  void hand_back_offsets() const;

  [[nodiscard]] const Fd& terminal() const { return terminal_; }

 private:
  struct Stream {
    Fd given;     // What the command gets. Empty for the terminal.
    Fd original;  // The host's, if `given` is a reopened copy.
    Fd mount;     // The read-only mount that the copy was opened on.
  };

  static Result<Stream> admit_one(Fd host, const char* name, const Landlock& landlock);

  std::array<Stream, 3> streams_;
  Fd terminal_;
};

}  // namespace licol::sandbox
