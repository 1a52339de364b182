#include "supervisor/guard/warden.h"

#include "policy/text.h"
#include "sandbox/broker/call.h"
#include "sandbox/broker/explain.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol::guard {

using sandbox::Aspect;

namespace {

undo::Touch touch_of(const sandbox::Entry& entry) {
  return entry.opened != nullptr ? undo::Touch::descriptor : undo::Touch::contents;
}

}  // namespace

Warden::~Warden() {
  for (const auto& [path, ruling] : unwritten_drafts_) std::ignore = refuse(path, ruling);
}

void Warden::report(journal::Decision refusal) {
  refusal.actor = record_.actor_of(sandbox::thread_being_served());
  record_.refused(refusal);
  if (refusal.actor.owns_screen) return;
  // Python tries this at each import, and does well without.
  if (refusal.target.find("/__pycache__") != std::string::npos) return;
  if (explanations_.allows(sandbox::thread_being_served(), refusal.target))
    sandbox::explain_to_caller(record_.explanation_of(refusal));
}

tl::unexpected<Error> Warden::refuse(const std::string& path, const Ruling& ruling, const std::string& why) {
  // Never for a secret, which could then be read, or for git, which would then run the jail's code.
  const bool can_be_lifted = ruling.guard == policy::Guard::protect &&
                             ruling.origin.file.starts_with("stock:") && is_within(path, policy_.workspace) &&
                             !names_.lies_in_dot_git(path) && why.empty() && ruling.part == GitPart::none &&
                             name_of(path) != "licol.toml" && policy::is_word(path, "/._-+@");
  report({"write", path, ruling.rule, ruling.origin,
          !why.empty()                            ? why
          : ruling.guard == policy::Guard::secret ? "secret"
                                                  : "protected",
          can_be_lifted ? policy::Remedy{"files.lift", '/' + relative_to(path, policy_.workspace)}
                        : policy::Remedy{}});
  return sandbox::answer(EACCES);
}

void Warden::refuse_unless_installed(const std::string& path, const Ruling& ruling) {
  const std::scoped_lock lock(mutex_);
  if (unwritten_drafts_.size() < journal::kMostRefusals) unwritten_drafts_.emplace(path, ruling);
}

bool Warden::is_own(const Status& status) {
  const std::scoped_lock lock(mutex_);
  return own_.contains(status.inode);
}

void Warden::adopt(const std::string& path) {
  const Status status = root_.examine(path).value_or(Status{});
  const std::scoped_lock lock(mutex_);
  if (status.exists()) own_.insert(status.inode);
}

void Warden::disown(const Status& status) {
  const std::scoped_lock lock(mutex_);
  own_.erase(status.inode);
}

Result<> Warden::replace(const Entry& entry, const Act& act) {
  TRY(undo::Ledger::current()->replace(entry.path, entry.status, act));
  disown(entry.status);
  return {};
}

Result<> Warden::check_may_go(const Entry& entry) {
  if (const auto followed = secret_files_.judge_inode(entry.status)) return refuse(entry.path, *followed);
  const std::optional<Ruling> ruling = names_.judge(entry.path, entry.status.type());
  if (ruling && (ruling->part == GitPart::none || !is_own(entry.status))) return refuse(entry.path, *ruling);
  return {};
}

Result<> Warden::await_rules() {
  if (!gate_.pass()) return sandbox::answer(EACCES);
  return {};
}

bool Warden::is_delicate(std::string_view name) const {
  return Names::may_complete_git_folder(name);
}

Result<> Warden::create(const Entry& entry, mode_t type, const Act& act) {
  // git tries out whether links work. This one stays in its folder, and git uses no such name.
  const std::string name = name_of(entry.path);
  const bool is_probe = entry.target == "testing" && name.size() == 7 && name.starts_with('t') &&
                        names_.lies_in_dot_git(entry.path);
  const std::optional<Ruling> ruling =
      is_probe ? names_.judge(entry.path, type) : names_.judge_new(entry.path, type);
  if (ruling && (ruling->part != GitPart::hooks || type != S_IFDIR)) return refuse(entry.path, *ruling);
  // The next run could not search it for secrets.
  if (std::ranges::count(entry.path, '/') > view::kMaxFolderDepth) return sandbox::answer(ENAMETOOLONG);
  TRY(vet_completed_git_folder(entry.path));
  TRY(undo::Ledger::current()->create(entry.path, touch_of(entry), act, entry.opened));
  if (ruling) adopt(entry.path);
  return {};
}

Result<> Warden::change(const Entry& entry, Aspect aspect, mode_t mode, const Act& act) {
  const Status& status = entry.status;
  if (const auto followed = secret_files_.judge_inode(status)) return refuse(entry.path, *followed);
  if (const std::optional<Ruling> ruling = names_.judge(entry.path, status.type())) {
    // `git init` finds out whether modes work by turning this bit on and off.
    const bool is_probe = ruling->part == GitPart::config && (mode ^ status.permissions()) == S_IXUSR;
    const bool is_allowed =
        aspect == Aspect::attributes && ruling->part != GitPart::none && (is_probe || is_own(status));
    if (!is_allowed) return refuse(entry.path, *ruling);
    if (substitutes_.has(entry.path)) return act();  // On the copy, so there is nothing to undo.
  }
  constexpr mode_t kToList = S_IRUSR | S_IXUSR;
  if (status.type() == S_IFDIR && (mode & kToList) != kToList && names_.holds_signpost(entry.path)) {
    return refuse(entry.path, {"the next run could not find what to guard below this folder"});
  }
  if (aspect == Aspect::inode) return replace(entry, act);
  return undo::Ledger::current()->change(
      entry.path, status, aspect == Aspect::contents ? touch_of(entry) : undo::Touch::attributes, act);
}

Result<> Warden::remove(const Entry& entry, const Act& act) {
  TRY(check_may_go(entry));
  TRY(undo::Ledger::current()->remove(entry.path, entry.status, act));
  disown(entry.status);
  return {};
}

Result<> Warden::link(const Entry& from, const Entry& to, const Act& act) {
  const mode_t type = from.status.type();
  if (!from.path.empty()) {
    if (const auto ruling = names_.judge(from.path, type)) return refuse(from.path, *ruling);
  }
  if (const auto ruling = names_.judge_new(to.path, type)) {
    if (ruling->part != GitPart::config) return refuse(to.path, *ruling);
    refuse_unless_installed(to.path, *ruling);  // libgit2 tries a link before it renames.
    return sandbox::answer(EACCES);
  }
  TRY(vet_completed_git_folder(to.path));
  // A file with no name yet is one that the jail has open.
  const bool is_open = from.path.empty() && type == S_IFREG;
  return undo::Ledger::current()->link(from.path, from.status, to.path,
                                       is_open ? undo::Touch::descriptor : undo::Touch::contents, act);
}

void Warden::missed(const std::string& path) {
  // Only what the user could have done outside is the jail's doing.
  const std::string nearest = exists(path) ? path : parent_of(path);
  const bool is_possible = access(nearest.c_str(), W_OK) == 0;
  if (!is_possible || is_within(path, "/proc") || is_within(path, "/dev")) return;
  if (is_within(path, policy_.workspace)) {
    report({"write",
            path,
            "files.workspace",
            policy_.files.workspace.origin,
            "the workspace is read-only",
            {"files.write", nearest}});
  } else {
    report({"write",
            path,
            "files.write",
            {},
            "not granted; --write PATH grants a folder",
            {"files.write", nearest}});
  }
}

}  // namespace licol::guard
