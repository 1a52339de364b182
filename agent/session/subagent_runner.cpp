#include "agent/session/subagent_runner.h"

#include <poll.h>
#include <sys/socket.h>

#include "supervisor/host/digest.h"

namespace licol::session {

Result<Fd> SubagentRunner::spawn_loop() {
  constexpr int kTimeoutMs = 30'000;
  const std::scoped_lock lock(spawning_);
  TRY(lead_.conversation.order(LoopOrder::Kind::spawn_loop));
  std::array<pollfd, 2> watched{{{listener_, POLLIN, 0}, {lead_.tool_runner.interrupt(), POLLIN, 0}}};
  poll(watched.data(), watched.size(), kTimeoutMs);
  if (watched[0].revents == 0) return halt(ErrorKind::interrupted, "it did not start");
  return Fd::adopt(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC), "reach the sub-agent's loop");
}

Result<std::string> SubagentRunner::run(const std::string& call, const std::string& name,
                                        const std::string& prompt) {
  Extensions& extensions = lead_.dispatcher.extensions();
  const Subagent& subagent = extensions.library.subagents.at(name);
  Fd socket = TRY(spawn_loop());
  protocol::Link link(std::move(socket));
  Transcript transcript = lead_.conversation.transcript_aside();
  LiveConversation conversation(link, transcript, lead_.run.journal(), {&lead_.conversation, name, call});
  AgentInstance agent(lead_.run, conversation, lead_.tool_runner, extensions,
                      Budget(lead_.budget, subagent.model, subagent.most_turns),
                      subagent.narrow(lead_.dispatcher.tools()),
                      subagent.is_read_only ? JailRole::readers : JailRole::tools, lead_.recording);

  protocol::LoopConfig loop_config = loop_config_;
  loop_config.is_subagent = true;
  loop_config.is_interactive = loop_config.asks_before_edits = false;
  loop_config.history.clear();
  loop_config.model = subagent.model;
  loop_config.tools = agent.dispatcher.tools();
  loop_config.system = fmt::format(
      "{}\n\nAnother agent has given you this task, and sees only your last message.{}\n{}",
      subagent.instructions, subagent.is_read_only ? " You cannot change the workspace." : "", system_);
  loop_config.basis = sha256_of(loop_config.basis + name);
  TRY(conversation.configure(std::move(loop_config)));

  const HookRuling ruling = TRY(extensions.hooks.fire("SubagentStart", {name}, conversation.identity()));
  if (!ruling.context.empty()) conversation.leave_note(ruling.context);
  TRY(conversation.add_prompt(prompt));
  TRY(agent.work());
  return conversation.awaits_model() ? "[it has said nothing]" : text_of(conversation.messages().back());
}

}  // namespace licol::session
