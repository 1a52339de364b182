// The supervisor's side of licol-reader. Each call is a process of its own, so that one file learns nothing
// of another.
#pragma once

#include "sandbox/os/fd.h"
#include "sandbox/os/parser_process.h"
#include "supervisor/secrets/common/protocol.h"

namespace licol::secrets {

// For many threads.
class Reader {
 public:
  // Before a jail runs, which may be able to replace the program.
  static Result<Reader> open();

  // Fails with the reason if the file does not parse.
  Result<Parsed> parse(const ParseRequest& request) const;

  [[nodiscard]] ReaderAnswer run_git(const GitRequest& request, std::string_view input) const;

 private:
  explicit Reader(Fd program) : program_(std::move(program)) {}

  Fd program_;
};

}  // namespace licol::secrets
