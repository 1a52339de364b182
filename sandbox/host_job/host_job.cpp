#include "sandbox/host_job/host_job.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <deque>

#include "sandbox/os/channel.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/thread.h"

namespace licol::host_job {
namespace {

constexpr std::size_t kLargestMessage = (1 << 30) + 64;
constexpr int kMostWorkers = 64;
constexpr const char* kTwinName = "host";  // It has to fit where "licol" was.

// A request or an answer. If its bytes do not fit, they are in its last descriptor.
struct Message {
  std::uint64_t job = 0;
  std::uint64_t size = 0;
  int has_failed = 0;  // Then the bytes are the error's message.
  int code = 0;
  std::array<char, 480> bytes{};
};

Result<> send(const Channel& channel, Message message, const std::string& bytes, std::vector<int> fds) {
  message.size = bytes.size();
  const Fd overflow = TRY(bytes.size() > message.bytes.size() ? memory_file(bytes) : Fd());
  if (overflow) fds.push_back(overflow.get());
  bytes.copy(message.bytes.data(), message.bytes.size());
  return channel.send(message, fds);
}

Result<std::string> take_bytes(Received<Message>& received) {
  const Message& message = received.message;
  if (message.size <= message.bytes.size()) return std::string(message.bytes.data(), message.size);
  if (received.fds.empty()) return fail_with(EBADMSG, "read a job");
  const Fd overflow = std::move(received.fds.back());
  received.fds.pop_back();
  return read_all(overflow.get(), kLargestMessage);
}

std::deque<Encoded>& all_jobs() {
  static std::deque<Encoded> jobs;
  return jobs;
}

Result<std::string> run_here(std::size_t job, std::string request, JobFiles& files) {
  if (job >= all_jobs().size()) return fail("licol has asked for a job that it has not prepared");
  Result<std::string> answer;
  TRY(catching([&] {
    answer = all_jobs()[job](std::move(request), files);
    return Result<>{};
  }));
  return answer;
}

// The first descriptor of a request is the channel for its answer.
void answer(Received<Message> request) {
  auto bytes = take_bytes(request);
  if (request.fds.empty()) return;
  const Channel asker(std::move(request.fds.front()));
  request.fds.erase(request.fds.begin());
  JobFiles files{std::move(request.fds)};
  const auto outcome = bytes.and_then(
      [&](std::string& read) { return run_here(request.message.job, std::move(read), files); });
  files.given.clear();  // A file that is open for writing cannot be run.
  std::ignore =
      outcome ? send(asker, {}, *outcome, numbers_of(files.returned))
              : send(asker, {.has_failed = 1, .code = outcome.error().code}, outcome.error().message, {});
}

// No worker ends before the process, as what a job starts may die with the thread that has started it.
[[noreturn]] void serve(const Channel& requests) {
  static std::atomic<int> workers = 1;
  static std::atomic<int> idle = 1;
  while (auto request = requests.receive<Message>()) {
    if (--idle == 0 && workers < kMostWorkers) {
      auto another =
          Thread::start([&requests] { serve(requests); }, [](const Error& /*error*/) { _exit(1); });
      if (another) another->detach();
      workers += another ? 1 : 0;
      idle += another ? 1 : 0;
    }
    answer(std::move(*request));
    ++idle;
  }
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  _exit(0);
}

[[noreturn]] void become_twin(const Channel& requests, pid_t supervisor) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);  // The terminal's are the supervisor's to handle.
  prctl(PR_SET_NAME, kTwinName, 0, 0, 0);
  std::strncpy(program_invocation_name, kTwinName, std::strlen(program_invocation_name));
  if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || getppid() != supervisor) _exit(1);
  serve(requests);
}

// It may hold the run's locks, which must be free when licol has exited.
struct Twin {
  ~Twin() {  // NOLINT(bugprone-exception-escape): only if memory has run out.
    if (!process.handle) return;
    shutdown(requests.fd(), SHUT_RDWR);
    send_signal(process.handle, SIGCONT);
    std::ignore = wait_for(process);
  }

  Child process;
  Channel requests{Fd()};
};

Twin& the_twin() {
  static Twin one;
  return one;
}

}  // namespace

std::size_t add(Encoded job) {
  if (has_twin()) return SIZE_MAX;
  all_jobs().push_back(std::move(job));
  return all_jobs().size() - 1;
}

Result<std::string> run(std::size_t job, const std::string& request, std::span<const int> given,
                        std::vector<Fd>* returned) {
  if (!has_twin()) {
    JobFiles files;
    for (const int fd : given) files.given.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    auto outcome = run_here(job, request, files);
    if (returned != nullptr) *returned = std::move(files.returned);
    return outcome;
  }
  auto [ours, theirs] = TRY(Channel::make_pair());
  std::vector fds{theirs.fd()};
  fds.insert(fds.end(), given.begin(), given.end());
  const auto sent = send(the_twin().requests, {job}, request, fds);
  std::ignore = theirs.release();
  auto reply = sent.and_then([&channel = ours] { return channel.receive<Message>(); });
  if (failed_with(reply, EPIPE)) return fail("licol's helper `host` was killed");
  if (!reply) return tl::unexpected(reply.error());
  std::string bytes = TRY(take_bytes(*reply));
  if (reply->message.has_failed != 0) return tl::unexpected(Error{std::move(bytes), reply->message.code});
  if (returned != nullptr) *returned = std::move(reply->fds);
  return bytes;
}

void end_run_for(const Error& failure) {
  send_signal(the_twin().process.handle, SIGKILL);
  if (gettid() != getpid()) throw std::runtime_error(failure.message);
}

Result<> fork_twin(const std::function<Result<>()>& prepare) {
  auto [ours, theirs] = TRY(Channel::make_pair());
  const pid_t supervisor = getpid();
  const pid_t child = fork();
  if (child < 0) return fail_for_resources(errno, "make a process for licol's helper");
  if (child == 0) {
    std::ignore = ours.release();
    if (!prepare()) _exit(1);
    become_twin(theirs, supervisor);
  }
  Twin& made = the_twin();
  made.process = {child, hold_process(child)};
  made.requests = std::move(ours);
  if (!made.process.handle) return fail_with(errno, "hold licol's helper");
  all_jobs().clear();
  return {};
}

bool has_twin() {
  return twin() >= 0;
}

int twin() {
  return the_twin().process.handle.get();
}

}  // namespace licol::host_job
