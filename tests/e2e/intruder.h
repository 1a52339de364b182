// Makes system calls from inside another process, as a jail that had taken it over could.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <string>
#include <variant>
#include <vector>

namespace licol::test {

class Intruder {
 public:
  // Stops the process's first thread in a system call.
  explicit Intruder(pid_t process);
  Intruder(const Intruder&) = delete;
  Intruder& operator=(const Intruder&) = delete;
  ~Intruder();

  // A text is copied into the process. Returns the call's value, which is minus the errno for a failure.
  [[nodiscard]] long call(long number, const std::vector<std::variant<long, std::string>>& arguments) const;

  // These return "ok", or the name of the errno, and leave no descriptor behind.
  [[nodiscard]] std::string open(const std::string& path, int flags, int folder = -100) const;
  [[nodiscard]] std::string make_socket(int family) const;
  [[nodiscard]] std::string connect(const std::string& path) const;
  // Of a program that is not there, so ENOENT means that it could.
  [[nodiscard]] std::string execute() const;

 private:
  [[nodiscard]] std::string outcome_of(long fd) const;

  pid_t process_;
  user_regs_struct saved_{};
};

// Whether the text is anywhere in the process's writable memory.
bool memory_holds(pid_t process, const std::string& text);

// The names of those among `ancestor` and its descendants whose memory holds it.
[[nodiscard]] std::vector<std::string> processes_holding(pid_t ancestor, const std::string& text);

}  // namespace licol::test
