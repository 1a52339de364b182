#include "supervisor/enforce/write_check.h"

#include "sandbox/broker/syscall.h"
#include "sandbox/os/text.h"

namespace licol::enforce {

using sandbox::Aspect;

namespace {

undo::Touch touch_of(const sandbox::Entry& entry) {
  return entry.opened != nullptr ? undo::Touch::descriptor : undo::Touch::contents;
}

}  // namespace

bool WriteHistory::is_own(const Status& status) {
  const std::scoped_lock lock(mutex_);
  return own_.contains(status.inode);
}

void WriteHistory::adopt(const Status& status) {
  const std::scoped_lock lock(mutex_);
  if (status.exists()) own_.insert(status.inode);
}

void WriteHistory::disown(const Status& status) {
  const std::scoped_lock lock(mutex_);
  own_.erase(status.inode);
}

void WriteHistory::note_draft(const std::string& path, const Denial& denial) {
  const std::scoped_lock lock(mutex_);
  if (unwritten_drafts_.size() < journal::kMostRefusals) unwritten_drafts_.emplace(path, denial);
}

void WriteHistory::forget_draft(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  unwritten_drafts_.erase(path);
}

std::map<std::string, Denial> WriteHistory::take_unwritten_drafts() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(unwritten_drafts_, {});
}

tl::unexpected<Error> WriteCheck::refuse(const std::string& path, const Denial& denial,
                                         const std::string& why) {
  journal::Decision refusal = rules_.describe(Action::write, path, denial);
  if (!why.empty()) {
    refusal.reason = why;
    refusal.remedy = {};
  }
  report_(std::move(refusal));
  return sandbox::answer(EACCES);
}

Result<> WriteCheck::replace(const Entry& entry, const Act& act) {
  TRY(recorder_.replace(entry.path, entry.status, act));
  history_.disown(entry.status);
  return {};
}

Result<> WriteCheck::check_may_go(const Entry& entry) {
  const std::optional<Denial> denial = decide_change(entry.path, entry.status);
  if (denial && (denial->part == GitPart::none || !history_.is_own(entry.status)))
    return refuse(entry.path, *denial);
  return {};
}

Result<> WriteCheck::create(const Entry& entry, mode_t type, const Act& act) {
  // git tries out whether links work. This one stays in its folder, and git uses no such name.
  const std::string name = name_of(entry.path);
  const bool is_probe = entry.target == "testing" && name.size() == 7 && name.starts_with('t') &&
                        rules_.names.lies_in_dot_git(entry.path);
  const std::optional<Denial> denial =
      rules_.decide({is_probe ? FileOperation::change : FileOperation::create, entry.path, {type}});
  if (denial && (denial->part != GitPart::hooks || type != S_IFDIR)) return refuse(entry.path, *denial);
  TRY(vet_completed_git_folder(entry.path));
  TRY(recorder_.create(entry.path, touch_of(entry), act, entry.opened));
  if (denial) adopt(entry.path);
  return {};
}

Result<> WriteCheck::change(const Entry& entry, Aspect aspect, mode_t mode, const Act& act) {
  const Status& status = entry.status;

  if (const std::optional<Denial> denial = decide_change(entry.path, status)) {
    // `git init` finds out whether modes work by turning this bit on and off.
    const bool is_probe = denial->part == GitPart::config && (mode ^ status.permissions()) == S_IXUSR;
    const bool is_allowed = aspect == Aspect::attributes && denial->part != GitPart::none &&
                            (is_probe || history_.is_own(status));
    if (!is_allowed) return refuse(entry.path, *denial);
    if (rules_.substitutes.has(entry.path)) return act();  // On the copy, so there is nothing to undo.
  }
  constexpr mode_t kToList = S_IRUSR | S_IXUSR;
  if (status.type() == S_IFDIR && (mode & kToList) != kToList && rules_.names.holds_alias_path(entry.path))
    return refuse(entry.path, {"the next run could not find what to guard below this folder"});
  if (aspect == Aspect::inode) return replace(entry, act);
  return recorder_.change(entry.path, status,
                          aspect == Aspect::contents ? touch_of(entry) : undo::Touch::attributes, act);
}

Result<> WriteCheck::remove(const Entry& entry, const Act& act) {
  TRY(check_may_go(entry));
  TRY(recorder_.remove(entry.path, entry.status, act));
  history_.disown(entry.status);
  return {};
}

Result<> WriteCheck::link(const Entry& from, const Entry& to, const Act& act) {
  const mode_t type = from.status.type();
  if (!from.path.empty()) {
    if (const auto denial = decide_change(from.path, {type})) return refuse(from.path, *denial);
  }
  if (const auto denial = rules_.decide({FileOperation::create, to.path, {type}})) {
    if (denial->part != GitPart::config) return refuse(to.path, *denial);
    history_.note_draft(to.path, *denial);  // libgit2 tries a link before it renames.
    return sandbox::answer(EACCES);
  }
  TRY(vet_completed_git_folder(to.path));
  // A file with no name yet is one that the jail has open.
  const bool is_open = from.path.empty() && type == S_IFREG;
  return recorder_.link(from.path, from.status, to.path,
                        is_open ? undo::Touch::descriptor : undo::Touch::contents, act);
}

}  // namespace licol::enforce
