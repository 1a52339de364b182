#include "supervisor/stage/apply/tree_plan.h"

#include <fcntl.h>

#include <algorithm>

#include "policy/syntax/paths.h"
#include "sandbox/os/files.h"
#include "supervisor/enforce/protected_files.h"
#include "supervisor/git/merge.h"
#include "supervisor/git/repository.h"
#include "supervisor/git/unfinished.h"
#include "supervisor/stage/store/changes.h"
#include "supervisor/stage/store/git_state.h"
#include "supervisor/undo/revert/plan.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::stage {
namespace {

using enforce::GitPart;
using undo::Change;
using undo::Contents;
using undo::folder_of;

class TreePlanner {
 public:
  TreePlanner(const TreeRequest& request, Bases& bases, HostRules& rules)
      : objects_(request.objects),
        bases_(bases),
        changes_(request.changes),
        rules_(rules),
        host_(bases.workspace()),
        upper_(bases.upper()) {}

  Result<TreePlan> plan(const std::vector<std::string>& chosen, const Ask& ask) {
    std::vector<std::string> paths;
    for (const auto& [path, change] : changes_) {
      if (!undo::is_chosen(path, chosen)) continue;
      (is_same_in_both(path, host_, upper_) ? plan_.settled : paths).push_back(path);
    }
    expect_names(paths);
    // Links last, since git's files may anchor paths.
    std::stable_partition(paths.begin(), paths.end(), [&](const std::string& path) {
      return changes_.at(path).after.status.type() != S_IFLNK;
    });
    for (const std::string& path : paths) TRY(add(path, changes_.at(path)));
    find_blocked_folders();
    leave_out_generated();
    if (!plan_.conflicts.empty()) return std::move(plan_);
    for (const auto& [path, reason] : questions_) TRY(put_question(path, reason, ask));
    settle_folders();
    for (const auto& [path, edit] : plan_.edits) {
      if (changes_.contains(path)) plan_.settled.push_back(path);
    }
    return std::move(plan_);
  }

 private:
  void expect_names(const std::vector<std::string>& paths) {
    std::set<std::string> names;
    for (std::string path : paths) {
      if (!changes_.at(path).after.status.exists()) continue;
      while (!path.empty() && names.insert(path).second) path = folder_of(path);
    }
    rules_.expect({names.begin(), names.end()});
  }

  Result<std::string> staged_text(const std::string& path, const undo::Snapshot& staged) {
    return staged.is_file() ? upper_.read(path, view::kLargestVersion) : staged.details().target;
  }

  // The file's id in the index that the stage began with, and in the user's now.
  std::pair<std::string, std::string> indexed_ids(const std::string& path) {
    if (!ids_) {
      const std::optional<GitState> git = GitState::of(bases_.stage());
      ids_.emplace();
      for (const git::IndexEntry& entry :
           (git ? git->index_at_start() : std::nullopt).value_or(git::Index{}).entries) {
        if (changes_.contains(entry.path)) ids_->first[entry.path] = entry.id;
      }
      std::set<std::string> all;
      for (const auto& [changed, unused] : changes_) all.insert(changed);
      std::size_t budget = git::kReadingBudget;
      ids_->second = git ? git::ids_in_index(bases_.stage().workspace, all, budget) : ids_->first;
    }
    return {value_of(ids_->first, path), value_of(ids_->second, path)};
  }

  // The user has pulled or committed another version, which git in the stage takes for an edit. So `git
  // reset` there goes back to the version that the stage began with, and nobody means that as a change.
  bool only_takes_back_a_commit(const std::string& path, const Change& change) {
    if (!change.before.status.exists() || change.before.is_folder() || change.after.is_folder()) return false;
    const auto [at_start, now] = indexed_ids(path);
    if (now.empty() || now == at_start) return false;
    if (!change.after.status.exists()) return at_start.empty();
    const auto text = staged_text(path, change.after);
    return text && git::object_id(*text, now.size() == 2 * git::kSha256Bytes) == at_start;
  }

  Result<std::string> text_of_base(const undo::Snapshot& base) const {
    return bases_.store().open(base.number).and_then([](const Fd& copy) {
      return read_all(copy.get(), view::kLargestVersion);
    });
  }

  // The stage may also have gone back like that, and then edited the file. Returns that older text if the
  // stage's has nothing of the user's commit.
  std::optional<std::string> text_before_users_commit(const std::string& path, const Change& change) {
    const auto [at_start, now] = indexed_ids(path);
    const auto base =
        !at_start.empty() && !now.empty() && now != at_start ? text_of_base(change.before) : fail("the same");
    if (!base || git::object_id(*base, now.size() == 2 * git::kSha256Bytes) != now) return std::nullopt;
    const auto older = text_of_blob(at_start);
    const auto staged = staged_text(path, change.after);
    if (!older || !staged || git::merge_text(*base, *staged, *older) != *staged) return std::nullopt;
    plan_.notes.push_back(fmt::format(
        "{} keeps what you have pulled or committed, although the stage's version lacks it", path));
    return *older;
  }

  Result<std::string> text_of_blob(const std::string& id) {
    const std::optional<GitState> git = GitState::of(bases_.stage());
    if (!git) return fail("the repository is gone");
    TRY(objects_.open(bases_.stage().workspace, git::object_folders(git->folder())));
    return objects_.run(
        R"(git init -q --bare --template= --object-format="$1" blobs; GIT_OBJECT_DIRECTORY="$2/objects" git -C blobs cat-file blob "$3")",
        {id.size() == 2 * git::kSha256Bytes ? "sha256" : "sha1", git->folder(), id}, "");
  }

  // Nothing on a conflict.
  std::optional<TreeEdit> edit_for(const std::string& path, const Change& change) {
    const auto& [base, staged, gaps] = change;
    TreeEdit edit{host_.status_of(path), staged};
    if (edit.now.type() == S_IFDIR && (base.is_folder() || staged.is_folder())) {
      // The user's own change of its mode stays.
      if (staged.is_folder() && edit.now.mode != base.status.mode) edit.wanted.status.mode = edit.now.mode;
      return edit;
    }
    if (base.is_folder() && !edit.now.exists()) return edit;
    if (base.contents == Contents::unknown) return std::nullopt;
    const bool are_files = base.is_file() && staged.is_file() && edit.now.type() == S_IFREG;
    const std::optional<std::string> older =
        are_files ? text_before_users_commit(path, change) : std::nullopt;
    if (!older && is_as_base(path, host_, base, bases_)) return edit;
    if (!are_files) return std::nullopt;

    const auto earlier = older ? *older : text_of_base(base);
    const auto ours = host_.read(path, view::kLargestVersion);
    const auto theirs = staged_text(path, staged);
    if (earlier && ours && theirs) edit.text = git::merge_text(*earlier, *ours, *theirs);
    if (!edit.text) return std::nullopt;
    // Each bit that the stage has changed.
    const mode_t changed = base.status.mode ^ staged.status.mode;
    edit.wanted.status.mode = (edit.now.mode & ~changed) | (staged.status.mode & changed);
    edit.is_merged = true;
    return edit;
  }

  // In a repository that the stage has made.
  Result<std::string> vetted_git_file(const std::string& path, const Change& change, GitPart part) {
    if (!change.after.is_file()) return fail("it is no file");
    const std::string text = TRY(upper_.read(path, kSmallFileBytes));
    std::string vetted = TRY(rules_.vet_git_file(path, part, text));
    if (part != GitPart::link_file) return vetted;
    const std::string target = policy::absolute_path(parent_of(bases_.workspace().absolute(path)),
                                                     trim(text.substr(text.find(' '))));
    if (!exists(target) && !changes_.contains(undo::path_from(bases_.workspace().path(), target)))
      return fail("its git folder lies in the workspace's repository, which is not applied");
    return vetted;
  }

  Result<> add(const std::string& path, const Change& change) {
    const mode_t type = change.after.status.type();
    if (only_takes_back_a_commit(path, change)) {
      plan_.notes.push_back(fmt::format(
          "{} stays as you have it: the stage only went back to before your pull or commit", path));
      return {};
    }
    std::optional<TreeEdit> edit = edit_for(path, change);
    std::optional<Objection> objection = rules_.judge(path, type);
    const bool is_about_folder =
        edit && (type == S_IFDIR || type == 0) && (edit->now.type() == S_IFDIR || !edit->now.exists());
    if (objection && is_about_folder) {
      // It comes only with a file in it, and never goes.
      if (type == S_IFDIR && objection->part == GitPart::hooks) plan_.edits[path] = *edit;
      return {};
    }
    if (objection && edit && objection->part != GitPart::none) {
      const auto vetted = vetted_git_file(path, change, objection->part);
      if (vetted) edit->text = *vetted;
      objection = vetted ? std::nullopt : std::optional(Objection{"protected: " + vetted.error().message});
    }
    if (objection && (!objection->can_be_asked || !edit)) {
      plan_.left_out[path] = objection->reason + (edit ? "" : "; you have changed it too");
      return {};
    }
    if (!edit) {
      plan_.conflicts.insert(path);
      return {};
    }
    if (change.after.is_file() && git::may_name_commands(path)) {
      const auto text = staged_text(path, change.after);
      edit->text = text ? git::without_new_commands(path, *text, "") : "";
      edit->is_merged = false;
    }
    if (objection) questions_[path] = objection->reason;
    plan_.edits[path] = std::move(*edit);
    return {};
  }

  [[nodiscard]] const TreeEdit* edit_at(const std::string& path) const {
    const auto found = plan_.edits.find(path);
    return found == plan_.edits.end() ? nullptr : &found->second;
  }

  // Something else is where the folder of this path belongs, and stays.
  bool lacks_its_folder(const std::string& path) {
    for (std::string folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
      const TreeEdit* edit = edit_at(folder);
      const mode_t type = edit != nullptr ? edit->wanted.status.type() : host_.status_of(folder).type();
      if (type != 0) return type != S_IFDIR;
    }
    return false;
  }

  bool is_emptied(const std::string& folder) {
    const auto name = host_.find(folder);
    return name && std::ranges::all_of(entries_in(name->folder, name->name, O_NOFOLLOW),
                                       [&](const FolderEntry& entry) {
                                         const TreeEdit* edit = edit_at(join(folder, entry.name));
                                         return edit != nullptr && !edit->wanted.status.exists();
                                       });
  }

  // A folder stays if something in it does. Returns the edits that this, or a missing folder, makes
  // impossible.
  std::vector<std::string> drop_impossible_edits() {
    std::vector<std::string> impossible;
    for (auto next = plan_.edits.end(); next != plan_.edits.begin();) {
      const auto& [path, edit] = *--next;
      if (edit.now.type() != S_IFDIR || edit.wanted.is_folder() || is_emptied(path)) continue;
      if (edit.wanted.status.exists()) impossible.push_back(path);
      next = plan_.edits.erase(next);
    }
    for (auto next = plan_.edits.begin(); next != plan_.edits.end();) {
      const bool is_possible = !next->second.wanted.status.exists() || !lacks_its_folder(next->first);
      if (!is_possible) impossible.push_back(next->first);
      next = is_possible ? std::next(next) : plan_.edits.erase(next);
    }
    return impossible;
  }

  void find_blocked_folders() {
    for (std::string& path : drop_impossible_edits()) plan_.conflicts.insert(std::move(path));
  }

  // Half of one build and half of another is worse than either.
  void leave_out_generated() {
    std::set<std::string> generated;
    std::erase_if(plan_.conflicts, [&](const std::string& path) {
      const std::size_t length = changes_.at(path).before.ignored_length;
      if (length > 0) generated.insert(path.substr(0, length));
      return length > 0;
    });
    for (const std::string& top : generated) {
      std::erase_if(plan_.edits, [&](const auto& edit) { return is_within(edit.first, top); });
      std::erase_if(plan_.left_out, [&](const auto& entry) { return is_within(entry.first, top); });
      plan_.notes.push_back(fmt::format(
          "{} stays as you have it: git ignores it, and both you and the stage have changed it", top));
    }
  }

  Result<> put_question(const std::string& path, const std::string& reason, const Ask& ask) {
    const TreeEdit* edit = edit_at(path);
    if (edit == nullptr) return {};
    const auto before = view::version_on_host(bases_.workspace().absolute(path));
    const auto text = edit->text ? *edit->text : staged_text(path, edit->wanted);
    const std::string diff =
        before && text ? enforce::diff_of(path, *before, {edit->wanted.status.mode, *text}) : "";
    const bool fits = before && text && diff.size() <= enforce::kLongestDiff;
    const bool agrees = TRY(ask && fits ? ask(path, reason, diff) : false);
    if (agrees) {
      // Nobody has been asked about further writers.
      plan_.edits.at(path).wanted.status.mode &= edit->now.mode | ~mode_t{S_IWGRP | S_IWOTH};
      return {};
    }
    plan_.left_out[path] = reason + (fits ? "" : "; the change is too large to ask about");
    plan_.edits.erase(path);
    return {};
  }

  void settle_folders() {
    for (const std::string& path : drop_impossible_edits())
      plan_.left_out[path] = "a change that is left out is in its way";
    std::map<std::string, TreeEdit> missing;
    for (const auto& [path, edit] : plan_.edits) {
      if (!edit.wanted.status.exists()) continue;
      for (std::string folder = folder_of(path);
           !folder.empty() && edit_at(folder) == nullptr && !host_.status_of(folder).exists();
           folder = folder_of(folder))
        missing[folder] = {.wanted = {upper_.status_of(folder)}};
    }
    plan_.edits.merge(missing);
    std::erase_if(plan_.edits, [&](const auto& entry) {
      const auto& [path, edit] = entry;
      const bool is_done =
          edit.now.mode == edit.wanted.status.mode && (edit.wanted.is_folder() || !edit.now.exists());
      if (is_done && changes_.contains(path)) plan_.settled.push_back(path);
      return is_done;
    });
  }

  using IdsByPath = std::map<std::string, std::string>;

  git::Shell& objects_;
  Bases& bases_;
  const undo::Changes& changes_;
  HostRules& rules_;
  undo::HostTree host_;
  undo::HostTree upper_;
  std::optional<std::pair<IdsByPath, IdsByPath>>
      ids_;  // In the index at the stage's start, and in the host's.
  std::map<std::string, std::string> questions_;
  TreePlan plan_;
};

}  // namespace

Result<TreePlan> plan_tree(const TreeRequest& request, Bases& bases, HostRules& rules, const Ask& ask) {
  return TreePlanner(request, bases, rules).plan(request.chosen, ask);
}

}  // namespace licol::stage
