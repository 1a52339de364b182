#include "agent/session/agent_session.h"

#include <sys/socket.h>

#include "agent/session/chat.h"
#include "agent/session/checks.h"
#include "agent/session/plan.h"
#include "agent/session/subagent_runner.h"
#include "agent/session/system_prompt.h"
#include "agent/session/tool_definitions.h"
#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "supervisor/host/digest.h"
#include "supervisor/run/ending.h"

namespace licol::session {
namespace {

constexpr int kTimeoutWithLoopMs = 5000;
constexpr const char* kHowToResume = "`licol agent -c` goes on from here";

template <typename T>
T value_or(const std::optional<policy::Setting<T>>& setting, T otherwise) {
  return setting ? setting->value : otherwise;
}

protocol::LoopConfig loop_config_for(const AgentStart& agent_start, const std::string& stand_in,
                                     const policy::Policy& policy) {
  const policy::LoopSettings& loop = policy.agent.loop;
  const std::string& provider = loop.provider.value().value;
  return {.provider = provider,
          .model = loop.model.value().value,
          .base_url = value_or<std::string>(policy.agent.base_url, ""),
          .key = stand_in,
          .reasoning = value_or<std::string>(loop.reasoning, ""),
          .context_tokens =
              value_or<std::uint64_t>(loop.context_tokens, provider == "anthropic" ? 200'000 : 128'000),
          .output_tokens = value_or<std::uint64_t>(loop.output_tokens, 0),
          .is_interactive = agent_start.start_options.is_interactive,
          .prints_json = agent_start.prints_json,
          .asks_before_edits = loop.mode.value == policy::PermissionMode::ask,
          .history = agent_start.history};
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

Result<> submit_recorded_prompt(AgentInstance& agent) {
  std::deque<std::string>& prompts = agent.recording->prompts;
  const std::string prompt = prompts.empty() ? "Go on." : prompts.front();
  if (!prompts.empty()) prompts.pop_front();
  return agent.submit_prompt(prompt);
}

Result<> do_all_work(AgentInstance& agent, const AgentStart& agent_start, const Account& account,
                     git::Shell& git) {
  TRY(agent.start_session(agent_start.resumes.empty() ? "startup" : "resume"));
  if (const std::string prompt = agent.conversation.progress().pending_prompt; !prompt.empty())
    TRY(agent.submit_prompt(prompt));
  if (agent.recording != nullptr && !agent.recording->prompts.empty()) TRY(submit_recorded_prompt(agent));
  TRY(follow_plan(agent));
  if (agent_start.start_options.is_interactive) return run_chat(agent, account, git);
  // Whatever the checks had said in between.
  while (agent.recording != nullptr && !agent.recording->replies.at("").empty()) {
    if (!agent.conversation.awaits_model()) TRY(submit_recorded_prompt(agent));
    TRY(agent.work());
  }
  return work_until_verified(agent);
}

bool has_hung_up(int socket, int timeout_ms) {
  pollfd gone{socket, POLLRDHUP, 0};
  return poll(&gone, 1, timeout_ms) == 1;
}

}  // namespace

Json describe_agent(const policy::LoopSettings& loop, const AgentStart& agent_start) {
  Json fields{{"provider", loop.provider.value().value},
              {"model", loop.model.value().value},
              {"mode", name_of(loop.mode.value)}};
  if (!agent_start.resumes.empty()) fields["resumes"] = agent_start.resumes;
  return fields;
}

AgentSession::AgentSession(Run& run, const AgentJails& jails, AgentStart& agent_start, Transcript& transcript,
                           const Account& account, git::Shell& git, std::string stand_in)
    : run_(run),
      jails_(jails),
      agent_start_(agent_start),
      transcript_(transcript),
      account_(account),
      git_(git),
      stand_in_(std::move(stand_in)),
      listener_(run.jails().main().init_link.take_shim_socket()) {}

Result<> AgentSession::start() {
  thread_ = TRY(Thread::start([this] { serve(); }, run_.aborter()));
  return {};
}

void AgentSession::close() {
  if (!thread_) return;
  send_signal(run_.jails().main().confinement.init, SIGKILL);
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void AgentSession::serve() {
  pollfd incoming{listener_.get(), POLLIN, 0};
  poll(&incoming, 1, -1);
  protocol::Link link{Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))};
  if (link.fd() < 0) return run_.jails().main().init_link.signal_command(SIGKILL);
  const Result<> outcome = catching([&] { return run_session(link); });
  if (!outcome && has_hung_up(link.fd(), 0)) return;
  if (halted_by(outcome, ErrorKind::out_of_retries))
    run_.journal().note("halt", {{"cause", "retries"}, {"message", "the model's server kept failing"}});
  verdict_ = outcome ? ending_of_work() : ending_of_halt(outcome.error());
  std::ignore = link.send(LoopOrder{LoopOrder::Kind::end});
  // It can still reach the model. After good work it may only be waiting for a slow reader.
  if (!outcome && !has_hung_up(link.fd(), kTimeoutWithLoopMs))
    run_.jails().main().init_link.signal_command(SIGKILL);
}

Result<> AgentSession::run_session(protocol::Link& link) {
  const policy::Policy& policy = run_.policy();
  protocol::LoopConfig loop_config = loop_config_for(agent_start_, stand_in_, policy);
  LiveConversation conversation(link, transcript_, run_.journal());
  ToolRunner tool_runner(run_, jails_, link.fd(), loop_config.context_tokens);
  Extensions extensions(run_, jails_, account_.home, tool_runner, conversation);
  AgentInstance agent(run_, conversation, tool_runner, extensions, Budget(policy.agent.loop),
                      describe_tools(policy.agent.loop, extensions.library, extensions.servers.tools()),
                      JailRole::tools, agent_start_.recording ? &*agent_start_.recording : nullptr);

  const Instructions instructions = gather_instructions(policy, account_, tool_runner);
  if (!instructions.files.empty()) run_.journal().note("instructions", {{"files", instructions.files}});
  loop_config.system = system_prompt(policy, tool_runner.start_folder(), instructions);
  loop_config.tools = agent.dispatcher.tools();
  loop_config.basis =
      sha256_of(protocol::to_text({loop_config.provider, loop_config.base_url, loop_config.model,
                                   loop_config.system, loop_config.tools}));
  SubagentRunner subagents(agent, listener_.get(), loop_config,
                           subagent_prompt(tool_runner.start_folder(), instructions));
  extensions.delegate = [&](const auto&... task) { return subagents.run(task...); };
  TRY(conversation.configure(std::move(loop_config)));
  Json start{{"type", "start"}, {"version", 1}, {"run", run_.journal().run().id}};
  start.update(describe_agent(policy.agent.loop, agent_start_));
  conversation.show(std::move(start));
  for (const auto* notices :
       {&instructions.notices, &extensions.library.notices, &extensions.servers.notices()}) {
    for (const std::string& notice : *notices) conversation.notify(notice);
  }
  conversation.leave_note(describe_surroundings(tool_runner));
  return do_all_work(agent, agent_start_, account_, git_);
}

journal::Ending AgentSession::ending_of_work() const {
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

journal::Ending AgentSession::verdict(int wait_status) const {
  if (verdict_) return *verdict_;
  const journal::Ending ending = ending_by_status(wait_status);
  if (contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}, ending.signal))
    return {RunStatus::unverified, ending.exit_code, {"the run was interrupted", kHowToResume}};
  return {RunStatus::crashed,
          ending.signal != 0 ? ending.exit_code : kExitRefused,
          {"the agent's loop has ended before its work", kHowToResume}};
}

}  // namespace licol::session
