#include "supervisor/conductor/toolbox.h"

#include "policy/keys.h"
#include "policy/paths.h"
#include "policy/setup/setup.h"
#include "policy/text.h"
#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "supervisor/conductor/catalogue.h"
#include "supervisor/run/run.h"

namespace licol::conductor {
namespace {

using protocol::text_at;

constexpr std::size_t kMostMatches = 200;
constexpr std::size_t kLongestMatch = 400;

// git knows what is ignored, but searches neither there nor outside a repository. It starts in the folder, as
// it would take a path for a pattern.
constexpr const char* kSearchScript = R"sh(
case $2 in /*) ;; *) set -- "$1" "./${2#./}" "$3" ;; esac
git -C "$2" check-ignore -q . 2>/dev/null
if [ $? = 1 ]; then
  folder=${2%/}/ && exec 4>&1
  status=$({ { git -C "$2" grep --untracked --no-color --no-full-name -nIP -e "$1" -- ":(glob)**/$3"; echo $? >&3; } |
    folder=${folder#./} awk 'BEGIN { f = ENVIRON["folder"]; sub(/^\.\//, "", f) } { print f $0 }' >&4; } 3>&1)
else
  grep -rHnIP -D skip --exclude-dir=.git --include="${3##*/}" -e "$1" -- "$2"
  status=$?
fi
[ "$status" != 1 ] || { echo "[no match]"; exit 0; }
exit "$status")sh";

bool changes_one_file(const Block& call) {
  return call.name == "write" || call.name == "edit";
}

bool runs_elsewhere(const Block& call) {
  return call.name == "agent" || call.name.starts_with("mcp__");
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

std::string rule_of(const policy::Setting<policy::Mode>& mode) {
  return fmt::format("agent.mode = {}", policy::quote(name_of(mode.value)));
}

}  // namespace

Toolbox::Toolbox(Staff& staff, Workshop& workshop, Dialogue& dialogue, Budget& budget, const Kit& kit,
                 Json tools, Bench bench)
    : staff_(staff),
      loop_(staff.policy.agent.loop),
      workshop_(workshop),
      dialogue_(dialogue),
      kit_(kit),
      tools_(std::move(tools)),
      bench_(bench),
      budget_(budget) {
  if (loop_.mode.value != policy::Mode::ask && loop_.mode.value != policy::Mode::edit) return;
  policy::Commands commands = staff.policy.commands;
  commands.otherwise.value = policy::Verdict::ask;
  asking_rules_.emplace(commands);
}

std::optional<journal::Decision> Toolbox::question_about_command(
    const std::string& line, const policy::commands::TypedRuling& typed) const {
  if (!asking_rules_ || typed.verdict() == policy::Verdict::deny) return std::nullopt;
  std::vector<policy::commands::Ruling> unnamed = asking_rules_->judge_line(line).parts;
  // The shell itself can write a file, with no command for a rule to name.
  const bool needs_question =
      loop_.mode.value == policy::Mode::ask && (unnamed.empty() || line.find('>') != std::string::npos);
  const bool rules_ask_anyway = staff_.policy.commands.otherwise.value == policy::Verdict::ask;
  std::erase_if(unnamed,
                [&](const auto& part) { return part.rule != "commands.default" || rules_ask_anyway; });
  if (unnamed.empty() && !needs_question) return std::nullopt;
  return journal::Decision{
      "exec",
      line,
      rule_of(loop_.mode),
      loop_.mode.origin,
      "this mode asks before a command",
      unnamed.size() == 1 && !needs_question ? unnamed.front().remedy : policy::Remedy{}};
}

Job Toolbox::job_for(const std::string& tool, const Json& arguments) const {
  const std::string& folder = workshop_.start_folder();
  if (tool == "bash") {
    Job job = workshop_.shell_job("command", arguments.at("command"), folder);
    job.question = question_about_command(job.start.line, job.typed);
    if (arguments.contains("timeout"))
      job.time_limit = {std::chrono::seconds(arguments.at("timeout")), {"the call's own timeout"}};
    return job;
  }
  if (tool == "skill") {
    Job job =
        skill_job(workshop_, kit_.library.skills.at(arguments.at("name")), text_at(arguments, "arguments"));
    job.start = {.kind = "tool", .command = {tool, arguments.at("name")}, .folder = folder};
    return job;
  }
  if (tool == "agent")
    return {.start = {.kind = "agent", .command = {tool, arguments.at("name")}, .folder = folder}};
  if (tool.starts_with("mcp__"))
    return {.start = {.kind = "mcp", .command = {tool, protocol::to_text(arguments)}, .folder = folder}};
  const std::string path = arguments.value("path", ".");
  Job job = workshop_.tool_job(tool, arguments);
  job.start = {.kind = "tool", .command = {tool, path}, .folder = folder};
  if (tool == "search") {
    job.start.command = {tool, arguments.at("pattern"), path};
    job.words = {"/bin/sh",
                 "-c",
                 std::string(kInertGit) + kSearchScript,
                 tool,
                 arguments.at("pattern"),
                 path,
                 arguments.value("glob", "*")};
    job.excerpt = {Excerpt::End::first, kMostMatches, workshop_.most_bytes(), kLongestMatch};
  } else if (tool != "read" && loop_.mode.value == policy::Mode::ask) {
    // Where a link leads, for the user to see. The broker still decides.
    const std::string target =
        resolve_as_far_as_possible(path.starts_with('/') ? path : join(folder, path)).path;
    job.question = {"write", target, rule_of(loop_.mode), loop_.mode.origin,
                    "this mode asks before a change"};
  }
  return job;
}

// Nothing in the jail can tell a mask from any other unreadable file.
void Toolbox::explain_mask(const Json& arguments, Outcome& outcome) const {
  if (outcome.ending.exit_code == 0 || !outcome.output.ends_with("Permission denied") ||
      outcome.output.starts_with("licol: "))
    return;
  const std::string path = policy::absolute_path(workshop_.start_folder(), text_at(arguments, "path"));
  const policy::NameVerdict verdict = judge_path(
      staff_.policy,
      {path, is_within(path, staff_.policy.workspace) ? std::string_view(staff_.policy.workspace) : "/"});
  if (verdict.guard != policy::Guard::secret) return;
  const journal::Decision refusal{.action = "read",
                                  .target = path,
                                  .rule = verdict.rule->text,
                                  .origin = verdict.rule->origin,
                                  .reason = "secret",
                                  .actor = {outcome.step}};
  staff_.record.refused(refusal);
  outcome.output.insert(0, staff_.record.explanation_of(refusal));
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

Result<Job> Toolbox::cleared_job(const Block& call, const Json& arguments, const HookRuling& hooked) const {
  Job job = job_for(call.name, arguments);
  job.bench = bench_;
  job.start.call = call.id;
  const bool is_of_server = call.name.starts_with("mcp__");
  const std::string name = is_of_server           ? kit_.servers.full_name(call.name)
                           : call.name == "agent" ? "Agent(" + text_at(arguments, "name") + ')'
                           : call.name == "skill" ? "Skill(" + text_at(arguments, "name") + ')'
                                                  : "";
  const std::string target = (name.empty() ? call.name : name) + ' ' + protocol::to_text(arguments);
  // What a rule denies is not offered.
  const auto ruling = name.empty() ? std::nullopt : judge_call(staff_.policy.calls, name);
  if (is_of_server && !ruling)
    job.question = {"call", target, "calls.allow", {}, "no rule allows it", {"calls.allow", name}};
  // A hook's allow answers no question of a rule's or the ceiling's.
  if (hooked.allows && job.question && job.question->origin.author != policy::Author::ceiling)
    job.question.reset();
  if (ruling && ruling->verdict != policy::Verdict::allow)
    job.question = {"call", target, ruling->rule.value, ruling->rule.origin, "a rule asks first"};
  if (std::optional<journal::Decision> decision = hooked.block ? hooked.block : hooked.question) {
    decision->target = target;
    job.question = decision;
    if (!hooked.block) return job;
    staff_.record.refused(*decision);
    return fail("a hook has refused this call ({}): {}", describe(decision->origin), decision->reason);
  }
  return job;
}

Outcome Toolbox::run_elsewhere(const Block& call, const Json& arguments, const Job& job) {
  const auto began = std::chrono::steady_clock::now();
  const std::uint64_t step = staff_.roster->begin_call(job.start, 0);
  const auto admitted = workshop_.admit(job, step);
  Outcome outcome;
  if (!admitted || *admitted) {
    outcome.ending = ending_of_refusal(staff_.record, admitted);
  } else if (call.name != "agent") {
    outcome = kit_.servers.call(call.name, arguments);
  } else if (const auto said = kit_.delegate(call.id, arguments.at("name"), arguments.at("prompt"))) {
    outcome = {.ending = {"passed"}, .output = valid_utf8(said->substr(0, workshop_.most_bytes()))};
  } else {
    outcome.ending = {"failed", 1, {"the sub-agent has not finished: " + said.error().message}};
    if (said.error().code == static_cast<int>(Halt::not_approved)) budget_.end_all(said.error());
  }
  outcome.step = step;
  job.after(outcome);
  journal::Ending ending = outcome.ending;
  ending.output = outcome.output;
  ending.duration_ms =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began).count();
  staff_.roster->end_call(step, ending, [] {});
  return outcome;
}

Result<> Toolbox::run_one(const Block& call) {
  Result<Json> arguments = checked_arguments(tools_, call);
  Block named = call;  // As hooks know it.
  if (arguments && call.name.starts_with("mcp__")) named.name = kit_.servers.full_name(call.name);
  HookRuling hooked;
  if (arguments)
    hooked = TRY(kit_.hooks.fire_for_call("PreToolUse", named, *arguments, dialogue_.identity()));
  if (hooked.arguments)
    arguments = checked_arguments(tools_, {.text = protocol::to_text(*hooked.arguments), .name = call.name});
  if (!arguments) staff_.record.warn("a call was not run: " + arguments.error().message);
  auto job = arguments.and_then([&](const Json& checked) { return cleared_job(call, checked, hooked); });
  if (!job) {
    conclude(call, call.text, {.ending = {"refused", kExitRefused, {job.error().message}}});
    return {};
  }
  job->before = [&](std::uint64_t step) -> Result<> {
    TRY(dialogue_.begin_call(call.id));
    dialogue_.show(
        {{"type", "call"}, {"id", call.id}, {"step", step}, {"tool", call.name}, {"arguments", *arguments}});
    return {};
  };
  job->after = [&](Outcome& outcome) {
    if (call.name == "read" || changes_one_file(call)) explain_mask(*arguments, outcome);
    conclude(call, *arguments, outcome);
  };
  if (may_change_files(call)) has_acted_ = true;
  const Outcome outcome =
      runs_elsewhere(call) ? run_elsewhere(call, *arguments, *job) : workshop_.run(std::move(*job));
  HookRuling afterwards;
  if (outcome.ending.status != "refused") {
    afterwards = TRY(
        kit_.hooks.fire_for_call(outcome.ending.exit_code == 0 ? "PostToolUse" : "PostToolUseFailure", named,
                                 *arguments, hook_input_after(call, outcome, dialogue_.identity())));
  }
  for (const std::string& context : {hooked.context, afterwards.context}) {
    if (!context.empty())
      TRY(dialogue_.add_note(fmt::format("A hook says of the call {}:\n{}", call.id, context)));
  }
  return {};
}

void Toolbox::note_halt(const Result<>& outcome) {
  if (failed_with(outcome, static_cast<int>(Halt::not_approved))) budget_.end_all(outcome.error());
  const std::scoped_lock lock(mutex_);
  if (state_) state_ = outcome;
}

bool Toolbox::may_take_step() {
  if (workshop_.is_interrupted()) return false;
  if (state_) state_ = budget_.take_step(true);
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
  const std::size_t workers = asking_rules_ || dialogue_.post().lead != nullptr
                                  ? 1
                                  : std::min<std::size_t>(calls.size(), loop_.concurrency.value().value);
  std::vector<std::thread> others;
  while (others.size() + 1 < workers) others.push_back(quiet_thread(work));
  work();
  for (std::thread& other : others) other.join();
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
