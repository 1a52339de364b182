#include "supervisor/run/checks.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/exit_codes.h"
#include "supervisor/run/limits.h"
#include "supervisor/run/output_relay.h"

namespace licol {
namespace {

class CheckClient final : public CallClient {
 public:
  CheckClient(const Fd& interrupted, OutputRelay& output) : interrupted_(interrupted), output_(output) {}

  [[nodiscard]] int fd() const override { return interrupted_.get(); }
  [[nodiscard]] bool is_interrupted() const { return is_ready(fd()); }
  std::optional<std::string> take_output() override { return output_.take_tail(); }

 private:
  const Fd& interrupted_;
  OutputRelay& output_;
};

Result<JailCall> call_for(const std::string& line, const JailHandle& jail, const Run& run, const Fd& output) {
  const sandbox::CommandSpec& settings = jail.spec.command;
  const std::vector<std::string> words{"sh", "-c", line};
  JailCall call{.start = {StepKind::check, words, line, settings.folder},
                .spec = {"/bin/sh", words, settings.environment, settings.folder},
                .typed = run.command_rules().judge_typed(words)};
  auto [no_input, unused] = TRY(make_pipe());
  call.streams.push_back(std::move(no_input));
  while (call.streams.size() < 3)
    call.streams.emplace_back() = TRY(Fd::adopt(fcntl(output.get(), F_DUPFD_CLOEXEC, 0), "start a check"));
  return call;
}

}  // namespace

journal::Ending run_checks(Run& run, const JailHandle& jail, RunObserver& observer, const Fd& interrupted) {
  auto pipe = make_pipe();
  if (!pipe) return {RunStatus::crashed, kExitRefused, {pipe.error().message}};
  OutputRelay output;
  const auto sink = [&](std::string_view bytes) { return observer.on_check_output(bytes); };
  auto relay = output.start(std::move(pipe->reader), sink, -1, run.aborter());
  if (!relay) return {RunStatus::crashed, kExitRefused, {relay.error().message}};
  Fd writer = std::move(pipe->writer);  // Closed before the relay is joined, also after an exception.
  const std::unique_ptr<CallRunner> calls = run.calls_in(jail, CallRunner::Of::checks);
  CheckClient client(interrupted, output);
  journal::Ending verdict{RunStatus::passed, 0};
  for (const auto& [line, origin] : run.policy().verify.commands) {
    if (client.is_interrupted()) break;
    auto call = call_for(line, jail, run, writer);
    const journal::Ending ending =
        call ? calls->run(std::move(*call), client)
             : journal::Ending{RunStatus::crashed, kExitRefused, {call.error().message}};
    if (ending.exit_code == 0) continue;
    verdict.notes.insert(verdict.notes.end(), ending.notes.begin(), ending.notes.end());
    verdict.notes.push_back(fmt::format("the check {} ({}) failed with exit code {}",
                                        run.decisions().shown({.action = Action::exec, .target = line}),
                                        describe(origin), ending.exit_code));
    verdict.status = RunStatus::failed;
    verdict.exit_code = kExitUnverified;
  }
  const sandbox::InitReport cleared = jail.init_link.kill_all();
  writer.reset();
  relay->join();
  if (cleared.kind == sandbox::InitReport::Kind::timed_out && verdict.exit_code != 0)
    return {RunStatus::timeout, kExitTimedOut, {describe_timeout(run.policy().limits.time, {})}};
  if (verdict.exit_code == 0)
    verdict.notes.push_back(count_of(run.policy().verify.commands.size(), "check") + " passed");
  return verdict;
}

}  // namespace licol
