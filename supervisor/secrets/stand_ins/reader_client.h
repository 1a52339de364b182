// The supervisor's side of licol-reader. Each call is a process of its own, so that one file learns nothing
// of another.
#pragma once

#include "sandbox/os/fd.h"
#include "supervisor/secrets/common/protocol.h"

namespace licol::secrets {

// For many threads.
class Reader {
 public:
  // Before a jail runs, which may be able to replace the program.
  static Result<Reader> open();

  // Fails with the reason if the file does not parse.
  Result<Parsed> parse(const ParseRequest& request) const;

  struct GitAnswer {
    std::string output;
    bool is_whole = false;  // git has neither failed nor run out of time.
  };
  [[nodiscard]] GitAnswer run_git(const GitRequest& request, std::string_view input) const;

 private:
  explicit Reader(Fd program) : program_(std::move(program)) {}

  Result<GitAnswer> run(ReaderJob job, const std::string& request, std::string_view input) const;

  Fd program_;
};

}  // namespace licol::secrets
