#include "supervisor/secrets/stand_ins/key_command.h"

#include <poll.h>

#include <csignal>

#include "policy/extensions/extensions.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/signals.h"
#include "sandbox/os/text.h"
#include "supervisor/host/host_program.h"
#include "supervisor/host/resolve.h"

namespace licol::network {
namespace {

constexpr int kKeyCommandSeconds = 120;  // A password manager may wait for a fingerprint.

}  // namespace

Result<std::string> run_key_command(const std::string& line, const policy::Policy& policy,
                                    const Variables& host) {
  // A read-only workspace counts too, as an earlier run may have written it.
  const IsWritable is_writable = [&](const std::string& real) {
    return is_within(real, policy.workspace) ||
           std::ranges::any_of(policy.files.write, [&](const policy::PathGrant& grant) {
             return is_within(real, resolve_as_far_as_possible(grant.value).path);
           });
  };
  for (const std::string& script :
       policy::scripts_in(line, {.workspace = "/", .home = value_of(host, "HOME")}).paths) {
    if (is_in_a_jails_reach(script, is_writable))
      return fail("a jail can write {}; keep it outside the workspace and every writable folder", script);
  }
  const std::array<std::string, 3> words{"/bin/sh", "-c", line};
  const std::vector<std::string> variables = environment_out_of_reach(host, is_writable);
  const std::vector<char*> arguments = c_array(words);
  const std::vector<char*> environment = c_array(variables);
  // Standard input is the jail's. A prompt for a passphrase uses the terminal.
  const Fd input = TRY(open_at(AT_FDCWD, "/dev/null", O_RDONLY));
  const Fd output = TRY(memory_file(""));
  const sigset_t no_signals = signal_set({});
  const Child child = TRY(spawn(0, words[0], [&] {
    if (chdir("/") != 0 || dup2(input.get(), STDIN_FILENO) < 0 || dup2(output.get(), STDOUT_FILENO) < 0)
      return;
    if (close_range(STDERR_FILENO + 1, ~0U, 0) != 0 || sigprocmask(SIG_SETMASK, &no_signals, nullptr) != 0)
      return;
    execve(arguments[0], arguments.data(), environment.data());
  }));
  pollfd ended{child.handle.get(), POLLIN, 0};
  const bool is_late = TEMP_FAILURE_RETRY(poll(&ended, 1, kKeyCommandSeconds * 1000)) != 1;
  if (is_late) send_signal(child.handle, SIGKILL);
  const int status = TRY(wait_for(child));
  if (is_late) return fail("it has not ended within {} seconds", kKeyCommandSeconds);
  if (status != 0)
    return fail("it has exited {}; it runs in the folder /, without the workspace on PATH", status);
  return read_file(AT_FDCWD, proc_path(output.get()));
}

}  // namespace licol::network
