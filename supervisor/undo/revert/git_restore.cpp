#include "supervisor/undo/revert/git_restore.h"

#include "sandbox/os/text.h"
#include "supervisor/git/lines.h"
#include "supervisor/undo/revert/git_planner.h"
#include "supervisor/undo/revert/git_writer.h"

namespace licol::undo {
namespace {

constexpr std::size_t kDigitsOfKeptName = 12;

// The stash keeps the order of its list. Time gives the same order, but for entries of one second.
std::vector<std::string> with_lines_restored(const std::string& text, const ReflogEdit& edit) {
  std::set<std::string> dropped;
  for (const std::string& line : edit.dropped) dropped.insert(git::identity_of_log_line(line));
  std::vector<std::string> lines;
  for (const std::string_view line : git::lines_of(text)) {
    if (!dropped.contains(git::identity_of_log_line(line))) lines.emplace_back(line);
  }
  auto place = lines.begin();
  for (const std::string& line : edit.restored) {
    const git::LogEntry entry = git::parse_log_entry(line);
    const auto earlier = std::find_if(place, lines.end(), [&](const std::string& other) {
      const git::LogEntry present = git::parse_log_entry(other);
      return present.new_id == entry.old_id && present.seconds == entry.seconds;
    });
    place = earlier != lines.end() ? std::next(earlier)
                                   : std::find_if(place, lines.end(), [&](const std::string& other) {
                                       return git::parse_log_entry(other).seconds >= entry.seconds;
                                     });
    place = std::next(lines.insert(place, line));
  }
  return lines;
}

class RepositoryRestorer {
 public:
  RepositoryRestorer(GitPlan edits, Editor& editor, git::Objects objects, Restored& restored)
      : edits_(std::move(edits)),
        tree_(editor.tree()),
        writer_(editor, edits_.is_sha256 ? git::kSha256Bytes : git::kSha1Bytes),
        objects_(std::move(objects)),
        restored_(restored) {}

  Result<> restore() {
    if (edits_.repairs_packed_refs) {
      TRY(writer_.rewrite(path_in(edits_.folder, "packed-refs"),
                          [](const std::string& text) { return git::without_packed_refs(text, {}); }));
    }
    TRY(restore_shallow());
    values_ = refs_.all_in(tree_, edits_.folder);
    TRY(drop_what_is_pruned());
    TRY(keep_commits_of_others());
    TRY(restore_refs());
    for (const IndexEdit& index : edits_.indexes) {
      TRY(writer_.edit_index(index));
      restored_.notes.push_back(describe_edit(index));
    }
    return {};
  }

 private:
  // A commit stays shallow unless its whole history is there.
  Result<> restore_shallow() {
    if (edits_.made_shallow.empty() && edits_.made_deep.empty() && !edits_.repairs_shallow) return {};
    return writer_.rewrite(
        path_in(edits_.folder, "shallow"), [&](const std::string& text) -> Result<std::string> {
          git::Ids shallow = git::ids_in(text);
          shallow.insert(edits_.made_deep.begin(), edits_.made_deep.end());
          std::erase_if(shallow, [&](const std::string& id) { return edits_.made_shallow.contains(id); });
          TRY(objects_.set_shallow(shallow));
          git::Ids still_shallow = TRY(objects_.find_incomplete(edits_.made_shallow, {}));
          shallow.merge(still_shallow);
          TRY(objects_.set_shallow(shallow));
          std::string lines;
          for (const std::string& id : shallow) lines += id + '\n';
          return lines;
        });
  }

  [[nodiscard]] git::Ids wanted_ids() const {
    git::Ids ids;
    for (const RefEdit& edit : edits_.refs) {
      ids.insert({edit.now, edit.wanted});
      ids.insert(edit.others.begin(), edit.others.end());
    }
    for (const ReflogEdit& edit : edits_.reflogs) {
      ids.insert(edit.unlisted);
      for (const std::string& line : edit.restored) {
        const git::LogEntry entry = git::parse_log_entry(line);
        ids.insert({std::string(entry.old_id), std::string(entry.new_id)});
      }
    }
    for (const IndexEdit& index : edits_.indexes) {
      for (const auto& [path, stages] : index.entries) {
        for (const git::IndexEntry& entry : stages) ids.insert(entry.needs_object() ? entry.id : "");
      }
    }
    std::erase_if(ids, [](const std::string& id) { return !git::is_object_id(id) || git::is_null_id(id); });
    return ids;
  }

  // The user's `git gc` may have removed what the run had let go of.
  Result<> drop_what_is_pruned() {
    git::Ids sound;
    for (const auto& [ref, value] : values_) sound.insert(value);
    pruned_ = TRY(objects_.find_incomplete(wanted_ids(), sound));
    const auto is_lost = [&](std::string_view id, const std::string& label) {
      const bool is_pruned = pruned_.contains(std::string(id));
      if (is_pruned && !label.empty()) restored_.pruned.insert(label);
      return is_pruned;
    };
    std::set<std::string> gone;
    std::erase_if(edits_.refs, [&](const RefEdit& edit) {
      if (!is_lost(edit.wanted, describe_ref(edit.ref))) return false;
      if (edit.now.empty()) gone.insert(edit.ref.name);
      return true;
    });
    // HEAD cannot go back to a branch that stays gone, and then the branch that it is on stays too.
    std::set<std::string> in_use;
    std::erase_if(edits_.refs, [&](const RefEdit& edit) {
      const bool stays = gone.contains(git::target_of_ref(edit.wanted).value_or(""));
      if (stays) in_use.insert(git::target_of_ref(edit.now).value_or(""));
      return stays;
    });
    std::erase_if(edits_.refs,
                  [&](const RefEdit& edit) { return edit.wanted.empty() && in_use.contains(edit.ref.name); });
    std::erase_if(edits_.reflogs, [&](const ReflogEdit& edit) { return gone.contains(edit.ref.name); });
    for (ReflogEdit& edit : edits_.reflogs) {
      const bool is_stash = edit.ref.name == kStash;
      std::erase_if(edit.restored, [&](const std::string& line) {
        const git::LogEntry entry = git::parse_log_entry(line);
        return is_lost(entry.new_id, is_stash ? "an entry of " + describe_ref(edit.ref) : "") ||
               (!is_stash && is_lost(entry.old_id, ""));
      });
    }
    for (IndexEdit& index : edits_.indexes) {
      std::erase_if(index.entries, [&](const auto& path) {
        return std::ranges::any_of(path.second, [&](const git::IndexEntry& entry) {
          return entry.needs_object() && is_lost(entry.id, "what was staged for " + entry.path);
        });
      });
    }
    return {};
  }

  // A commit that the run did not bring, and that no ref would lead to any more, gets a ref of its own.
  Result<> keep_commits_of_others() {
    std::map<GitPath, std::string> afterwards = values_;
    for (const RefEdit& edit : edits_.refs) afterwards[edit.ref] = edit.wanted;
    for (const ReflogEdit& edit : edits_.reflogs) {
      if (edit.ref.name == kStash) afterwards.erase(edit.ref);
    }
    git::Ids reached;
    for (const auto& [ref, value] : afterwards) reached.insert(value);
    for (const RefEdit& edit : edits_.refs) {
      std::vector<std::string> tips = edit.others;
      if (!contains(tips, edit.now) && !edit.ref.name.starts_with("refs/remotes/")) tips.push_back(edit.now);
      for (const std::string& tip : tips) {
        if (!git::is_object_id(tip) || reached.contains(tip) || pruned_.contains(tip)) continue;
        const git::Ids commits = TRY(objects_.commits_only_in(tip, reached));
        if (commits.empty() || (!contains(edit.others, tip) && std::ranges::all_of(commits, edits_.is_runs)))
          continue;
        // A branch can lead only to a commit.
        const GitPath kept{edits_.folder,
                           fmt::format("refs/{}/licol-kept-{}", commits.contains(tip) ? "heads" : "tags",
                                       tip.substr(0, kDigitsOfKeptName))};
        TRY(writer_.set_ref(kept, "", tip));
        reached.insert(tip);
        restored_.notes.push_back(
            fmt::format("kept commit {} as {}", objects_.describe(tip), describe_ref(kept)));
      }
    }
    return {};
  }

  Result<> restore_reflog(const ReflogEdit& edit) {
    const bool is_stash = edit.ref.name == kStash;
    std::string newest;
    TRY(writer_.rewrite(edit.ref.reflog(), [&](const std::string& text) {
      std::string lines;
      for (const std::string& line : with_lines_restored(text, edit)) {
        const git::LogEntry entry = git::parse_log_entry(line);
        // Each entry of the stash follows the one before.
        const std::string previous = newest.empty() ? std::string(entry.new_id.size(), '0') : newest;
        lines += is_stash && !entry.new_id.empty() ? previous + ' ' + git::identity_of_log_line(line) : line;
        if (!entry.new_id.empty()) newest = entry.new_id;
      }
      return lines;
    }));
    if (!is_stash) return {};
    if (!edit.restored.empty() || !edit.dropped.empty()) restored_.notes.push_back(describe_edit(edit));
    if (newest.empty() && !pruned_.contains(edit.unlisted)) newest = edit.unlisted;
    return writer_.set_ref(edit.ref, refs_.value_of(tree_, edit.ref), newest);
  }

  Result<> restore_refs() {
    std::map<GitPath, std::string> checked_out;
    for (const auto& [ref, value] : values_) {
      if (ref.name == "HEAD") checked_out[ref] = refs_.commit_of(tree_, ref);
    }
    // Deletions first, which make room for names.
    for (const RefEdit& edit : edits_.refs) {
      if (edit.wanted.empty()) TRY(writer_.set_ref(edit.ref, edit.now, ""));
    }
    for (const ReflogEdit& edit : edits_.reflogs) TRY(restore_reflog(edit));
    const auto sound = [&](const std::string& id) { return pruned_.contains(id) ? "" : id; };
    for (const RefEdit& edit : edits_.refs) {
      if (edit.wanted == edit.now) continue;
      restored_.notes.push_back(describe_edit(edit));
      if (edit.wanted.empty()) continue;
      TRY(writer_.set_ref(edit.ref, edit.now, edit.wanted));
      if (edit.ref.name != "HEAD") TRY(writer_.log(edit.ref, sound(edit.now), edit.wanted));
    }
    for (const auto& [head, was] : checked_out) {
      const std::string commit = refs_.commit_of(tree_, head);
      if (commit != was) TRY(writer_.log(head, sound(was), commit));
    }
    return {};
  }

  GitPlan edits_;
  HostTree& tree_;
  GitWriter writer_;
  git::Objects objects_;
  Restored& restored_;
  RefReader refs_;
  std::map<GitPath, std::string> values_;
  git::Ids pruned_;
};

}  // namespace

Result<> restore_repository(const GitPlan& edits, Editor& editor, git::Shell& shell, Restored& restored) {
  if (edits.size() > 0) {
    git::Objects objects = TRY(open_objects(edits, editor.tree(), shell));
    TRY(RepositoryRestorer(edits, editor, std::move(objects), restored).restore());
  }
  for (auto folder = edits.made_folders.rbegin(); folder != edits.made_folders.rend(); ++folder) {
    if (editor.tree().is_empty_folder(*folder)) TRY(editor.remove(*folder));
  }
  return {};
}

}  // namespace licol::undo
