#include "supervisor/conductor/foreman.h"

#include "sandbox/os/text.h"
#include "supervisor/conductor/plan.h"

namespace licol::conductor {
namespace {

class Foreman {
 public:
  explicit Foreman(Crew& crew) : crew_(crew) {}

  // In the loop's place.
  Result<> play(Recording& recording) {
    const auto replies = recording.replies.find(crew_.dialogue.post().call);
    while (crew_.dialogue.awaits_model()) {
      if (replies == recording.replies.end() || replies->second.empty())
        return halt(ErrorKind::checks_failed, "the recording has ended, and the model would be asked again");
      TRY(crew_.budget.take_turn());
      const Message reply = std::move(replies->second.front());
      replies->second.pop_front();
      if (!text_of(reply).empty() && crew_.dialogue.is_lead())
        crew_.dialogue.show({{"type", "text"}, {"text", text_of(reply)}});
      TRY(take_reply({reply}));
      TRY(crew_.toolbox.run_open_calls());
      if (crew_.dialogue.is_lead()) tell_differences(recording);
    }
    return {};
  }

  Result<> oversee(Order::Kind order) {
    is_by_hand_ = order == Order::Kind::compact;
    TRY(crew_.dialogue.order(order));
    while (true) {
      const Request request = TRY(crew_.dialogue.receive());
      if (request.kind == Request::Kind::rest) return {};
      TRY(answer(request));
      TRY(crew_.dialogue.order(Order::Kind::done));
      // While the model works.
      if (request.kind == Request::Kind::ask_model) crew_.workshop.prepare();
    }
  }

 private:
  void tell_differences(const Recording& recording) {
    for (const Block& result : crew_.dialogue.messages().back().blocks) {
      const auto before = recording.has_failed.find(result.id);
      if (result.kind != Block::Kind::result || before == recording.has_failed.end() ||
          before->second == result.is_error)
        continue;
      const std::string text = fmt::format("the call {} has {}, unlike in the recording", result.id,
                                           result.is_error ? "failed" : "passed");
      crew_.run.journal().warn(text);
      crew_.dialogue.notify(text);
    }
  }

  Result<> answer(const Request& request) {
    switch (request.kind) {
      case Request::Kind::retry:
        crew_.run.journal().warn(request.text);
        TRY(crew_.budget.take_retry(request.text));
        return crew_.budget.check();
      case Request::Kind::ask_model: TRY(crew_.workshop.check_is_standing()); return crew_.budget.take_turn();
      case Request::Kind::spent: account_for({.usage = request.reply.usage}); return {};
      case Request::Kind::record: return take_reply(request.reply);
      case Request::Kind::run_calls: return crew_.toolbox.run_open_calls();
      case Request::Kind::compact: return take_summary(request);
      case Request::Kind::gave_up: return halt(ErrorKind::model_failed, "{}", request.text);
      case Request::Kind::interrupted: return halt(ErrorKind::interrupted, "interrupted");
      default: return fail("the loop has spoken out of turn");
    }
  }

  void account_for(const protocol::Reply& reply) {
    const Json usage = crew_.budget.spend(reply.usage);
    crew_.dialogue.note("reply", {{"text", text_of(reply.message)}, {"usage", usage}});
    crew_.dialogue.show({{"type", "usage"}, {"reply", usage}, {"total", crew_.budget.total()}});
  }

  Result<> take_reply(const protocol::Reply& reply) {
    account_for(reply);
    crew_.budget.forget_retries();
    if (reply.stop == protocol::Stop::declined)
      return halt(ErrorKind::model_failed, "the model has declined to go on");
    TRY(crew_.dialogue.add_reply(reply.message));
    if (reply.message.has(Block::Kind::call)) return {};
    crew_.budget.count_step();
    if (reply.stop != protocol::Stop::length) return {};
    TRY(crew_.budget.note_failure("length", "a reply within the limit on output"));
    crew_.dialogue.leave_note(
        "Your reply was cut off by the limit on output. Go on from there, in smaller pieces.");
    return crew_.dialogue.deliver_notes();
  }

  Result<> take_summary(const Request& request) {
    account_for(request.reply);
    crew_.budget.forget_retries();
    const std::string summary = text_of(request.reply.message);
    if (trim(summary).empty() || request.reply.stop == protocol::Stop::declined)
      return halt(ErrorKind::model_failed,
                  "the model has given no summary, so the conversation stays as it is");
    const std::string trigger = is_by_hand_ ? "manual" : "auto";
    Json input = crew_.dialogue.identity();
    input.update({{"trigger", trigger}, {"custom_instructions", ""}});
    const HookRuling ruling = TRY(crew_.toolbox.kit().hooks.fire("PreCompact", {trigger}, input));
    if (ruling.block)
      return halt(ErrorKind::not_approved, "the hook at {} has refused a summary: {}",
                  describe(ruling.block->origin), ruling.block->reason);
    const bool is_lead = crew_.dialogue.is_lead();
    TRY(crew_.dialogue.compact(
        summary, request.first_kept,
        is_lead ? describe_plan(crew_.run.policy().plan, crew_.dialogue.progress()) : ""));
    if (is_lead) TRY(crew_.start_session("compact"));
    return is_by_hand_ ? Result<>{} : crew_.dialogue.deliver_notes();
  }

  Crew& crew_;
  bool is_by_hand_ = false;
};

Result<> work_until_stop(Crew& crew) {
  if (!crew.dialogue.awaits_model()) return {};
  TRY(crew.dialogue.deliver_notes());
  auto worked = crew.recording != nullptr ? Foreman(crew).play(*crew.recording)
                                          : Foreman(crew).oversee(Order::Kind::work);
  // After any other error, a later run finds them open.
  if (worked || has_halted(worked)) TRY(crew.dialogue.close_open_calls());
  return worked;
}

Result<HookRuling> fire_stop(Crew& crew, bool was_blocked) {
  const std::string& name = crew.dialogue.post().name;
  Json input = crew.dialogue.identity();
  input.update({{"stop_hook_active", was_blocked},
                {"last_assistant_message", text_of(crew.dialogue.messages().back())}});
  const Hooks& hooks = crew.toolbox.kit().hooks;
  return name.empty() ? hooks.fire("Stop", {}, input) : hooks.fire("SubagentStop", {name}, input);
}

}  // namespace

Result<> Crew::start_session(const std::string& source) {
  const HookRuling ruling = TRY(toolbox.kit().hooks.fire("SessionStart", {source}, {{"source", source}}));
  if (!ruling.context.empty()) dialogue.leave_note("A hook says:\n" + ruling.context);
  return {};
}

const Skill* Crew::skill_named_by(const std::string& prompt) const {
  const auto& skills = toolbox.kit().library.skills;
  const auto found = prompt.starts_with('/')
                         ? skills.find(prompt.substr(1, prompt.find_first_of(" \t\n") - 1))
                         : skills.end();
  return found != skills.end() && found->second.is_for_user ? &found->second : nullptr;
}

Result<> Crew::submit_prompt(const std::string& prompt) {
  const HookRuling ruling = TRY(toolbox.kit().hooks.fire("UserPromptSubmit", {}, {{"prompt", prompt}}));
  if (ruling.block) {
    Progress progress = dialogue.progress();
    progress.pending_prompt.clear();
    TRY(dialogue.advance(progress));
    run.decisions().refused(*ruling.block);
    return halt(ErrorKind::not_approved, "the hook at {} has refused the prompt: {}",
                describe(ruling.block->origin), ruling.block->reason);
  }
  if (!ruling.context.empty()) dialogue.leave_note("A hook says:\n" + ruling.context);
  if (const Skill* skill = skill_named_by(prompt)) {
    const std::string arguments(trim(prompt.substr(std::min(prompt.find_first_of(" \t\n"), prompt.size()))));
    dialogue.leave_note("The user calls a skill. " +
                        workshop.run(skill_job(workshop, *skill, arguments)).report(false));
  }
  return dialogue.add_prompt(prompt);
}

Result<> Crew::work() {
  for (bool was_blocked = false;; was_blocked = true) {
    TRY(work_until_stop(*this));
    if (!dialogue.has_unvetted_stop()) return {};
    const HookRuling ruling = TRY(fire_stop(*this, was_blocked));
    if (!ruling.block) break;
    const std::string complaint = fmt::format("the hook at {} does not let the work end: {}",
                                              describe(ruling.block->origin), ruling.block->reason);
    // The model cannot mend a hook.
    if (ruling.is_broken)
      return halt(ErrorKind::checks_failed, R"({}. If it only notifies, give it "async": true)", complaint);
    TRY(dialogue.instruct("Go on, as " + complaint, dialogue.progress()));
    if (!budget.note_failure("stop", "")) return halt(ErrorKind::checks_failed, "{}", complaint);
  }
  dialogue.vet_stop();
  return {};
}

Result<> Crew::compact() {
  return Foreman(*this).oversee(Order::Kind::compact);
}

}  // namespace licol::conductor
