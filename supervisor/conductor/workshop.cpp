#include "supervisor/conductor/workshop.h"

#include <sys/eventfd.h>

#include <csignal>
#include <future>

#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/protocol/printable.h"

namespace licol::conductor {
namespace {

constexpr std::int64_t kRoomForOutput = 1 << 30;
constexpr std::size_t kLargestResult = 50'000;
constexpr std::size_t kLargestToolReply = 8 << 20;  // licol-tool keeps far below it by itself.
constexpr const char* kOutputFolder = "output";

Fd copy_of(int fd) {
  return Fd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

Result<> end_all_in(const Cell& cell) {
  const sandbox::Report cleared = cell.jail.kill_all();
  if (cleared.kind != sandbox::Report::Kind::cleared) return fail("a jail has ended");
  return {};
}

}  // namespace

std::string Outcome::report(bool gives_exit_code) const {
  std::string text = output;
  const auto add_line = [&](const std::string& line) {
    text.append(text.empty() || text.ends_with('\n') ? "" : "\n") += line;
  };
  for (const std::string& note : ending.notes) add_line("licol: " + valid_utf8(note));
  if (gives_exit_code || (text.empty() && ending.exit_code != 0))
    add_line(fmt::format("[exit code {}]", ending.exit_code));
  return trim(text).empty() ? "[only white space]" : text;
}

class Workshop::Errand final : public Patron {
 public:
  Errand(const Workshop& workshop, const Job& job, Capture& capture)
      : workshop_(workshop), job_(job), capture_(capture) {}

  [[nodiscard]] int fd() const override { return workshop_.interrupt_; }
  [[nodiscard]] Fd process() const override { return copy_of(fd()); }

  [[nodiscard]] Result<std::optional<journal::Decision>> admit(std::uint64_t step) override {
    outcome.step = step;
    if (is_command()) capture_.keep_in(join(workshop_.run_.journal().run().folder, artifact()));
    return workshop_.admit(job_, step);
  }

  void complete(journal::Ending& ending) override {
    auto [excerpt, has_file, is_file_whole] = capture_.finish();
    if (ending.signal == SIGKILL && workshop_.is_interrupted())
      ending.notes.emplace_back("it was interrupted, and may have done part of its work");
    outcome.ending = ending;
    outcome.output = std::move(excerpt);
    if (job_.after) job_.after(outcome);
    ending.notes = outcome.ending.notes;
    if (is_command() || ending.exit_code != 0) ending.output = outcome.output;
    if (has_file) ending.artifact = artifact();
    if (!is_file_whole)
      ending.notes.emplace_back("not all of the output is kept, as it is past a cap or the disk is full");
  }

  Outcome outcome;

 private:
  [[nodiscard]] bool is_command() const { return !job_.start.line.empty(); }
  [[nodiscard]] std::string artifact() const { return fmt::format("{}/{}.txt", kOutputFolder, outcome.step); }

  const Workshop& workshop_;
  const Job& job_;
  Capture& capture_;
};

Workshop::Workshop(Run& run, const AgentJails& jails, int interrupt, std::uint64_t context_tokens)
    : run_(run),
      interrupt_(interrupt),
      // About an eighth of the context.
      most_bytes_(std::min<std::size_t>(kLargestResult, context_tokens / 2)),
      benches_{{Bench::tools, jails.tools},
               {Bench::checks, run.cells().checks()},
               {Bench::hooks, jails.hooks},
               {Bench::readers, jails.readers}},
      room_for_output_(kRoomForOutput),
      closing_(eventfd(0, EFD_CLOEXEC)) {
  std::erase_if(benches_, [](const auto& bench) { return bench.second == nullptr; });
  for (const auto& [bench, cell] : benches_)
    calls_.try_emplace(
        bench, run.calls_in(*cell, bench == Bench::tools || bench == Bench::readers ? Calls::Of::tools
                                                                                    : Calls::Of::checks));
  if (const Cell* checks = run.cells().checks())
    checks_scratch_ = view::Scratch::hold(*checks->root, checks->spec.view.mounts);
  mkdir(join(run.journal().run().folder, kOutputFolder).c_str(), 0700);
}

Workshop::~Workshop() {
  eventfd_write(closing_.get(), 1);
}

Job Workshop::shell_job(StepKind kind, const std::string& line, const std::string& folder) const {
  // A check runs as it does under `licol run`.
  const std::vector<std::string> words{
      kind == StepKind::check || !exists("/bin/bash") ? "/bin/sh" : "/bin/bash", "-c", line};
  const std::size_t lines = run_.policy().limits.tool_output_lines.value().value;
  return {.start = {kind, words, line, folder},
          .words = words,
          .bench = kind == StepKind::check ? Bench::checks : Bench::tools,
          .excerpt = {Excerpt::End::last, lines, most_bytes_, most_bytes_ / 2},
          .typed = run_.command_rules().judge_line(line)};
}

Job Workshop::tool_job(const std::string& tool, journal::Json arguments) const {
  arguments.emplace("most_bytes", most_bytes_);
  return {.start = {.folder = start_folder()},
          .words = {kToolProgram, tool},
          .input = protocol::to_text(arguments),
          .excerpt = {Excerpt::End::first, kLargestToolReply, kLargestToolReply, kLargestToolReply}};
}

Result<std::shared_ptr<Capture>> Workshop::capture(Fd pipe, Excerpt::Size size) {
  fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  const std::scoped_lock lock(mutex_);
  captures_.remove_if([](const std::shared_ptr<Capture>& earlier) { return earlier->is_over(); });
  auto capture = std::make_shared<Capture>(std::move(pipe), size, room_for_output_);
  TRY(capture->start(closing_.get(), run_.aborter()));
  return captures_.emplace_back(std::move(capture));
}

Outcome Workshop::run(Job job) {
  Call call{.start = job.start,
            .spec = {job.words.front(), job.words, benches_.at(job.bench)->spec.command.environment,
                     job.start.folder},
            .typed = job.typed,
            .time_limit = job.time_limit};
  Pipe output = make_pipe().value_or(Pipe{});
  const int writer = output.writer.get();
  call.streams.push_back(memory_file(job.input).value_or(Fd()));
  call.streams.push_back(std::move(output.writer));
  // What is no step is read by licol itself, and an explanation must not get into it.
  const bool has_own_errors = job.start.kind == StepKind::none || job.keeps_errors_apart;
  const Fd errors = has_own_errors ? memory_file("").value_or(Fd()) : Fd();
  call.streams.push_back(copy_of(has_own_errors ? errors.get() : writer));
  const auto captured = std::ranges::count(call.streams, -1, &Fd::get) > 0
                            ? fail("licol has too many files open")
                            : capture(std::move(output.reader), job.excerpt);
  if (!captured) {
    Outcome failed{
        .ending = {RunStatus::crashed, kExitRefused, {"it did not run: " + captured.error().message}}};
    if (job.after) job.after(failed);
    return failed;
  }
  Errand errand(*this, job, **captured);
  calls_.at(job.bench)->run(std::move(call), errand);
  if (job.keeps_errors_apart) {
    std::string& text = errand.outcome.errors;
    text.resize(most_bytes_);
    text.resize(
        static_cast<std::size_t>(std::max<ssize_t>(pread(errors.get(), text.data(), text.size(), 0), 0)));
  }
  return std::move(errand.outcome);
}

Result<std::optional<journal::Decision>> Workshop::admit(const Job& job, std::uint64_t step) const {
  if (job.before) TRY(job.before(step));
  std::optional<journal::Decision> question = job.question;
  if (!question) return std::nullopt;
  question->actor.step = step;
  return ask(*question, job.start.folder);
}

std::optional<journal::Decision> Workshop::ask(const journal::Decision& about,
                                               const std::string& folder) const {
  const auto answer = std::make_shared<std::promise<std::optional<journal::Decision>>>();
  auto answered = answer->get_future();
  run_.desk().ask({about, folder}, copy_of(interrupt_),
                  [answer](const auto& refusal) { answer->set_value(refusal); });
  return answered.get();
}

Result<> Workshop::end_tools() const {
  for (const Cell* cell : run_.cells().all()) {
    if (cell != &run_.cells().main() && cell != run_.cells().checks()) TRY(end_all_in(*cell));
  }
  return {};
}

Result<> Workshop::end_checks() const {
  TRY(end_all_in(*benches_.at(Bench::checks)));
  return checks_scratch_.and_then([](const view::Scratch& scratch) { return scratch.renew(); });
}

Result<> Workshop::open_hosts_of_step(std::size_t number) const {
  for (const auto& [bench, cell] : benches_) {
    TRY(cell->gateway->enter_step(number, cell->confinement.init, *cell->clerk));
  }
  return {};
}

Result<> Workshop::check_is_standing() const {
  if (has_ended(benches_.at(Bench::tools)->confinement.init)) return fail("the tool jail has ended");
  return {};
}

bool Workshop::is_interrupted() const {
  pollfd raised{interrupt_, POLLIN, 0};
  return poll(&raised, 1, 0) == 1;
}

}  // namespace licol::conductor
