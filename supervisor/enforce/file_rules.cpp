#include "supervisor/enforce/file_rules.h"

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"
#include "supervisor/view/overlays.h"

namespace licol::enforce {

std::string former_path(const std::string& spelled) {
  constexpr std::string_view kDeleted = " (deleted)";
  return spelled.ends_with(kDeleted) ? spelled.substr(0, spelled.size() - kDeleted.size()) : spelled;
}

FileRules::FileRules(const policy::Policy& rules, const view::ViewPlan& view, const sandbox::JailRoot& root,
                     std::vector<const Fd*> mask_stores)
    : policy(rules),
      plan(view),
      names(rules, view, root),
      secret_files(view, names),
      substitutes(view, std::move(mask_stores)),
      own_secrets(rules, view, names, substitutes),
      scan_latch(!view.findings.is_partial) {
  if (!plan.findings.is_partial) secret_files.follow(plan.findings);
  plan.history->configure(
      [this](const std::string& relative) {
        return name_of(relative) == ".gitignore" || names.is_protected_name(join(policy.workspace, relative));
      },
      plan.findings.git_settings);
}

FileRules::~FileRules() {  // NOLINT(bugprone-exception-escape)
  plan.history->close();
  plan.made->save();
}

bool FileRules::judges_contents(const std::string& path, const Denial& denial) const {
  return denial.protection == policy::Protection::protect && denial.part == GitPart::none &&
         !denial.origin.file.empty() && !policy.files.substitute.contains(path) &&
         (!names.is_fixed(path) || path == join(policy.workspace, "licol.toml")) && !names.is_pinned(path);
}

std::optional<Denial> FileRules::decide(const FileRequest& request) const {
  if (!request.is_granted) return lack_of_grant(request);
  if (const view::Mount* stage = plan.stage_over(request.path)) return decide_in_stage(request, *stage);
  if (request.operation == FileOperation::read) return decide_read(request.path, request.status);
  if (request.operation == FileOperation::create)
    return names.judge_new(request.path, request.status.type(), request.as_exempt);
  if (auto followed = secret_files.judge_inode(request.status)) return followed;
  return names.judge(request.path, request.status.type(), request.as_exempt);
}

// The other rules are for `licol apply`. A jail may give a file of its own any name.
std::optional<Denial> FileRules::decide_in_stage(const FileRequest& request, const view::Mount& stage) const {
  const std::string& path = request.path;
  const Status& status = request.status;
  std::optional<Denial> denial;
  if (request.operation == FileOperation::read) {
    denial = decide_read(path, status);
  } else if (auto pin = names.judge_in_stage(path, status.type());
             pin || request.operation == FileOperation::create) {
    return pin;
  } else {
    denial = names.judge_secret(
        path, status.type() == S_IFDIR ? policy::EntryKind::folder : policy::EntryKind::regular);
    if (!denial) denial = secret_files.judge_inode(status);
    if (!denial && substitutes.has(path)) denial = Denial{"the jail has a copy in its place"};
  }
  return denial && !view::is_jails_own(stage, path, status) ? denial : std::nullopt;
}

// A live file's name may end like a deleted one's, so both readings must pass.
std::optional<Denial> FileRules::decide_read(const std::string& spelled, const Status& status) const {
  const std::string former = former_path(spelled);
  // The real file, whose substitute the host has just knocked off.
  if (substitutes.has(former))
    return Denial{"the host has just replaced it, so try again", {}, policy::Protection::secret};
  if (secret_files.is_excused(spelled, status)) return std::nullopt;
  if (auto denial = names.judge_secret(
          spelled, status.type() == S_IFDIR ? policy::EntryKind::folder : policy::EntryKind::regular))
    return denial;
  if (auto denial = secret_files.judge_inode(status)) return denial;
  return former == spelled ? std::nullopt : secret_files.judge_deleted(former);
}

Denial FileRules::lack_of_grant(const FileRequest& request) const {
  if (request.operation == FileOperation::read) return {"files.read", {}, policy::Protection::none};
  if (!is_within(request.path, policy.workspace)) return {"files.write", {}, policy::Protection::none};
  return {"files.workspace", policy.files.workspace.origin, policy::Protection::none};
}

journal::Decision FileRules::describe(Action action, const std::string& path, const Denial& denial) const {
  journal::Decision refusal{action, path, denial.rule, denial.origin};
  if (denial.protection == policy::Protection::secret) {
    refusal.reason = "secret";
  } else if (action == Action::read) {
    refusal.reason = denial.protection == policy::Protection::none
                         ? "not in the jail; --read PATH adds a folder"
                         : "nameless";
  } else if (denial.protection == policy::Protection::none) {
    refusal.reason = is_within(path, policy.workspace) ? "the workspace is read-only"
                                                       : "not granted; --write PATH grants a folder";
    refusal.remedy = {"files.write", exists(path) ? path : parent_of(path)};
  } else {
    refusal.reason = "protected";
    // Never for git, which would then run the jail's code, nor for a name that may come to hold a secret.
    if (denial.origin.file.starts_with("stock:") && is_within(path, policy.workspace) &&
        !names.lies_in_dot_git(path) && denial.part == GitPart::none && name_of(path) != "licol.toml" &&
        judge_path(policy, {path, policy.workspace}).protection != policy::Protection::secret &&
        policy::is_word(path, "/._-+@"))
      refusal.remedy = {"files.lift", '/' + relative_to(path, policy.workspace)};
  }
  return refusal;
}

}  // namespace licol::enforce
