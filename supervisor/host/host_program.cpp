#include "supervisor/host/host_program.h"

#include <fcntl.h>

#include <csignal>

#include <fmt/format.h>

#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol {

bool is_in_a_jails_reach(std::string_view path, const IsWritable& is_writable) {
  if (!path.starts_with('/')) return true;
  const Resolved resolved = resolve_as_far_as_possible(std::string(path));
  return is_writable(resolved.path) ||
         std::ranges::any_of(resolved.links, [&](const Link& link) { return is_writable(link.path); });
}

std::vector<std::string> environment_out_of_reach(const Variables& host, const IsWritable& is_writable) {
  const auto is_unsafe = [&](std::string_view path) { return is_in_a_jails_reach(path, is_writable); };
  std::vector<std::string> environment;
  for (auto [name, value] : host) {
    if (name.ends_with("PATH")) {
      std::vector<std::string_view> folders = split(value, ":");
      std::erase_if(folders, is_unsafe);
      value = fmt::format("{}", fmt::join(folders, ":"));
    }
    const bool leads_in = value.starts_with('/') && !name.ends_with("PATH") && is_unsafe(value);
    if (!value.empty() && !leads_in) environment.push_back(name + '=' + value);
  }
  return environment;
}

std::string output_of(std::vector<std::string> words, const std::vector<std::string>& variables,
                      const std::string& input) {
  constexpr int kTimeoutMs = 20'000;
  words.insert(words.begin(), "/usr/bin/env");
  const Fd given = memory_file(input).value_or(Fd());
  const Fd output = memory_file("").value_or(Fd());
  const Fd null(open("/dev/null", O_WRONLY | O_CLOEXEC));
  const auto program = spawn({words, variables, {given.get(), output.get(), null.get()}, true});
  if (!program) return "";
  if (!has_ended(program->handle, kTimeoutMs)) send_signal(program->handle, SIGKILL);
  std::ignore = wait_for(*program);
  return read_file(AT_FDCWD, proc_path(output.get())).value_or("");
}

}  // namespace licol
