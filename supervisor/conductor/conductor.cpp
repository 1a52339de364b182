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
#include "supervisor/host/messages.h"
#include "supervisor/run/ending.h"

namespace licol::conductor {
namespace {

constexpr int kPatienceWithLoopMs = 5000;
constexpr const char* kHowToResume = "`licol agent -c` goes on from here";

template <typename T>
T value_or(const std::optional<policy::Setting<T>>& setting, T otherwise) {
  return setting ? setting->value : otherwise;
}

protocol::Briefing briefing_for(const Commission& commission, const policy::Policy& policy) {
  const policy::Loop& loop = policy.agent.loop;
  const std::string& provider = loop.provider.value().value;
  return {.provider = provider,
          .model = loop.model.value().value,
          .base_url = value_or<std::string>(policy.agent.base_url, ""),
          .key = commission.stand_in(policy),
          .reasoning = value_or<std::string>(loop.reasoning, ""),
          .context_tokens =
              value_or<std::uint64_t>(loop.context_tokens, provider == "anthropic" ? 200'000 : 128'000),
          .output_tokens = value_or<std::uint64_t>(loop.output_tokens, 0),
          .is_interactive = commission.brief.occasion.is_interactive,
          .prints_json = commission.brief.prints_json,
          .asks_before_edits = loop.mode.value == policy::Mode::ask,
          .history = commission.brief.history};
}

journal::Ending ending_of_halt(const Error& error) {
  const std::vector<std::string> notes{error.message, kHowToResume};
  switch (static_cast<Halt>(std::min(error.code, 0))) {
    case Halt::budget:
    case Halt::out_of_retries:
    case Halt::stuck: return {"budget", kExitUnverified, notes};
    case Halt::checks_failed: return {"failed", kExitUnverified, notes};
    case Halt::not_approved: return {"refused", kExitNotExecutable, notes, true};
    case Halt::model_failed: return {"failed", kExitRefused, notes};
    case Halt::interrupted:
      return {"unverified", kExitForSignal + SIGINT, {"the run was interrupted", kHowToResume}};
  }
  return {"crashed", kExitRefused, notes};
}

Result<> submit_recorded_prompt(const Crew& crew) {
  std::deque<std::string>& prompts = crew.recording->prompts;
  const std::string prompt = prompts.empty() ? "Go on." : prompts.front();
  if (!prompts.empty()) prompts.pop_front();
  return submit_prompt(crew, prompt);
}

Result<> see_work_through(const Crew& crew, const Commission& commission) {
  TRY(start_session(crew, commission.brief.resumes.empty() ? "startup" : "resume"));
  if (const std::string prompt = crew.dialogue.progress().pending_prompt; !prompt.empty())
    TRY(submit_prompt(crew, prompt));
  if (crew.recording != nullptr && !crew.recording->prompts.empty()) TRY(submit_recorded_prompt(crew));
  TRY(follow_plan(crew));
  if (commission.brief.occasion.is_interactive) return hold_chat(crew, commission.account, commission.git);
  // Whatever the checks had said in between.
  while (crew.recording != nullptr && !crew.recording->replies.at("").empty()) {
    if (!crew.dialogue.awaits_model()) TRY(submit_recorded_prompt(crew));
    TRY(have_model_work(crew));
  }
  return work_until_verified(crew);
}

bool has_hung_up(int socket, int patience_ms) {
  pollfd gone{socket, POLLRDHUP, 0};
  return poll(&gone, 1, patience_ms) == 1;
}

}  // namespace

Conductor::Conductor(Commission& commission, Cells& cells, daemon::KeeperLink& keeper, Staff& staff)
    : commission_(commission),
      cells_(cells),
      keeper_(keeper),
      staff_(staff),
      door_(cells.main.jail.take_shim_socket()),
      thread_(quiet_thread([this] { serve(); })) {}

void Conductor::close() {
  if (!thread_.joinable()) return;
  send_signal(cells_.main.confinement.init, SIGKILL);
  shutdown(door_.get(), SHUT_RDWR);
  thread_.join();
}

void Conductor::serve() {
  pollfd knock{door_.get(), POLLIN, 0};
  poll(&knock, 1, -1);
  protocol::Link link{Fd(accept4(door_.get(), nullptr, nullptr, SOCK_CLOEXEC))};
  if (link.fd() < 0) return cells_.main.jail.signal_command(SIGKILL);
  Result<> conducted;
  try {
    conducted = conduct(link);
  } catch (const std::exception& error) {
    conducted = fail("{}", error.what());
  }
  if (!conducted && has_hung_up(link.fd(), 0)) return;
  if (halted_by(conducted, Halt::out_of_retries))
    staff_.record.note("halt", {{"cause", "retries"}, {"message", "the model's server kept failing"}});
  verdict_ = conducted ? ending_of_work() : ending_of_halt(conducted.error());
  std::ignore = link.send(Order{Order::Kind::end});
  // It can still reach the model. After good work it may only be waiting for a slow reader.
  if (!conducted && !has_hung_up(link.fd(), kPatienceWithLoopMs)) cells_.main.jail.signal_command(SIGKILL);
}

Result<> Conductor::conduct(protocol::Link& link) {
  const policy::Policy& policy = staff_.policy;
  protocol::Briefing briefing = briefing_for(commission_, policy);
  Dialogue dialogue(link, commission_.transcript.value(), staff_.record);
  Workshop workshop(cells_, keeper_, staff_, link.fd(), briefing.context_tokens);
  Budget budget(policy.agent.loop);
  const Library library = gather_library(policy, commission_.account.home, workshop);
  const Hooks hooks(staff_, workshop, dialogue);
  Servers servers(cells_, keeper_, staff_, workshop, commission_.server_settings);
  std::optional<Delegation> delegation;
  const Kit kit{hooks, servers, library,
                [&](const auto&... task) { return delegation.value().run(task...); }};
  Toolbox toolbox(staff_, workshop, dialogue, budget, kit,
                  describe_tools(policy.agent.loop, library, servers.tools()));
  std::optional<Recording>& recording = commission_.brief.recording;
  const Crew crew{staff_, dialogue, workshop, budget, toolbox, recording ? &*recording : nullptr};

  const Instructions instructions = gather_instructions(policy, commission_.account, workshop);
  if (!instructions.files.empty()) staff_.record.note("instructions", {{"files", instructions.files}});
  briefing.system = system_prompt(policy, workshop.start_folder(), instructions);
  briefing.tools = toolbox.tools();
  briefing.basis = sha256_of(protocol::to_text(
      {briefing.provider, briefing.base_url, briefing.model, briefing.system, briefing.tools}));
  delegation.emplace(crew, door_.get(), briefing, subagent_prompt(workshop.start_folder(), instructions));
  TRY(dialogue.brief(std::move(briefing)));
  Json start{{"type", "start"}, {"version", 1}, {"run", staff_.record.run().id}};
  start.update(commission_.describe(policy.agent.loop));
  dialogue.show(std::move(start));
  for (const auto* notices : {&instructions.notices, &library.notices, &servers.notices()}) {
    for (const std::string& notice : *notices) dialogue.notify(notice);
  }
  dialogue.leave_note(describe_surroundings(workshop));
  return see_work_through(crew, commission_);
}

journal::Ending Conductor::ending_of_work() const {
  const policy::Policy& policy = staff_.policy;
  if (!policy.verify.commands.empty())
    return {"passed", 0, {count_of(policy.verify.commands.size(), "check") + " passed"}};
  const auto is_checked = [](const policy::PlanStep& step) {
    return step.task.empty() || !step.verify.empty();
  };
  const bool is_proven = !policy.plan.empty() && std::ranges::all_of(policy.plan, is_checked) &&
                         !commission_.transcript.value().state().progress.is_unchecked;
  return {is_proven ? "passed" : "unverified", 0};
}

journal::Ending Conductor::verdict(int wait_status) const {
  if (verdict_) return *verdict_;
  const journal::Ending ending = ending_by_status(wait_status);
  if (contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}, ending.signal))
    return {"unverified", ending.exit_code, {"the run was interrupted", kHowToResume}};
  return {"crashed",
          ending.signal != 0 ? ending.exit_code : kExitRefused,
          {"the agent's loop has ended before its work", kHowToResume}};
}

}  // namespace licol::conductor
