// `licol verify`. The folder may come from anywhere, so only licol-attest parses what has no good signature.
#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli/commands.h"
#include "supervisor/cli/output_folder.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/encoding/json.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/git/refs.h"
#include "supervisor/host/digest.h"

namespace licol {
namespace {

constexpr int kExitChanged = 1;
constexpr int kExitNotPassed = 2;

// What a link leads to could be another file by the time that the patch is applied.
Result<Fd> open_plain_file(const Fd& folder, const std::string& name) {
  const Status status = TRY(examine(folder.get(), name));
  if (!status.exists()) return fail("{} is missing", name);
  if (status.type() != S_IFREG) return fail("{} is no plain file", name);
  return open_at(folder.get(), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

// Returns what is said of the run.
Result<journal::Json> check_folder(const Fd& folder, const attest::KeyHolder& key,
                                   const std::optional<std::string>& commit) {
  const Fd envelope = TRY(open_plain_file(folder, attest::kAttestationFile));
  const auto statement = read_all(envelope.get(), attest::kLargestEnvelope)
                             .and_then([&](const std::string& text) { return key.work_on(text); })
                             .and_then(attest::read_statement);
  if (!statement) return fail("{}: {}", attest::kAttestationFile, statement.error().message);
  for (const char* name : kOutputFiles) {
    const Fd file = TRY(open_plain_file(folder, name));
    const std::string digest = TRY(sha256_of_file(file.get()));
    if (digest != value_of(statement->files, name)) return fail("{} was changed after it was signed", name);
  }
  const std::string first = protocol::text_at(statement->predicate, "commit");
  if (commit && first != policy::lower_case(*commit))
    return fail("the run started from {}, not from {}", first.empty() ? "no commit" : first, *commit);
  return statement->predicate;
}

std::string describe_run(const journal::Json& run) {
  std::string text;
  const auto add = [&](std::string_view label, const std::string& line) {
    text += fmt::format("{:<9}{}\n", label, printable(line));
  };
  for (const auto& [label, name] :
       {std::pair("run", "run"), {"status", "status"}, {"commit", "commit"}, {"policy", "policy_hash"}}) {
    const std::string value = protocol::text_at(run, name);
    add(label, value.empty() ? "none" : value);
  }
  const journal::Json& checks = protocol::member(run, "checks");
  if (checks.empty()) add("checks", "none");
  for (const journal::Json& check : checks) {
    add("check", fmt::format("{}: {}", protocol::member(check, "exit_code") == 0 ? "passed" : "failed",
                             journal::first_line_of(protocol::text_at(check, "command"))));
  }
  return text;
}

}  // namespace

Result<int> verify_output(UserSession& /*session*/, const Invocation& invocation) {
  if (invocation.commit && !git::is_object_id(policy::lower_case(*invocation.commit)))
    return fail("--commit takes a whole id, as `git rev-parse HEAD` prints it");
  const auto key = TRY(attest::KeyHolder::start(attest::Job::open, invocation.key.value_or("")));
  const Fd folder = TRY(open_at(AT_FDCWD, invocation.file, O_PATH | O_DIRECTORY));
  const auto run = check_folder(folder, *key, invocation.commit);
  if (!run) {
    say_line(run.error().message);
    return kExitChanged;
  }
  TRY(write_all(STDOUT_FILENO, invocation.json ? journal::to_line(*run) + '\n' : describe_run(*run)));
  if (protocol::text_at(*run, "status") == name_of(RunStatus::passed)) return 0;
  say("the folder is as it was signed, but the run has not passed");
  return kExitNotPassed;
}

}  // namespace licol
