#include "supervisor/enforce/write_policy.h"

#include "sandbox/broker/explain.h"
#include "sandbox/broker/syscall.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol::enforce {

std::uint64_t WritePolicy::step_of(const Caller& caller) {
  return jail_.is_main ? step_tracker_.step_of_edit() : step_tracker_.step_of_tool(caller.thread());
}

void WritePolicy::report(Caller& caller, journal::Decision refusal) {
  refusal.actor = step_tracker_.actor_of(caller.thread());
  decisions_.refused(refusal);
  if (refusal.actor.owns_screen) return;
  // Python tries this at each import, and does well without.
  if (contains(refusal.target, "/__pycache__")) return;
  if (explanations_.allows(caller.thread(), refusal.target))
    sandbox::explain_to(caller, decisions_.explanation_of(refusal));
}

template <typename Change>
Result<> WritePolicy::within_step(Caller& caller, std::initializer_list<std::string_view> paths,
                                  const Change& change) {
  auto done = undo_.change_tracker().change(step_of(caller), paths, [&](undo::Recorder& recorder) {
    WriteCheck check(rules_, history_, root_, recorder,
                     [&](journal::Decision refusal) { report(caller, std::move(refusal)); });
    return change(check);
  });
  // The jail's own call fails without words.
  if ((undo::lacks_room(done) || failed_with(done, EACCES)) && !done.error().message.empty())
    undo_.could_not_save(done.error());
  return done;
}

Result<> WritePolicy::create(Caller& caller, const Entry& entry, mode_t type, const Act& act) {
  return within_step(caller, {entry.path}, [&](WriteCheck& check) { return check.create(entry, type, act); });
}

Result<> WritePolicy::change(Caller& caller, const Entry& entry, sandbox::Aspect aspect, mode_t mode,
                             const Act& act) {
  return within_step(caller, {entry.path},
                     [&](WriteCheck& check) { return check.change(entry, aspect, mode, act); });
}

Result<> WritePolicy::remove(Caller& caller, const Entry& entry, const Act& act) {
  return within_step(caller, {entry.path}, [&](WriteCheck& check) { return check.remove(entry, act); });
}

Result<> WritePolicy::link(Caller& caller, const Entry& from, const Entry& to, const Act& act) {
  TRY(within_step(caller, {from.path, to.path},
                  [&](WriteCheck& check) { return check.link(from, to, act); }));
  if (step_tracker_.is_tracking()) undo_.change_tracker().note_link(step_of(caller), from.status);
  return {};
}

Result<> WritePolicy::rename(Caller& caller, const Entry& from, const Entry& to, bool exchange,
                             const Act& act) {
  return within_step(caller, {from.path, to.path},
                     [&](WriteCheck& check) { return check.rename(from, to, exchange, act); });
}

Result<> WritePolicy::install(Caller& caller, const Entry& entry, const std::string& text, mode_t mode) {
  return within_step(caller, {entry.path},
                     [&](WriteCheck& check) { return check.install(entry, text, mode); });
}

void WritePolicy::report_ungranted(Caller& caller, const std::string& path) {
  // Only what the user could have done outside is the jail's doing.
  const bool is_possible = access((exists(path) ? path : parent_of(path)).c_str(), W_OK) == 0;
  if (!is_possible || is_within(path, "/proc") || is_within(path, "/dev")) return;
  if (const auto denial =
          rules_.decide({.operation = FileOperation::change, .path = path, .is_granted = false}))
    report(caller, rules_.describe(Action::write, path, *denial));
}

bool WritePolicy::takes_draft(const Entry& entry) {
  const std::optional<Denial> denial = rules_.decide({FileOperation::change, entry.path, {S_IFREG}});
  if (!denial || denial->part == GitPart::none || denial->part == GitPart::hooks) return false;
  const bool may_be_rewritten = entry.status.type() == S_IFREG && history_.is_own(entry.status);
  if (entry.status.exists() && !may_be_rewritten) return false;
  // A shell moves the descriptor before it writes, so that its write fails unseen.
  history_.note_draft(entry.path, *denial);
  return true;
}

bool WritePolicy::has_older_names(Caller& caller, const Status& file) {
  return step_tracker_.is_tracking() && file.links > 1 &&
         undo_.change_tracker().has_older_names(step_of(caller), file);
}

Result<> WritePolicy::await_rules() {
  if (!rules_.scan_latch.pass()) return sandbox::answer(EACCES);
  return {};
}

}  // namespace licol::enforce
