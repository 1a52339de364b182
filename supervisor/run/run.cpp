#include "supervisor/run/run.h"

#include <fmt/format.h>

#include "policy/agent.h"
#include "policy/show.h"
#include "sandbox/landlock.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/ci/fresh_homes.h"
#include "supervisor/ci/output_folder.h"
#include "supervisor/ci/runner.h"
#include "supervisor/conductor/commission.h"
#include "supervisor/conductor/library.h"
#include "supervisor/host/diagnostics.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/messages.h"
#include "supervisor/host/streams.h"
#include "supervisor/journal/moves.h"
#include "supervisor/run/ending.h"
#include "supervisor/run/furnish.h"
#include "supervisor/run/limits.h"
#include "supervisor/run/pipes.h"
#include "supervisor/run/supervise.h"
#include "supervisor/view/home.h"
#include "supervisor/wrap/wrapping.h"

namespace licol {
namespace {

constexpr std::size_t kMostSecretFilesLearnt = 32;
constexpr std::size_t kLargestSecretFileLearnt = 64 << 10;

sandbox::Watch watch_for(const view::Plan& plan, bool has_rules_on_exec) {
  // There only a mask stops a connection to a socket of the host, and the scan has yet to find them all.
  if (plan.findings.is_partial && sandbox::landlock_abi().value_or(0) < sandbox::kLandlockAbiForSockets)
    return sandbox::Watch::local_sockets;
  return has_rules_on_exec ? sandbox::Watch::execs : sandbox::Watch::writes;
}

journal::Redactor redactor_for(const Variables& host, const Variables& inside,
                               const view::Findings& findings) {
  journal::Redactor redactor;
  for (const Variables* variables : {&host, &inside}) {
    for (const auto& [name, value] : *variables) redactor.learn(name, value);
  }
  std::size_t learnt = 0;
  for (const std::string& path : findings.secrets) {
    if (learnt++ == kMostSecretFilesLearnt) break;
    redactor.learn_file(read_file(AT_FDCWD, path, kLargestSecretFileLearnt).value_or(""));
  }
  return redactor;
}

Result<std::unique_ptr<journal::Record>> open_record(const Session& session, const policy::Policy& policy,
                                                     Cells& cells, journal::Redactor redactor,
                                                     const std::string& harness, const RunOptions& options) {
  if (session.account.is_homeless)
    say("this user has no writable home, so runs are kept in {}", session.account.state_folder);
  const sandbox::CommandSpec& command = cells.main.spec.command;
  journal::Opening opening{.workspace = policy.workspace,
                           .command = cells.tools ? command.arguments : options.command,
                           .folder = command.folder,
                           .harness = harness,
                           .policy_hash = sha256_of(show(policy)),
                           .keeps_contents = policy.files.undo.value};
  if (!harness.empty()) opening.arguments = options.command;
  if (policy.limits.disk) opening.caps.disk = policy.limits.disk->value;
  if (options.waived.cgroups) opening.waived.emplace_back("cgroups");
  if (options.waived.open_guard) opening.waived.emplace_back("open-guard");
  return journal::Record::open(session.account, opening, std::move(redactor));
}

Result<> start_further_jails(Cells& cells, daemon::KeeperLink& keeper, const policy::Policy& policy,
                             bool has_agent, bool has_subagents) {
  const bool has_checks =
      !policy.verify.commands.empty() ||
      std::ranges::any_of(policy.plan, [](const auto& step) { return !step.verify.empty(); });
  std::vector<std::unique_ptr<Cell>*> wanted;
  if (has_agent) wanted.push_back(&cells.tools);
  if (has_checks) wanted.push_back(&cells.checks);
  if (!policy.agent.hooks.empty()) wanted.push_back(&cells.hooks);
  if (has_subagents) wanted.push_back(&cells.readers);
  cells.servers.resize(policy.agent.servers.size());
  for (auto& server : cells.servers) wanted.push_back(&server);
  for (std::unique_ptr<Cell>* cell : wanted) {
    sandbox::Jail jail = TRY(keeper.start_jail());
    *cell = std::make_unique<Cell>(std::move(jail), cells.all().size());
  }
  keeper.limit_jail(cgroup_limits(policy.limits, cells.all().size()));
  return {};
}

// The one command of `licol run` is a tool call too.
Result<> furnish_for_command(Cell& cell, const Furnisher& furnisher, Furniture furniture,
                             std::vector<std::string> command) {
  // The user's shell may have put one there.
  for (std::string& word : command) network::put_stand_ins(word, furniture.keys);
  TRY(furnisher.furnish(cell, std::move(furniture), sandbox::Duty::command));
  cell.spec.command.arguments = std::move(command);
  if (const auto& limit = furnisher.policy.limits.tool_time)
    cell.spec.command.tool_limit_ms = limit->value.count();
  return {};
}

Result<> furnish_for_checks(Cell& cell, const Furnisher& furnisher, Furniture furniture,
                            const Account& account) {
  view::add_fresh_home(furniture.layout, account, furnisher.plan.installations);
  furniture.network.publish.clear();
  TRY(furnisher.furnish(cell, std::move(furniture), sandbox::Duty::calls));
  cell.spec.command.folder = furnisher.policy.workspace;
  return {};
}

Result<> launch(Cells& cells, const Terminal& terminal, std::array<int, 3> streams,
                std::span<const Fd> doors) {
  for (const Cell* cell : cells.all()) {
    // With every stream taken for a terminal, a jail that serves calls gets none of them.
    if (cell != &cells.main)
      TRY(cell->jail.launch(cell->spec, {.streams = {true, true, true}}, streams, doors));
  }
  if (!cells.tools || cells.tools->spec.view.lends.empty())
    return cells.main.jail.launch(cells.main.spec, terminal.spec(), streams, doors);
  TRY(cells.tools->enter());
  const Fd lent = std::move(cells.tools->confinement.lent);
  return cells.main.jail.launch(cells.main.spec, terminal.spec(), streams, doors, lent);
}

std::string describe_stand_ins(std::vector<std::string> paths, const std::string& workspace) {
  for (std::string& path : paths) path = is_within(path, workspace) ? relative_to(path, workspace) : path;
  return fmt::format(
      "the jail read stand-ins for the values in {}, so what it built may hold them; files.reveal names the "
      "values that it may know",
      fmt::join(paths, ", "));
}

int say_ending(const journal::Ending& ending) {
  for (const std::string& note : ending.notes) say("{}", note);
  return ending.exit_code;
}

// The loop cannot, as it may be dead, and its word on the outcome would count for nothing.
void print_last_event(const journal::Record* record, const journal::Ending& ending) {
  journal::Json event{
      {"type", "end"}, {"status", ending.status}, {"exit_code", ending.exit_code}, {"notes", ending.notes}};
  if (record != nullptr) event["run"] = record->run().id;
  write_out(STDOUT_FILENO, journal::to_line(event) + '\n');
}

Result<int> run_in_jails(Session& session, const ProjectOptions& project, const RunOptions& options,
                         std::optional<ci::OutputFolder>& output) {
  daemon::KeeperLink& keeper = *session.keeper;
  ci::FreshHomes fresh_homes;
  Pipes pipes;  // Before the jail, so that it waits for its relays only after that has gone.
  // The keeper and init do their part while this process reads the policy and walks the workspace.
  auto first_jail = keeper.start_jail();
  policy::Context context = TRY(enter_project(project, session.account, session.variables));
  if (options.output) output = TRY(ci::OutputFolder::open(*options.output, context, session));
  if (!first_jail) return tl::unexpected(first_jail.error());
  Cells cells{{std::move(*first_jail), 0}};
  TRY(check_workspace_is_narrow(project, context));
  journal::follow_move(session.account, context.workspace);
  policy::Flags flags = project.flags;
  std::optional<conductor::Commission> commission;
  if (flags.is_own_agent) {
    conductor::Brief brief = TRY(conductor::take_brief(session.account, options.agent, context, flags));
    commission.emplace(conductor::Commission{std::move(brief), session.account, *session.git.objects});
  }
  policy::Policy policy = TRY(load_policy(context, flags));
  if (output) output->take_part_in(policy);
  if (policy.ci.runner.value) {
    escape_runner_commands();
    TRY(fresh_homes.make_for(session.account));
  }
  const std::string& harness = flags.harness;
  const bool has_agent = commission || !harness.empty();
  if (const auto& limit = policy.limits.tool_memory;
      limit && !has_agent && limit->value < policy.limits.memory.value_or(*limit).value)
    policy.limits.memory = limit;
  TRY(start_further_jails(
      cells, keeper, policy, has_agent,
      commission && conductor::may_have_subagents(policy.workspace, session.account.home)));

  const network::Keys keys = TRY(network::load_keys(policy.credentials, policy, session.variables));
  Variables variables = variables_inside(policy, session, keys);
  for (auto& [line, origin] : policy.verify.commands) network::put_stand_ins(line, keys);
  std::optional<wrap::Wrapping> wrapping;
  if (!harness.empty()) wrapping = TRY(wrap::Wrapping::prepare(harness, policy, context, session, variables));
  if (commission) TRY(commission->take_keys(policy, session.variables, variables));
  network::Keys every_key = commission ? commission->all_keys()
                            : wrapping ? wrapping->keys()
                                       : network::Keys{};
  every_key.insert(keys.begin(), keys.end());
  // Later runs obey what is in the repository's home, such as git's settings.
  Account owner_of_home = session.account;
  if (policy.files.workspace.value == policy::Access::read && !policy.ci.runner.value)
    TRY(fresh_homes.make_for(owner_of_home));
  const view::Plan plan = TRY(view::plan_view(
      policy, context, owner_of_home, variables,
      keeper.has_open_guard() ? view::SecretWall::open_guard : view::SecretWall::masks, every_key));
  for (const std::string& fault : plan.faults) {
    if (plan.known->is_news(fault)) say("{}", fault);
  }
  for (const std::string& news : plan.known->take_news(policy, plan.findings)) say("{}", news);
  plan.known->save();
  diagnose("{} mounts, {} masks, {} folders searched", plan.view.mounts.size(), plan.view.masked.size(),
           plan.listed.size());

  Terminal terminal(!policy.terminal.block_clipboard.value);
  const Furnisher furnisher{policy, plan, session.variables, approvals::can_ask(policy.approvals, terminal)};
  Furniture furniture{plan.layout, variables, tool_network(policy), keys};
  // A stranger's checkout must not get the use of the runner's logins.
  if (!policy.ci.runner.value) furniture.keys.insert(plan.logins.begin(), plan.logins.end());
  if (cells.checks) TRY(furnish_for_checks(*cells.checks, furnisher, furniture, session.account));
  wrap::Shells shells;
  if (wrapping) {
    shells = TRY(wrapping->furnish(cells, furnisher, std::move(furniture), options.command, owner_of_home));
  } else if (commission) {
    TRY(commission->furnish(cells, furnisher, std::move(furniture)));
  } else {
    TRY(furnish_for_command(cells.main, furnisher, std::move(furniture), options.command));
  }

  if (policy.ci.runner.value) TRY(ci::check_runner_is_out_of_reach(policy, plan, cells, session.variables));

  const auto prepared = keeper.prepared();
  if (!prepared) {
    journal::Ending ending = refusal(prepared.error().message, keeper.is_privileged());
    if (output) output->deliver(nullptr, ending);
    return say_ending(ending);
  }
  TRY(check_enforced(policy, options.waived.cgroups, prepared->message));
  auto reviewer = TRY(approvals::vet_reviewer(policy, plan.layout, session.variables));

  const policy::commands::Rules rules(policy.commands);
  const std::vector<std::string>& command = cells.main.spec.command.arguments;
  const policy::commands::TypedRuling typed =
      has_agent ? policy::commands::TypedRuling{} : rules.judge_typed(command);
  // A later call's line may need any rule to hold at depth.
  const bool has_rules = cells.has_steps() && !(policy.commands.ask.empty() && policy.commands.deny.empty());
  // A harness's shell is looked at before it starts, in case the host has replaced it.
  for (Cell* cell : cells.all())
    cell->spec.watch =
        watch_for(plan, has_rules || rules.watches_exec(typed.deepened) || (wrapping && cell == &cells.main));
  const Fd signals = TRY(take_signals());
  const std::array<int, 3> streams = TRY(pipes.open(output || escapes_runner_commands()));
  const auto launched = launch(cells, terminal, streams, prepared->fds);
  pipes.close_jails_ends();

  std::unique_ptr<journal::Record> record;
  std::optional<Staff> staff;
  // While init builds the view. It starts nothing before the broker answers.
  const auto attended = launched.and_then([&]() -> Result<Attended> {
    if (wrapping) TRY(wrapping->make_shared_folders(*cells.tools->root));
    journal::Redactor redactor = redactor_for(session.variables, variables, plan.findings);
    every_key.insert(plan.logins.begin(), plan.logins.end());
    if (wrapping) every_key.insert(wrapping->keys().begin(), wrapping->keys().end());
    for (const auto& [name, key] : every_key) redactor.learn_value(key.real);
    record = TRY(open_record(session, policy, cells, std::move(redactor), harness, options));
    if (commission) TRY(commission->open_transcript(policy.agent.loop, *record, keys));
    staff.emplace(
        approvals::Desk::Office{policy, context.repository_policy, std::move(reviewer), *record, terminal},
        rules);
    return supervise(
        cells, *staff,
        {keeper, plan, typed, shells, signals, commission ? &*commission : nullptr, output.has_value()});
  });
  const auto usage = keeper.end_jail();
  for (const Cell* cell : cells.all()) cell->gateway->finish();
  staff.reset();
  terminal.disconnect();
  journal::Ending ending = conclude(
      attended, usage, policy, has_agent ? command.front() : options.command.front(), keeper.is_privileged());
  if (const auto full = describe_full_folders(policy.limits, cells)) ending.notes.push_back(*full);
  if (terminal.has_refused_clipboard())
    ending.notes.emplace_back(
        "the jail tried to set your clipboard; `[terminal] block_clipboard = false` allows that");
  if (attended && !attended->stand_ins_read.empty())
    ending.notes.push_back(describe_stand_ins(attended->stand_ins_read, policy.workspace));
  if (wrapping) std::ranges::move(wrapping->finish(), std::back_inserter(ending.notes));
  if (record) fail_for_refusals(ending, record->count_refusals(), policy.ci.fail_on_refusal);
  // A harness's own screen says nothing that its steps do not.
  if (!commission && (output || !has_agent)) ending.output = pipes.take_tail();
  if (!has_agent && terminal.exists()) ending.output = ending.output.value_or("") + terminal.take_tail();
  const std::vector<std::string> summary =
      record ? record->finish(ending, attended ? attended->stand_in_urls : journal::StandInUrls{})
             : std::vector<std::string>{};
  session.keeper.reset();
  if (output) output->deliver(record ? &record->run() : nullptr, ending);
  fresh_homes.remove();
  release_signals(signals);
  pipes.drain();
  if (options.agent.prints_json) print_last_event(record.get(), ending);
  say_ending(ending);
  for (const std::string& line : summary) say("{}", line);
  if (attended && attended->interrupted_by_key && ending.exit_code == kExitForSignal + SIGINT)
    pass_interrupt_to_shell();
  return ending.exit_code;
}

}  // namespace

Result<int> run(Session session, const ProjectOptions& project, const RunOptions& options) {
  std::optional<ci::OutputFolder> output;
  auto status = run_in_jails(session, project, options, output);
  if (!status && output) {
    journal::Ending ending{"refused", kExitRefused, {status.error().message}};
    output->deliver(nullptr, ending);
    return say_ending(ending);
  }
  return status;
}

}  // namespace licol
