#include "supervisor/approvals/approval_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <limits>

#include "sandbox/os/files.h"
#include "sandbox/os/sockets.h"
#include "supervisor/host/process_info.h"

namespace licol::approvals {
namespace {

constexpr std::size_t kMostCallers = 16;
constexpr int kReplyTimeoutMs = 5000;
constexpr int kGrantTimeoutMs = 10 * 60 * 1000;  // A folder is searched for secrets first.

// Its descriptor holds the text, which is the error unless `is_done`.
struct ReplyHeader {
  bool is_done = false;
};

using Join = int (*)(int, const sockaddr*, socklen_t);

// By descriptor, since the folder's own path may not fit in an address.
Result<Fd> socket_at(const journal::StoredRun& run, Join join_it, const char* action) {
  const Fd folder = TRY(open_at(AT_FDCWD, run.folder, O_PATH | O_DIRECTORY));
  Fd made =
      TRY(Fd::adopt(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  sockaddr_un address{.sun_family = AF_UNIX};
  (proc_path(folder.get()) + "/questions").copy(address.sun_path, sizeof address.sun_path - 1);
  TRY(sys(join_it(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "{} run {}", action,
          run.id));
  return made;
}

// No jail sees its own state folder, but one may have been shown another user's or another set-up's.
bool is_outside_any_jail(const Fd& caller) {
  const auto peer = peer_of(caller.get());
  return peer && peer->uid == geteuid() && shares_our_pid_namespace(peer->pid);
}

Result<> send_receipt(const Channel& caller, const Result<std::string>& reply) {
  const Fd text = TRY(memory_file(reply ? *reply : reply.error().message));
  return caller.send(ReplyHeader{reply.has_value()}, std::array{text.get()});
}

}  // namespace

std::string question_id(const journal::StoredRun& run, std::uint64_t number) {
  return fmt::format("{}-{}", run.id.substr(run.id.rfind('-') + 1), number);
}

bool is_question_of(const journal::StoredRun& run, const std::string& id) {
  return run.id.ends_with('-' + id.substr(0, id.find('-')));
}

Result<ApprovalSocket> ApprovalSocket::open(const journal::StoredRun& run) {
  ApprovalSocket approval_socket;
  approval_socket.listener_ = TRY(socket_at(run, bind, "make a socket for"));
  TRY(sys(listen(approval_socket.listener_.get(), kMostCallers), "listen for answers"));
  return approval_socket;
}

void ApprovalSocket::add_poll_fds(std::vector<pollfd>& watched) const {
  watched.push_back({listener_.get(), POLLIN, 0});
  for (const Channel& caller : callers_) watched.push_back({caller.fd(), POLLIN, 0});
}

void ApprovalSocket::serve(const std::function<Result<std::string>(const ApprovalMessage&)>& reply_to) {
  Fd accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (accepted && is_outside_any_jail(accepted)) callers_.emplace_back(std::move(accepted));
  if (callers_.size() > kMostCallers) callers_.pop_front();
  std::erase_if(callers_, [&](const Channel& caller) {
    const auto message = caller.receive<ApprovalMessage>();
    if (message && message->message.answer <= Answer::always)
      std::ignore = send_receipt(caller, reply_to(message->message));
    return !failed_with(message, EAGAIN);
  });
}

Result<std::string> send_message(const journal::StoredRun& run, const ApprovalMessage& message) {
  auto connected = socket_at(run, connect, "reach");
  if (failed_with(connected, ECONNREFUSED)) return fail_with(ENOENT, "reach run {}", run.id);
  const Channel channel(TRY(std::move(connected)));
  std::ignore = channel.send(message);  // If it has hung up, the receipt is missing too.
  if (!is_ready(channel.fd(), message.flag.str().empty() ? kReplyTimeoutMs : kGrantTimeoutMs))
    return fail("run {} does not reply; it may be suspended", run.id);
  const auto receipt = channel.receive<ReplyHeader>();
  if (!receipt || receipt->fds.size() != 1)
    return fail("run {} takes answers only from its own user and PID namespace", run.id);
  std::string text = TRY(read_all(receipt->fds[0].get(), std::numeric_limits<std::size_t>::max()));
  if (!receipt->message.is_done) return fail("{}", text);
  return text;
}

}  // namespace licol::approvals
