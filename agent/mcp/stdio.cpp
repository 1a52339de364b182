// A server that is a child process, with one message on each line.
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "agent/mcp/transport.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"

namespace licol::agent::mcp {
namespace {

constexpr std::size_t kLongestRemarks = 1500;

class Program final : public Transport {
 public:
  Program() = default;
  Program(const Program&) = delete;
  ~Program() override {
    if (pid_ <= 0) return;
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  Result<> start(const std::vector<std::string>& command) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    std::array<Fd, 3> theirs;
    for (std::size_t stream = 0; stream < 3; ++stream) {
      Pipe pipe = TRY(make_pipe());
      theirs.at(stream) = std::move(stream == 0 ? pipe.reader : pipe.writer);
      ours_.at(stream) = std::move(stream == 0 ? pipe.writer : pipe.reader);
      fcntl(ours_.at(stream).get(), F_SETFL, O_NONBLOCK);
      posix_spawn_file_actions_adddup2(&actions, theirs.at(stream).get(), static_cast<int>(stream));
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const std::vector<char*> words = c_array(command);
    const int error = posix_spawnp(&pid_, words.front(), &actions, &attributes, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return fail_with(error, "start {}", command.front());
    return {};
  }

  Result<> send(const Json& message, const std::vector<std::string>& /*headers*/) override {
    unsent_ += protocol::to_text(message) + '\n';
    write_some();
    return {};
  }

  Result<Json> receive(Clock::time_point deadline) override {
    while (true) {
      for (std::size_t end = 0; (end = received_.find('\n', searched_)) != std::string::npos; searched_ = 0) {
        const std::string line = received_.substr(0, end + 1);
        received_.erase(0, end + 1);
        auto message = trim(line).starts_with('{') ? parse_message(line) : Json();
        if (!message || message->is_object()) {
          searched_ = 0;
          return message;
        }
        remark(line);  // Many a server logs there by mistake.
      }
      searched_ = received_.size();
      if (received_.size() > kLargestMessage) return fail("the server has sent a message of over 32 MiB");
      if (!ours_[1]) return fail("the server has ended");
      if (Clock::now() >= deadline) return fail_with(ETIMEDOUT, "get an answer");
      TRY(wait(deadline));
    }
  }

  std::string take_remarks() override {
    remark(read_some(ours_[2]));
    return std::exchange(remarks_, {});
  }

 private:
  Result<> wait(Clock::time_point deadline) {
    std::array<pollfd, 4> watched{{{unsent_.empty() ? -1 : ours_[0].get(), POLLOUT, 0},
                                   {ours_[1].get(), POLLIN, 0},
                                   {ours_[2].get(), POLLIN, 0},
                                   {STDIN_FILENO, POLLIN, 0}}};
    poll(watched.data(), watched.size(), milliseconds_until(deadline));
    write_some();
    received_ += read_some(ours_[1]);
    remark(read_some(ours_[2]));
    if (watched[3].revents != 0 && ours_[1]) return fail_with(EINTR, "wait");
    return {};
  }

  void write_some() {
    const ssize_t size = unsent_.empty() ? 0 : write(ours_[0].get(), unsent_.data(), unsent_.size());
    if (size > 0 || errno == EPIPE) unsent_.erase(0, static_cast<std::size_t>(size));
  }

  static std::string read_some(Fd& pipe) {
    std::array<char, 64 << 10> block;
    const ssize_t size = read(pipe.get(), block.data(), block.size());
    if (size == 0) pipe.reset();
    return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
  }

  void remark(const std::string& text) {
    remarks_ += text;
    remarks_.erase(0, remarks_.size() - std::min(remarks_.size(), kLongestRemarks));
  }

  pid_t pid_ = 0;
  std::array<Fd, 3> ours_;
  std::string unsent_;
  std::string received_;
  std::size_t searched_ = 0;  // No line ends before this.
  std::string remarks_;
};

}  // namespace

Result<std::unique_ptr<Transport>> start_program(const Json& server) {
  for (const auto& [name, value] : server.at("environment").items())
    setenv(name.c_str(), value.get<std::string>().c_str(), 1);
  auto program = std::make_unique<Program>();
  TRY(program->start(server.at("command")));
  return program;
}

}  // namespace licol::agent::mcp
