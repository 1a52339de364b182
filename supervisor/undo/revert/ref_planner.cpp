#include "sandbox/os/text.h"
#include "supervisor/git/lines.h"
#include "supervisor/undo/revert/git_planner.h"

namespace licol::undo {
namespace {

constexpr std::size_t kMostRefsDescribed = 20;

class RefPlanner : GitPlanning {
 public:
  explicit RefPlanner(const GitPlanning& planning)
      : GitPlanning(planning), values_(changes.refs.all_in(tree, changes.folder)) {}

  Result<std::map<GitPath, std::string>> plan_all() {
    std::erase_if(values_, [&](const auto& ref) {
      return ref.first.name == "HEAD" && files.will_remove(ref.first.path());
    });
    for (const auto& [ref, value] : values_) {
      for (const char* name : {"rebase-merge/head-name", "rebase-apply/head-name"}) {
        if (ref.name == "HEAD" && changes.change_of(path_in(ref.folder, name)) == nullptr)
          rebased_.emplace(trim(changes.read(path_in(ref.folder, name))));
      }
    }
    const auto all_moves = TRY(changes.ref_moves());
    const bool has_stash_list =
        std::ranges::any_of(changes.chosen[GitRole::reflog],
                            [](const GitChange& log) { return log.place.name == join("logs", kStash); });
    for (const auto& [ref, moves] : all_moves) {
      if (ref.name != kStash || !has_stash_list) move_back(ref, moves);
    }
    // HEAD comes first, since it decides which branch is in use.
    std::erase_if(edits.refs, [&](const RefEdit& edit) { return leads_nowhere(edit) || is_taken(edit); });
    std::erase_if(edits.refs, [&](const RefEdit& edit) { return is_in_use(edit) || is_being_rebased(edit); });
    std::erase_if(edits.refs, [&](const RefEdit& edit) { return has_no_room(edit); });
    const auto stash = all_moves.find({changes.folder, std::string(kStash)});
    first_stash_ = stash != all_moves.end() ? stash->second.front().before
                                            : value_of({changes.folder, std::string(kStash)});
    is_stash_the_runs_ = stash != all_moves.end() && stash->second.back().after != first_stash_ &&
                         stash->second.back().after == value_of(stash->first);
    for (const GitChange& log : changes.chosen[GitRole::reflog]) TRY(plan_reflog(log));
    std::erase_if(values_, [](const auto& ref) { return ref.second.empty(); });
    return std::move(values_);
  }

 private:
  [[nodiscard]] std::string value_of(const GitPath& ref) const { return licol::value_of(values_, ref); }

  std::string describe_value(const std::string& value) {
    if (const auto target = git::target_of_ref(value)) return "is on " + describe_ref({".git", *target});
    if (!git::is_object_id(value)) return value.empty() ? "is gone" : "is damaged";
    return "has commit " +
           (++described_ <= kMostRefsDescribed ? objects.describe(value) : git::short_id(value));
  }

  void move_back(const GitPath& ref, const std::vector<RepositoryChanges::RefMove>& moves) {
    RefEdit edit{ref, value_of(ref), value_of(ref)};
    for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
      if (move->before == move->after || edit.wanted == move->before) continue;
      if (edit.wanted != move->after) {
        // A later fetch has only brought news.
        if (ref.name.starts_with("refs/remotes/")) break;
        plan.conflicts.insert(fmt::format("{} {}", describe_ref(ref), describe_value(edit.wanted)));
        edit.others.push_back(edit.wanted);
      }
      edit.wanted = move->before;
    }
    const bool is_empty_file = edit.now.empty() && tree.status_of(ref.path()).type() == S_IFREG;
    if (edit.wanted == edit.now && edit.others.empty() && !is_empty_file) return;
    values_[ref] = edit.wanted;
    edits.refs.push_back(std::move(edit));
  }

  // With a reason, it is a conflict.
  bool leave(const RefEdit& edit, const std::string& reason) {
    values_[edit.ref] = edit.now;
    if (reason.empty() || edit.ref.name.starts_with("refs/remotes/")) return true;
    plan.spare(fmt::format("{} {}", describe_ref(edit.ref), reason));
    return true;
  }

  bool leads_nowhere(const RefEdit& edit) {
    const std::optional<std::string> target = git::target_of_ref(edit.wanted);
    if (!target || !value_of({changes.folder, *target}).empty()) return false;
    if (edit.ref.name != "HEAD") return leave(edit, "");
    // Before the first commit, HEAD names a branch that is not there.
    const bool has_branches = std::ranges::any_of(values_, [](const auto& ref) {
      return ref.first.name.starts_with("refs/heads/") && !ref.second.empty();
    });
    return has_branches && git::target_of_ref(edit.now) != target && !edit.now.empty() &&
           leave(edit, fmt::format("was on {}, which is gone", describe_ref({".git", *target})));
  }

  bool is_in_use(const RefEdit& edit) {
    if (!edit.wanted.empty()) return false;
    const Change* made = changes.change_of(edit.ref.path());
    for (const auto& [ref, value] : values_) {
      if (git::target_of_ref(value) != edit.ref.name) continue;
      // The run made the first commit of a branch that was checked out already.
      const bool goes_back_to_it = value != changes.refs.value_of(tree, ref);
      const bool was_waiting =
          ref.name == "HEAD" && made != nullptr &&
          (goes_back_to_it || tree.status_of(ref.path()).modified < made->after.status.modified);
      const std::vector<RepositoryChanges::RefMove> moves = changes.checkouts_in(ref.folder).moves;
      if (!was_waiting || (!moves.empty() && !moves.front().before.empty()))
        return leave(edit, "is checked out");
    }
    return false;
  }

  // git lets only one work tree have a branch.
  bool is_taken(const RefEdit& edit) {
    const std::optional<std::string> branch = git::target_of_ref(edit.wanted);
    const auto has_it = [&](const auto& ref) {
      return ref.first.name == "HEAD" && ref.first.folder != edit.ref.folder && ref.second == edit.wanted;
    };
    return edit.ref.name == "HEAD" && branch && std::ranges::any_of(values_, has_it) &&
           leave(edit,
                 fmt::format("was on {}, which another worktree has now", describe_ref({".git", *branch})));
  }

  // A rebase fails at its end if its branch has moved meanwhile.
  bool is_being_rebased(const RefEdit& edit) {
    return rebased_.contains(edit.ref.name) && leave(edit, "is being rebased");
  }

  // refs/heads/a and refs/heads/a/b cannot both be there.
  bool has_no_room(const RefEdit& edit) {
    if (!edit.now.empty() || edit.wanted.empty()) return false;
    std::optional<GitPath> other;
    for (GitPath above = edit.ref; !(above.name = folder_of(above.name)).empty();) {
      if (!value_of(above).empty()) other = above;
    }
    for (auto below = values_.lower_bound({edit.ref.folder, edit.ref.name + '/'});
         below != values_.end() && is_within(below->first.path(), edit.ref.path()); ++below) {
      if (!below->second.empty()) other = below->first;
    }
    return other && leave(edit, "cannot come back beside " + describe_ref(*other));
  }

  // The run's lines stay, unless they name an object that is not there.
  Result<> drop_unfounded(std::vector<std::string> lines, ReflogEdit& edit) {
    git::Ids named;
    for (const std::string& line : lines) {
      const git::LogEntry entry = git::parse_log_entry(line);
      named.insert({std::string(entry.old_id), std::string(entry.new_id)});
    }
    const git::Ids present = TRY(objects.present_among(named));
    const auto is_sound = [&](std::string_view id) {
      return git::is_null_id(id) || present.contains(std::string(id));
    };
    for (std::string& line : lines) {
      const git::LogEntry entry = git::parse_log_entry(line);
      if (!is_sound(entry.old_id) || !is_sound(entry.new_id)) edit.dropped.push_back(std::move(line));
    }
    return {};
  }

  Result<> plan_reflog(const GitChange& log) {
    ReflogEdit edit{{log.place.folder, relative_to(log.place.name, "logs")}};
    const bool is_stash = edit.ref.name == kStash;
    // A reflog goes along with its ref. One that had none is just a file.
    if (!is_stash && value_of(edit.ref).empty()) {
      const bool is_stray =
          changes.change_of(edit.ref.path()) == nullptr && changes.refs.value_of(tree, edit.ref).empty();
      return is_stray ? files.add_if_as_left(log.path, *log.change) : Result<>{};
    }
    const std::string now = changes.read(std::string(log.path));
    if (is_stash && log.change->before.status.size == 0) edit.unlisted = first_stash_;
    std::set<std::string> present;
    for (const std::string_view line : git::lines_of(now)) present.insert(git::identity_of_log_line(line));
    std::set<std::string> added;
    std::vector<std::string> unchecked;
    for (const Segment& segment : log.change->segments()) {
      const std::string before = TRY(changes.read_before(log.path, segment));
      const Result<std::string> after = changes.read_after(log.path, segment);
      for (std::string& line : git::log_lines_only_in(before, after.value_or(now))) {
        const std::string identity = git::identity_of_log_line(line);
        if (!(is_stash && added.contains(identity)) && present.insert(identity).second)
          edit.restored.push_back(std::move(line));
      }
      for (const std::string& line : git::log_lines_only_in(after.value_or(now), before)) {
        const std::string id(git::parse_log_entry(line).new_id);
        const bool is_runs = after || changes.has_made_object(id);
        const std::string identity = git::identity_of_log_line(line);
        if (is_runs && !is_stash && !id.empty() && present.contains(identity)) unchecked.push_back(line);
        if (!is_runs || !(is_stash || id.empty())) continue;
        added.insert(identity);
        if (present.contains(identity)) edit.dropped.push_back(line);
      }
    }
    TRY(drop_unfounded(std::move(unchecked), edit));
    // `git reflog expire` empties the stash's list and leaves its ref.
    const bool is_unlisted = is_stash && is_stash_the_runs_ && now.empty();
    if (is_unlisted || !edit.restored.empty() || !edit.dropped.empty())
      edits.reflogs.push_back(std::move(edit));
    return {};
  }

  std::map<GitPath, std::string> values_;
  std::set<std::string> rebased_;  // By someone else.
  std::string first_stash_;
  bool is_stash_the_runs_ = false;
  std::size_t described_ = 0;
};

}  // namespace

Result<std::map<GitPath, std::string>> plan_refs(const GitPlanning& planning) {
  return RefPlanner(planning).plan_all();
}

}  // namespace licol::undo
