#include "supervisor/conductor/foreman.h"

#include "sandbox/os/text.h"
#include "supervisor/conductor/plan.h"

namespace licol::conductor {
namespace {

class Foreman {
 public:
  explicit Foreman(const Crew& crew) : crew_(crew) {}

  Result<> oversee(Order::Kind order) {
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
  Result<> answer(const Request& request) {
    switch (request.kind) {
      case Request::Kind::retry:
        crew_.staff.record.warn(request.text);
        TRY(crew_.budget.take_retry(request.text));
        return crew_.budget.check();
      case Request::Kind::ask_model: TRY(crew_.workshop.check_is_standing()); return crew_.budget.check();
      case Request::Kind::spent: account_for({.usage = request.reply.usage}); return {};
      case Request::Kind::record: return take_reply(request.reply);
      case Request::Kind::run_calls: return crew_.toolbox.run_open_calls();
      case Request::Kind::compact: return take_summary(request);
      case Request::Kind::gave_up: return halt(Halt::model_failed, "{}", request.text);
      case Request::Kind::interrupted: return halt(Halt::interrupted, "interrupted");
      default: return fail("the loop has spoken out of turn");
    }
  }

  void account_for(const protocol::Reply& reply) {
    const Json usage = crew_.budget.spend(reply.usage);
    crew_.staff.record.note("reply", {{"text", text_of(reply.message)}, {"usage", usage}});
    crew_.dialogue.show({{"type", "usage"}, {"reply", usage}, {"total", crew_.budget.total()}});
  }

  Result<> take_reply(const protocol::Reply& reply) {
    account_for(reply);
    crew_.budget.forget_retries();
    if (reply.stop == protocol::Stop::declined)
      return halt(Halt::model_failed, "the model has declined to go on");
    TRY(crew_.dialogue.add_reply(reply.message));
    if (reply.message.has(Block::Kind::call)) return {};
    crew_.budget.take_step();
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
      return halt(Halt::model_failed, "the model has given no summary, so the conversation stays as it is");
    return crew_.dialogue.compact(summary, request.first_kept,
                                  describe_plan(crew_.staff.policy.plan, crew_.dialogue.progress()));
  }

  const Crew& crew_;
};

}  // namespace

Result<> have_model_work(const Crew& crew) {
  if (!crew.dialogue.awaits_model()) return {};
  TRY(crew.dialogue.deliver_notes());
  auto worked = Foreman(crew).oversee(Order::Kind::work);
  // After any other error, a later run finds them open.
  if (worked || worked.error().code < 0) TRY(crew.dialogue.close_open_calls());
  return worked;
}

Result<> have_compacted(const Crew& crew) {
  return Foreman(crew).oversee(Order::Kind::compact);
}

}  // namespace licol::conductor
