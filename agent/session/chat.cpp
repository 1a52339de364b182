#include "agent/session/chat.h"

#include "agent/session/checks.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/journal/history/copies.h"
#include "supervisor/patch/patch.h"
#include "supervisor/undo/revert/git_changes.h"
#include "supervisor/undo/revert/restore.h"
#include "supervisor/undo/store/changes.h"

namespace licol::session {
namespace {

constexpr std::size_t kLongestDiffShown = 1 << 20;
constexpr const char* kChatHelp =
    "/diff shows this run's changes, /undo takes back those of the last prompt, /compact sums the "
    "conversation up, and /quit or Ctrl-D ends the run. /NAME calls a skill. Ctrl-C interrupts the model.";

class Chat {
 public:
  Chat(AgentInstance& agent, const Account& account, git::Shell& git)
      : agent_(agent),
        account_(account),
        git_(git),
        journal_(agent.run.journal()),
        change_tracker_(agent.run.change_tracker()),
        workspace_(agent.run.policy().workspace) {}

  Result<> hold() {
    agent_.conversation.notify("type a task, or /help");
    while (true) {
      TRY(agent_.conversation.order(LoopOrder::Kind::read_prompt));
      const LoopRequest request = TRY(agent_.conversation.receive());
      const std::string typed(trim(request.text));
      if (request.kind != LoopRequest::Kind::typed || typed == "/quit" || typed == "/exit") break;
      auto answered = answer(typed);
      if (answered) continue;
      if (!has_halted(answered) || halted_by(answered, ErrorKind::budget)) return answered;
      agent_.conversation.notify(answered.error().message);
    }
    // Even if they have passed, since the user may have changed files meanwhile.
    const std::optional<CheckFailure> check_failure =
        TRY(run_all_checks(agent_, agent_.run.policy().verify.commands));
    if (check_failure) return halt(ErrorKind::checks_failed, "{}", check_failure->summary);
    return {};
  }

 private:
  Result<> answer(const std::string& typed) {
    // A prompt may start with a path.
    const bool is_command =
        typed.starts_with('/') && policy::is_word(typed.substr(1), "-?") &&
        (agent_.skill_named_by(typed) == nullptr || policy::is_listed("/diff /undo /compact /help", typed));
    if (!is_command) return typed.empty() ? Result<>{} : take_turn(typed);
    if (typed == "/compact" && agent_.conversation.messages().size() > 1) return agent_.compact();
    const Result<std::string> said = typed == "/diff"      ? show_diff()
                                     : typed == "/undo"    ? undo_turn()
                                     : typed == "/compact" ? "there is nothing to sum up yet"
                                                           : kChatHelp;
    if (!said || !said->empty()) agent_.conversation.notify(said ? *said : said.error().message);
    return {};
  }

  Result<> take_turn(const std::string& prompt) {
    agent_.budget.note_prompt();
    const undo::StepNumber first = journal_.steps() + 1;
    TRY(agent_.submit_prompt(prompt));
    auto worked = agent_.work();
    // An answer to a question needs no check.
    if (agent_.dispatcher.take_has_acted()) {
      if (worked) worked = work_until_verified(agent_);
      std::ignore = agent_.dispatcher.take_has_acted();
    }
    turns_.push_back({first, journal_.steps()});
    return worked;
  }

  Result<undo::Changes> changes_in(undo::StepRange steps) const {
    change_tracker_.seal_ended();
    return undo::load_changes({workspace_, journal_.run().folder}, steps);
  }

  Result<std::string> show_diff() const {
    if (const auto& stage = agent_.run.stage())
      return fmt::format("`licol diff --stage {}` in another terminal shows the stage's changes", *stage);
    const undo::Changes changes = TRY(changes_in({}));
    std::string text;
    const undo::Workspace workspace = TRY(undo::Workspace::open(workspace_));
    patch::PatchMaker maker(account_, journal_.run(), workspace, nullptr);
    const patch::Omissions omissions =
        TRY(maker.write(changes, [&](const std::string& /*path*/, const std::string& patch) -> Result<> {
          if (text.size() <= kLongestDiffShown) text += patch;
          return {};
        }));
    if (!text.empty())
      agent_.conversation.show({{"type", "diff"}, {"text", valid_utf8(text.substr(0, kLongestDiffShown))}});
    for (const std::string& note : omissions.notes) agent_.conversation.notify(note);
    if (text.size() > kLongestDiffShown)
      return "that is the first 1 MiB; `licol diff` gives all of it after the run";
    return text.empty() && omissions.notes.empty() ? "this run has changed nothing" : "";
  }

  Result<std::string> undo_turn() {
    if (const auto& stage = agent_.run.stage())
      return fmt::format("a stage has no undo; after the run, `licol discard {}` drops all of it", *stage);
    const undo::Workspace workspace = TRY(undo::Workspace::open(workspace_));
    const undo::Store store(journal_.run().folder);
    undo::HostTree tree(workspace);
    undo::Versions versions(tree, store, journal::later_copies(account_, journal_.run(), workspace_));
    for (; !turns_.empty(); turns_.pop_back()) {
      const undo::Changes changes = TRY(changes_in(turns_.back()));
      if (has_effect(changes, versions)) break;
    }
    tree.leave();
    if (turns_.empty())
      return "this run has nothing left to undo; `licol undo RUN` takes an earlier run back";
    if (!store.keeps()) return "nothing can be undone, as files.undo is off";
    TRY(agent_.tool_runner.end_tools());
    const undo::Changes changes = TRY(changes_in(turns_.back()));
    undo::UndoPlan plan = TRY(plan_undo({changes}, versions, git_));
    if (!plan.conflicts.empty())
      return fail(
          "nothing was undone, as {} has changed since; after the run, `licol undo --since {} --force` "
          "undoes it anyway",
          *plan.conflicts.begin(), turns_.back().first);
    undo::Restored restored = TRY(restore_as_step(workspace, store, plan));
    for (const std::string& note : restored.notes) agent_.conversation.notify(note);
    for (const std::string& what : restored.pruned)
      plan.lost.insert("git has since pruned what it needs: " + what);
    turns_.pop_back();
    agent_.conversation.leave_note(
        "The user has undone the file changes of your latest turn that made any. Read a file again before "
        "you rely on it.");
    return fmt::format("undone: {} restored or removed{}", count_of(plan.files.size(), "path"),
                       plan.lost.empty() ? ""
                                         : fmt::format("; {} not undoable, the first as {}", plan.lost.size(),
                                                       *plan.lost.begin()));
  }

  // So that `licol undo` and `licol diff` still add up.
  Result<undo::Restored> restore_as_step(const undo::Workspace& workspace, const undo::Store& store,
                                         const undo::UndoPlan& plan) {
    const undo::StepNumber step =
        journal_.begin_step({.kind = StepKind::undo, .command = {"/undo"}, .folder = workspace_});
    undo::Editor editor(workspace, &change_tracker_, step);
    auto restored = restore(plan, store, editor, git_);
    change_tracker_.seal_step(step);
    journal_.end_step(step,
                      journal::Ending{restored ? RunStatus::passed : RunStatus::failed, restored ? 0 : 1});
    return restored;
  }

  AgentInstance& agent_;
  const Account& account_;
  git::Shell& git_;
  journal::Journal& journal_;
  undo::ChangeTracker& change_tracker_;
  const std::string& workspace_;
  std::vector<undo::StepRange> turns_;  // That are not undone.
};

}  // namespace

Result<> run_chat(AgentInstance& agent, const Account& account, git::Shell& git) {
  return Chat(agent, account, git).hold();
}

}  // namespace licol::session
