#include "supervisor/conductor/toolbox.h"

#include "policy/paths.h"
#include "policy/text.h"
#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "supervisor/conductor/catalogue.h"
#include "supervisor/host/exit_codes.h"
#include "supervisor/protocol/printable.h"
#include "supervisor/protocol/tool_names.h"

namespace licol::conductor {
namespace {

using protocol::text_at;

bool changes_one_file(const Block& call) {
  return call.name == "write" || call.name == "edit";
}

bool runs_elsewhere(const Block& call) {
  return call.name == "agent" || protocol::is_mcp_tool(call.name);
}

bool may_change_files(const Block& call) {
  return call.name == "bash" || changes_one_file(call) || runs_elsewhere(call);
}

// What a hook is told of a call that has run.
Json hook_input_after(const Block& call, const Outcome& outcome, Json input) {
  if (outcome.ending.exit_code != 0) {
    input["error"] = outcome.report(call.name == "bash");
  } else if (call.name == "bash") {
    input["tool_response"] = {{"stdout", outcome.output}, {"stderr", ""}, {"interrupted", false}};
  } else {
    input["tool_response"] = {{"success", true}, {"content", outcome.output}};
  }
  return input;
}

// A hook answers in the form of our own `tool_response`, of Claude Code's, or of MCP's.
std::string text_of_response(const Json& response) {
  if (response.is_string()) return response.get<std::string>();
  std::string text;
  if (response.is_array()) {
    for (const Json& part : response) text += (text.empty() ? "" : "\n") + text_of_response(part);
    return text;
  }
  if (response.contains("stdout")) return text_at(response, "stdout") + text_at(response, "stderr");
  for (const char* key : {"content", "file", "text"}) {
    if (response.contains(key)) return text_of_response(response.at(key));
  }
  return protocol::to_text(response);
}

}  // namespace

Toolbox::Toolbox(Run& run, Workshop& workshop, Dialogue& dialogue, Budget& budget, Kit& kit, Json tools,
                 Bench bench)
    : run_(run),
      loop_(run.policy().agent.loop),
      workshop_(workshop),
      dialogue_(dialogue),
      kit_(kit),
      tools_(std::move(tools)),
      clearance_(run.policy(), run.decisions(), workshop, kit.servers, kit.library, bench),
      budget_(budget) {}

// Nothing in the jail can tell a mask from any other unreadable file.
void Toolbox::explain_mask(const Json& arguments, Outcome& outcome) const {
  if (outcome.ending.exit_code == 0 || !outcome.output.ends_with("Permission denied") ||
      outcome.output.starts_with("licol: "))
    return;
  const std::string path = policy::absolute_path(workshop_.start_folder(), text_at(arguments, "path"));
  const policy::NameVerdict verdict = judge_path(
      run_.policy(),
      {path, is_within(path, run_.policy().workspace) ? std::string_view(run_.policy().workspace) : "/"});
  if (verdict.guard != policy::Guard::secret) return;
  const journal::Decision refusal{.action = Action::read,
                                  .target = path,
                                  .rule = verdict.rule->text,
                                  .origin = verdict.rule->origin,
                                  .reason = "secret",
                                  .actor = {outcome.step}};
  run_.decisions().refused(refusal);
  outcome.output.insert(0, run_.decisions().explanation_of(refusal));
}

void Toolbox::conclude(const Block& call, const Json& arguments, const Outcome& outcome) {
  Block result{.kind = Block::Kind::result,
               .text = outcome.report(call.name == "bash" && outcome.step != 0),
               .id = call.id,
               .is_error = outcome.ending.exit_code != 0};
  const std::scoped_lock lock(mutex_);
  if (result.is_error) {
    const std::string key = call.name + protocol::to_text(arguments);
    // A new command may have changed something before it failed.
    if (call.name == "bash" && failed_commands_.insert(std::hash<std::string>()(key)).second)
      budget_.note_change();
    const auto failures = budget_.note_failure(key, "the same call of " + policy::excerpt(call.name));
    if (!failures && state_) state_ = tl::unexpected(failures.error());
    if (failures && *failures > 1 && *failures + 1 == loop_.repeats.value().value)
      result.text += fmt::format(
          "\nlicol: this same call has failed {} times, and once more ends the work. Try another way.",
          *failures);
  } else if (may_change_files(call)) {
    budget_.note_change();
  }
  if (const auto added = dialogue_.add_result(result); !added) state_ = added;
  Json event{{"type", "result"},
             {"id", call.id},
             {"tool", call.name},
             {"is_error", result.is_error},
             {"output", result.text}};
  if (outcome.step != 0) event.update({{"step", outcome.step}, {"exit_code", outcome.ending.exit_code}});
  dialogue_.show(std::move(event));
}

Outcome Toolbox::run_elsewhere(const Block& call, const Json& arguments, const Job& job) {
  const auto began = std::chrono::steady_clock::now();
  const std::uint64_t step = run_.roster().begin_call(job.start, 0);
  const auto admitted = workshop_.admit(job, step);
  Outcome outcome;
  if (!admitted || *admitted) {
    outcome.ending = ending_of_refusal(run_.decisions(), admitted);
  } else if (call.name != "agent") {
    outcome = kit_.servers.call(call.name, arguments);
  } else if (const auto said = kit_.delegate(call.id, arguments.at("name"), arguments.at("prompt"))) {
    outcome = {.ending = {RunStatus::passed}, .output = valid_utf8(said->substr(0, workshop_.most_bytes()))};
  } else {
    outcome.ending = {RunStatus::failed, 1, {"the sub-agent has not finished: " + said.error().message}};
    if (halted_by(said, ErrorKind::not_approved)) budget_.end_all(said.error());
  }
  outcome.step = step;
  job.after(outcome);
  journal::Ending ending = outcome.ending;
  ending.output = outcome.output;
  ending.duration_ms =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began).count();
  run_.roster().end_call(step, ending, [] {});
  return outcome;
}

Result<> Toolbox::run_one(const Block& call) {
  Result<Json> arguments = checked_arguments(tools_, call);
  Block named = call;  // As hooks know it.
  if (arguments && protocol::is_mcp_tool(call.name)) named.name = kit_.servers.full_name(call.name);
  HookRuling hooked;
  if (arguments)
    hooked = TRY(kit_.hooks.fire_for_call("PreToolUse", named, *arguments, dialogue_.identity()));
  if (hooked.arguments)
    arguments = checked_arguments(tools_, {.text = protocol::to_text(*hooked.arguments), .name = call.name});
  if (!arguments) run_.journal().warn("a call was not run: " + arguments.error().message);
  auto job =
      arguments.and_then([&](const Json& checked) { return clearance_.cleared_job(call, checked, hooked); });
  if (!job) {
    conclude(call, call.text, {.ending = {RunStatus::refused, kExitRefused, {job.error().message}}});
    return {};
  }
  job->before = [&](std::uint64_t step) -> Result<> {
    TRY(dialogue_.begin_call(call.id));
    dialogue_.show(
        {{"type", "call"}, {"id", call.id}, {"step", step}, {"tool", call.name}, {"arguments", *arguments}});
    return {};
  };
  // The result must not reach the model, or the conversation on disk, before such a hook has had its say.
  const bool awaits_hooks = std::ranges::any_of(run_.policy().agent.hooks, [](const policy::Hook& hook) {
    return hook.event.starts_with("PostToolUse");
  });
  job->after = [&](Outcome& outcome) {
    if (call.name == "read" || changes_one_file(call)) explain_mask(*arguments, outcome);
    if (!awaits_hooks) conclude(call, *arguments, outcome);
  };
  if (may_change_files(call)) has_acted_ = true;
  Outcome outcome =
      runs_elsewhere(call) ? run_elsewhere(call, *arguments, *job) : workshop_.run(std::move(*job));
  Result<HookRuling> heard = HookRuling{};
  if (outcome.ending.status != RunStatus::refused) {
    heard =
        kit_.hooks.fire_for_call(outcome.ending.exit_code == 0 ? "PostToolUse" : "PostToolUseFailure", named,
                                 *arguments, hook_input_after(call, outcome, dialogue_.identity()));
  }
  const std::optional<Json> response =
      heard ? heard->response
            : Json("licol: the output is left out, since the work ended before every hook had seen it");
  if (response) outcome.output = valid_utf8(text_of_response(*response).substr(0, workshop_.most_bytes()));
  if (awaits_hooks) conclude(call, *arguments, outcome);
  const HookRuling afterwards = TRY(std::move(heard));
  for (const std::string& context : {hooked.context, afterwards.context}) {
    if (!context.empty())
      TRY(dialogue_.add_note(fmt::format("A hook says of the call {}:\n{}", call.id, context)));
  }
  return {};
}

void Toolbox::note_halt(const Result<>& outcome) {
  if (halted_by(outcome, ErrorKind::not_approved)) budget_.end_all(outcome.error());
  const std::scoped_lock lock(mutex_);
  if (state_) state_ = outcome;
}

bool Toolbox::may_take_step() {
  if (workshop_.is_interrupted()) return false;
  if (state_) state_ = budget_.take_step();
  return state_.has_value();
}

void Toolbox::run_side_by_side(std::span<const Block> calls) {
  std::size_t taken = 0;
  const auto work = [&] {
    for (std::unique_lock lock(mutex_); taken < calls.size() && may_take_step(); lock.lock()) {
      const Block& call = calls[taken++];
      lock.unlock();
      note_halt(run_one(call));
    }
  };
  // One question at a time can be read, and a sub-agent has only the one place that its own call has taken.
  const std::size_t workers = clearance_.asks() || !dialogue_.is_lead()
                                  ? 1
                                  : std::min<std::size_t>(calls.size(), loop_.concurrency.value().value);
  std::vector<Thread> others;
  while (others.size() + 1 < workers) {
    auto other = Thread::start(work, run_.aborter());
    if (!other) break;  // Fewer threads do the same work.
    others.push_back(std::move(*other));
  }
  work();
}

Result<> Toolbox::run_open_calls() {
  const std::vector<Block> calls = open_calls(dialogue_.messages());
  // An edit runs alone and in its place, since the calls round it may be about the same file.
  for (auto first = calls.begin(); first != calls.end();) {
    const auto end =
        changes_one_file(*first) ? first + 1 : std::find_if(first, calls.end(), changes_one_file);
    run_side_by_side({std::exchange(first, end), end});
  }
  TRY(std::exchange(state_, {}));
  return dialogue_.close_open_calls();
}

}  // namespace licol::conductor
