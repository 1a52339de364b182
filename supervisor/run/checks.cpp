#include "supervisor/run/checks.h"

#include "sandbox/os/files.h"
#include "supervisor/host/messages.h"
#include "supervisor/run/limits.h"
#include "supervisor/run/pipes.h"
#include "supervisor/run/run.h"

namespace licol {
namespace {

class Examiner final : public Patron {
 public:
  Examiner(const Fd& interrupted, OutputRelay& output) : interrupted_(interrupted), output_(output) {}

  [[nodiscard]] int fd() const override { return interrupted_.get(); }
  [[nodiscard]] bool is_interrupted() const {
    pollfd raised{fd(), POLLIN, 0};
    return poll(&raised, 1, 0) == 1;
  }
  void complete(journal::Ending& ending) override { ending.output = output_.take_tail(); }

 private:
  const Fd& interrupted_;
  OutputRelay& output_;
};

Result<Call> call_for(const std::string& line, const Cell& cell, const Staff& staff, const Fd& output) {
  const sandbox::CommandSpec& jail = cell.spec.command;
  const std::vector<std::string> words{"sh", "-c", line};
  Call call{.start = {"check", words, line, jail.folder},
            .spec = {"/bin/sh", words, jail.environment, jail.folder},
            .typed = staff.rules.judge_typed(words)};
  auto [no_input, unused] = TRY(make_pipe());
  call.streams.push_back(std::move(no_input));
  while (call.streams.size() < 3)
    call.streams.emplace_back() = TRY(Fd::adopt(fcntl(output.get(), F_DUPFD_CLOEXEC, 0), "start a check"));
  return call;
}

}  // namespace

journal::Ending run_checks(const Cell& cell, daemon::KeeperLink& keeper, Staff& staff,
                           const Fd& interrupted) {
  auto pipe = make_pipe();
  if (!pipe) return {"crashed", kExitRefused, {pipe.error().message}};
  OutputRelay output;
  std::thread relay = output.start(std::move(pipe->reader), STDERR_FILENO);
  Calls calls(cell.jail, keeper, staff, Calls::Of::checks);
  Examiner examiner(interrupted, output);
  journal::Ending verdict{"passed", 0};
  for (const auto& [line, origin] : staff.policy.verify.commands) {
    if (examiner.is_interrupted()) break;
    auto call = call_for(line, cell, staff, pipe->writer);
    const journal::Ending ending = call ? calls.run(std::move(*call), examiner)
                                        : journal::Ending{"crashed", kExitRefused, {call.error().message}};
    if (ending.exit_code == 0) continue;
    verdict.notes.insert(verdict.notes.end(), ending.notes.begin(), ending.notes.end());
    verdict.notes.push_back(fmt::format("the check {} ({}) failed with exit code {}",
                                        staff.record.shown({.action = "exec", .target = line}),
                                        describe(origin), ending.exit_code));
    verdict.status = "failed";
    verdict.exit_code = kExitUnverified;
  }
  const sandbox::Report cleared = cell.jail.kill_all();
  pipe->writer.reset();
  relay.join();
  if (cleared.kind == sandbox::Report::Kind::timed_out && verdict.exit_code != 0)
    return {"timeout", kExitTimedOut, {describe_timeout(staff.policy.limits.time, {})}};
  if (verdict.exit_code == 0)
    verdict.notes.push_back(count_of(staff.policy.verify.commands.size(), "check") + " passed");
  return verdict;
}

}  // namespace licol
