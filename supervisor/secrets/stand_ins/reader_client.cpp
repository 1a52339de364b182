#include "supervisor/secrets/stand_ins/reader_client.h"

#include "sandbox/os/files.h"
#include "sandbox/os/process.h"

namespace licol::secrets {

Result<Reader> Reader::open() {
  Fd program = TRY(open_helper("licol-reader"));
  return Reader(std::move(program));
}

Result<Parsed> Reader::parse(const ParseRequest& request) const {
  const ReaderAnswer answer = TRY(run_reader(program_, {ReaderJob::Kind::parse_secrets}, encode(request)));
  std::optional<Parsed> parsed = answer.is_whole ? decode<Parsed>(answer.output) : std::nullopt;
  if (!parsed) return fail("its parser has failed");
  if (!parsed->fault.empty()) return fail("{}", parsed->fault);
  return std::move(*parsed);
}

ReaderAnswer Reader::run_git(const GitRequest& request, std::string_view input) const {
  return run_reader(program_, {ReaderJob::Kind::run_git}, encode(request), input).value_or(ReaderAnswer{});
}

}  // namespace licol::secrets
