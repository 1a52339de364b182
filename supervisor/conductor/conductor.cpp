#include "supervisor/conductor/conductor.h"

#include <sys/socket.h>

#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "supervisor/conductor/catalogue.h"
#include "supervisor/conductor/chat.h"
#include "supervisor/conductor/context.h"
#include "supervisor/conductor/delegation.h"
#include "supervisor/conductor/examiner.h"
#include "supervisor/conductor/plan.h"
#include "supervisor/host/digest.h"
#include "supervisor/run/ending.h"

namespace licol::conductor {
namespace {

constexpr int kPatienceWithLoopMs = 5000;
constexpr const char* kHowToResume = "`licol agent -c` goes on from here";

template <typename T>
T value_or(const std::optional<policy::Setting<T>>& setting, T otherwise) {
  return setting ? setting->value : otherwise;
}

protocol::Briefing briefing_for(const Brief& brief, const std::string& stand_in,
                                const policy::Policy& policy) {
  const policy::Loop& loop = policy.agent.loop;
  const std::string& provider = loop.provider.value().value;
  return {.provider = provider,
          .model = loop.model.value().value,
          .base_url = value_or<std::string>(policy.agent.base_url, ""),
          .key = stand_in,
          .reasoning = value_or<std::string>(loop.reasoning, ""),
          .context_tokens =
              value_or<std::uint64_t>(loop.context_tokens, provider == "anthropic" ? 200'000 : 128'000),
          .output_tokens = value_or<std::uint64_t>(loop.output_tokens, 0),
          .is_interactive = brief.occasion.is_interactive,
          .prints_json = brief.prints_json,
          .asks_before_edits = loop.mode.value == policy::Mode::ask,
          .history = brief.history};
}

journal::Ending ending_of_halt(const Error& error) {
  const std::vector<std::string> notes{error.message, kHowToResume};
  switch (error.kind) {
    case ErrorKind::other: break;
    case ErrorKind::budget:
    case ErrorKind::out_of_retries:
    case ErrorKind::stuck: return {RunStatus::budget, kExitUnverified, notes};
    case ErrorKind::checks_failed: return {RunStatus::failed, kExitUnverified, notes};
    case ErrorKind::not_approved: return {RunStatus::refused, kExitNotExecutable, notes, true};
    case ErrorKind::model_failed: return {RunStatus::failed, kExitRefused, notes};
    case ErrorKind::interrupted:
      return {RunStatus::unverified, kExitForSignal + SIGINT, {"the run was interrupted", kHowToResume}};
  }
  return {RunStatus::crashed, kExitRefused, notes};
}

Result<> submit_recorded_prompt(Crew& crew) {
  std::deque<std::string>& prompts = crew.recording->prompts;
  const std::string prompt = prompts.empty() ? "Go on." : prompts.front();
  if (!prompts.empty()) prompts.pop_front();
  return crew.submit_prompt(prompt);
}

Result<> see_work_through(Crew& crew, const Brief& brief, const Account& account, git::Shell& git) {
  TRY(crew.start_session(brief.resumes.empty() ? "startup" : "resume"));
  if (const std::string prompt = crew.dialogue.progress().pending_prompt; !prompt.empty())
    TRY(crew.submit_prompt(prompt));
  if (crew.recording != nullptr && !crew.recording->prompts.empty()) TRY(submit_recorded_prompt(crew));
  TRY(follow_plan(crew));
  if (brief.occasion.is_interactive) return hold_chat(crew, account, git);
  // Whatever the checks had said in between.
  while (crew.recording != nullptr && !crew.recording->replies.at("").empty()) {
    if (!crew.dialogue.awaits_model()) TRY(submit_recorded_prompt(crew));
    TRY(crew.work());
  }
  return work_until_verified(crew);
}

bool has_hung_up(int socket, int patience_ms) {
  pollfd gone{socket, POLLRDHUP, 0};
  return poll(&gone, 1, patience_ms) == 1;
}

}  // namespace

Json describe_agent(const policy::Loop& loop, const Brief& brief) {
  Json fields{{"provider", loop.provider.value().value},
              {"model", loop.model.value().value},
              {"mode", name_of(loop.mode.value)}};
  if (!brief.resumes.empty()) fields["resumes"] = brief.resumes;
  return fields;
}

Conductor::Conductor(Run& run, const AgentJails& jails, Brief& brief, Transcript& transcript,
                     const Account& account, git::Shell& git, std::string stand_in)
    : run_(run),
      jails_(jails),
      brief_(brief),
      transcript_(transcript),
      account_(account),
      git_(git),
      stand_in_(std::move(stand_in)),
      door_(run.cells().main().jail.take_shim_socket()) {}

Result<> Conductor::start() {
  thread_ = TRY(Thread::start([this] { serve(); }, run_.aborter()));
  return {};
}

void Conductor::close() {
  if (!thread_) return;
  send_signal(run_.cells().main().confinement.init, SIGKILL);
  shutdown(door_.get(), SHUT_RDWR);
  thread_.join();
}

void Conductor::serve() {
  pollfd knock{door_.get(), POLLIN, 0};
  poll(&knock, 1, -1);
  protocol::Link link{Fd(accept4(door_.get(), nullptr, nullptr, SOCK_CLOEXEC))};
  if (link.fd() < 0) return run_.cells().main().jail.signal_command(SIGKILL);
  const Result<> conducted = catching([&] { return conduct(link); });
  if (!conducted && has_hung_up(link.fd(), 0)) return;
  if (halted_by(conducted, ErrorKind::out_of_retries))
    run_.journal().note("halt", {{"cause", "retries"}, {"message", "the model's server kept failing"}});
  verdict_ = conducted ? ending_of_work() : ending_of_halt(conducted.error());
  std::ignore = link.send(Order{Order::Kind::end});
  // It can still reach the model. After good work it may only be waiting for a slow reader.
  if (!conducted && !has_hung_up(link.fd(), kPatienceWithLoopMs))
    run_.cells().main().jail.signal_command(SIGKILL);
}

Result<> Conductor::conduct(protocol::Link& link) {
  const policy::Policy& policy = run_.policy();
  protocol::Briefing briefing = briefing_for(brief_, stand_in_, policy);
  Dialogue dialogue(link, transcript_, run_.journal());
  Workshop workshop(run_, jails_, link.fd(), briefing.context_tokens);
  Kit kit(run_, jails_, account_.home, workshop, dialogue);
  Crew crew(run_, dialogue, workshop, kit, Budget(policy.agent.loop),
            describe_tools(policy.agent.loop, kit.library, kit.servers.tools()), Bench::tools,
            brief_.recording ? &*brief_.recording : nullptr);

  const Instructions instructions = gather_instructions(policy, account_, workshop);
  if (!instructions.files.empty()) run_.journal().note("instructions", {{"files", instructions.files}});
  briefing.system = system_prompt(policy, workshop.start_folder(), instructions);
  briefing.tools = crew.toolbox.tools();
  briefing.basis = sha256_of(protocol::to_text(
      {briefing.provider, briefing.base_url, briefing.model, briefing.system, briefing.tools}));
  Delegation delegation(crew, door_.get(), briefing, subagent_prompt(workshop.start_folder(), instructions));
  kit.delegate = [&](const auto&... task) { return delegation.run(task...); };
  TRY(dialogue.brief(std::move(briefing)));
  Json start{{"type", "start"}, {"version", 1}, {"run", run_.journal().run().id}};
  start.update(describe_agent(policy.agent.loop, brief_));
  dialogue.show(std::move(start));
  for (const auto* notices : {&instructions.notices, &kit.library.notices, &kit.servers.notices()}) {
    for (const std::string& notice : *notices) dialogue.notify(notice);
  }
  dialogue.leave_note(describe_surroundings(workshop));
  return see_work_through(crew, brief_, account_, git_);
}

journal::Ending Conductor::ending_of_work() const {
  const policy::Policy& policy = run_.policy();
  if (!policy.verify.commands.empty())
    return {RunStatus::passed, 0, {count_of(policy.verify.commands.size(), "check") + " passed"}};
  const auto is_checked = [](const policy::PlanStep& step) {
    return step.task.empty() || !step.verify.empty();
  };
  const bool is_proven = !policy.plan.empty() && std::ranges::all_of(policy.plan, is_checked) &&
                         !transcript_.state().progress.is_unchecked;
  return {is_proven ? RunStatus::passed : RunStatus::unverified, 0};
}

journal::Ending Conductor::verdict(int wait_status) const {
  if (verdict_) return *verdict_;
  const journal::Ending ending = ending_by_status(wait_status);
  if (contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}, ending.signal))
    return {RunStatus::unverified, ending.exit_code, {"the run was interrupted", kHowToResume}};
  return {RunStatus::crashed,
          ending.signal != 0 ? ending.exit_code : kExitRefused,
          {"the agent's loop has ended before its work", kHowToResume}};
}

}  // namespace licol::conductor
