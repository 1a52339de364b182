#include "supervisor/secrets/stand_ins/reader_client.h"

#include "sandbox/os/channel.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"

namespace licol::secrets {

Result<Reader> Reader::open() {
  Fd program = TRY(open_helper("licol-reader"));
  return Reader(std::move(program));
}

Result<Reader::GitAnswer> Reader::run(ReaderJob job, const std::string& request,
                                      std::string_view input) const {
  const Fd asked = TRY(memory_file(request));
  const Fd answer = TRY(memory_file(""));
  const Fd given = TRY(memory_file(input));
  auto ends = TRY(Channel::make_pair());
  TRY(ends.first.send(job, std::array{asked.get(), answer.get(), given.get()}));
  const Child reader = TRY(spawn_helper(program_, {"licol-reader"}, ends.second.fd()));
  const int status = TRY(wait_for(reader));
  TRY(sys(lseek(answer.get(), 0, SEEK_SET), "read the answer"));
  std::string output = TRY(read_all(answer.get(), kLargestMessage));
  return GitAnswer{std::move(output), status == 0};
}

Result<Parsed> Reader::parse(const ParseRequest& request) const {
  const GitAnswer answer = TRY(run(ReaderJob::parse, encode(request), ""));
  std::optional<Parsed> parsed = answer.is_whole ? decode<Parsed>(answer.output) : std::nullopt;
  if (!parsed) return fail("its parser has failed");
  if (!parsed->fault.empty()) return fail("{}", parsed->fault);
  return std::move(*parsed);
}

Reader::GitAnswer Reader::run_git(const GitRequest& request, std::string_view input) const {
  return run(ReaderJob::run_git, encode(request), input).value_or(GitAnswer{});
}

}  // namespace licol::secrets
