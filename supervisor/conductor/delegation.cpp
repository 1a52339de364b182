#include "supervisor/conductor/delegation.h"

#include <poll.h>
#include <sys/socket.h>

#include "supervisor/host/digest.h"

namespace licol::conductor {

Result<Fd> Delegation::hire() {
  constexpr int kPatienceMs = 30'000;
  const std::scoped_lock lock(hiring_);
  TRY(lead_.dialogue.order(Order::Kind::hire));
  std::array<pollfd, 2> watched{{{door_, POLLIN, 0}, {lead_.workshop.interrupt(), POLLIN, 0}}};
  poll(watched.data(), watched.size(), kPatienceMs);
  if (watched[0].revents == 0) return halt(ErrorKind::interrupted, "it did not start");
  return Fd::adopt(accept4(door_, nullptr, nullptr, SOCK_CLOEXEC), "reach the sub-agent's loop");
}

Result<std::string> Delegation::run(const std::string& call, const std::string& name,
                                    const std::string& prompt) {
  Kit& kit = lead_.toolbox.kit();
  const Subagent& subagent = kit.library.subagents.at(name);
  Fd socket = TRY(hire());
  protocol::Link link(std::move(socket));
  Transcript transcript = lead_.dialogue.transcript_aside();
  Dialogue dialogue(link, transcript, lead_.run.journal(), {&lead_.dialogue, name, call});
  Crew crew(lead_.run, dialogue, lead_.workshop, kit,
            Budget(lead_.budget, subagent.model, subagent.most_turns), subagent.narrow(lead_.toolbox.tools()),
            subagent.is_read_only ? Bench::readers : Bench::tools, lead_.recording);

  protocol::Briefing briefing = briefing_;
  briefing.is_subagent = true;
  briefing.is_interactive = briefing.asks_before_edits = false;
  briefing.history.clear();
  briefing.model = subagent.model;
  briefing.tools = crew.toolbox.tools();
  briefing.system = fmt::format(
      "{}\n\nAnother agent has given you this task, and sees only your last message.{}\n{}",
      subagent.instructions, subagent.is_read_only ? " You cannot change the workspace." : "", system_);
  briefing.basis = sha256_of(briefing.basis + name);
  TRY(dialogue.brief(std::move(briefing)));

  const HookRuling ruling = TRY(kit.hooks.fire("SubagentStart", {name}, dialogue.identity()));
  if (!ruling.context.empty()) dialogue.leave_note(ruling.context);
  TRY(dialogue.add_prompt(prompt));
  TRY(crew.work());
  return dialogue.awaits_model() ? "[it has said nothing]" : text_of(dialogue.messages().back());
}

}  // namespace licol::conductor
