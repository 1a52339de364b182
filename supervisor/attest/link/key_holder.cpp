#include "supervisor/attest/link/key_holder.h"

#include <csignal>

#include "sandbox/os/files.h"

namespace licol::attest {

Result<std::unique_ptr<KeyHolder>> KeyHolder::start(Job job, const std::string& key_path) {
  const Fd key = TRY(open_at(AT_FDCWD, key_path, O_RDONLY | O_NOCTTY));
  const Fd program = TRY(open_helper("licol-attest"));
  auto [ours, theirs] = TRY(Channel::make_pair());
  Child process = TRY(spawn_helper(program, {"licol-attest"}, theirs.fd()));
  std::ignore = theirs.release();
  auto holder = std::make_unique<KeyHolder>(job, std::move(ours), std::move(process));
  if (const auto read = holder->ask(std::array{key.get()}); !read)
    return fail("{} {}", key_path, read.error().message);
  return holder;
}

KeyHolder::~KeyHolder() {
  send_signal(process_.handle, SIGKILL);
  std::ignore = wait_for(process_);
}

Result<> KeyHolder::ask(std::span<const int> files) const {
  std::ignore = channel_.send(job_, files);  // If it has failed already, its answer says why.
  const auto answer = channel_.receive<Answer>();
  if (!answer) return fail("cannot be used, as licol-attest has ended");
  if (const std::string failure = answer->message.failure.str(); !failure.empty()) return fail("{}", failure);
  return {};
}

Result<std::string> KeyHolder::work_on(const std::string& text) const {
  const Fd given = TRY(memory_file(text));
  const Fd answer = TRY(memory_file(""));
  TRY(ask(std::array{given.get(), answer.get()}));
  return read_file(AT_FDCWD, proc_path(answer.get()), kLargestEnvelope);
}

}  // namespace licol::attest
