#include "supervisor/patch/patch.h"

#include "policy/files/name_rules.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/merge.h"
#include "supervisor/git/repository.h"
#include "supervisor/journal/history/copies.h"
#include "supervisor/journal/history/file_list.h"
#include "supervisor/patch/conversion.h"
#include "supervisor/patch/submodules.h"
#include "supervisor/undo/store/ignored.h"

namespace licol::patch {
namespace {

constexpr std::size_t kMostBytesInPatch = 256 << 20;

using MaybeVersion = std::optional<git::Version>;

struct Difference {
  MaybeVersion before;
  MaybeVersion after;
};

// Which changed files git ignores. A run may have changed the rules, and cannot hide a file that way.
class Ignoring {
 public:
  Ignoring(const Sides& sides, const std::string& users_list)
      : sides_(sides),
        before_(rules_of(Side::before, users_list)),
        after_(rules_of(Side::after, users_list)),
        have_rules_changed_(std::ranges::any_of(sides.changes, [](const auto& change) {
          const std::string name = name_of(change.first);
          return name == ".gitignore" || name == "exclude" || name == "index";
        })) {}

  // Then a fresh clone does not have it.
  bool was_ignored(const std::string& path, const undo::Change& change) {
    // Version 1 did not note it.
    if (sides_.versions.store().keeps_times()) return change.before.ignored_length > 0;
    return before_.ignored_length(sides_.versions.tree().workspace().absolute(path), false) > 0;
  }

  bool is_left_out(const std::string& path, const undo::Change& change) {
    const bool was = was_ignored(path, change);
    if (!have_rules_changed_ || !change.after.status.exists()) return was;
    // A clone has what was there and not ignored, whatever the rules say now.
    if (!was && (change.before.status.exists() || !is_generated(path))) return false;
    return after_.ignored_length(sides_.versions.tree().workspace().absolute(path), false) > 0;
  }

 private:
  [[nodiscard]] undo::IgnoreRules rules_of(Side side, const std::string& users_list) const {
    const std::string& workspace = sides_.versions.tree().workspace().path();
    return {workspace, users_list,
            [&sides = sides_, &workspace, side](const std::string& path, std::size_t most_bytes) {
              return sides.read(side, undo::path_from(workspace, path), most_bytes);
            }};
  }

  // Package managers and test runners put an ignore list into the folders that they make.
  bool is_generated(const std::string& path) {
    for (std::string folder = undo::folder_of(path); !folder.empty(); folder = undo::folder_of(folder)) {
      const auto has = [&](const char* name) {
        return sides_.read(Side::after, join(folder, name), kSmallFileBytes);
      };
      const auto [known, is_new] = is_tagged_.try_emplace(folder);
      if (is_new)
        known->second =
            contains(policy::kDependencyFolders, name_of(folder)) || has("CACHEDIR.TAG") || has("pyvenv.cfg");
      if (known->second) return true;
    }
    return false;
  }

  const Sides& sides_;
  undo::IgnoreRules before_;
  undo::IgnoreRules after_;
  bool have_rules_changed_;
  std::map<std::string, bool> is_tagged_;
};

MaybeVersion version_of(const undo::Snapshot& snapshot, std::string contents) {
  if (snapshot.status.type() == S_IFLNK) return git::Version{snapshot.status.mode, snapshot.details().target};
  return snapshot.is_file() ? MaybeVersion({snapshot.status.mode, std::move(contents)}) : std::nullopt;
}

// Makes `next` on top of `earlier`, without what someone else did in between.
bool add_to(Difference& earlier, const Difference& next) {
  if (earlier.after == next.before) {
    earlier.after = next.after;
    return true;
  }
  const auto is_file = [](const MaybeVersion& version) { return version && S_ISREG(version->mode); };
  if (!earlier.after || !next.before || !next.after || !is_file(earlier.after) || !is_file(next.before) ||
      !is_file(next.after))
    return false;
  auto merged = git::merge_text(next.before->contents, earlier.after->contents, next.after->contents);
  if (!merged) return false;
  earlier.after = {next.before->mode == next.after->mode ? earlier.after->mode : next.after->mode,
                   std::move(*merged)};
  return true;
}

// One, unless someone else changed the same lines in between.
Result<std::vector<Difference>> differences_of(const std::string& path, const undo::Change& change,
                                               undo::Versions& versions) {
  std::vector<Difference> all;
  for (const undo::Segment& segment : change.segments()) {
    std::string before = TRY(versions.before(path, segment, kMostBytesInPatch));
    std::string after = TRY(versions.after(path, *segment.after, kMostBytesInPatch));
    Difference next{version_of(*segment.before, std::move(before)),
                    version_of(*segment.after, std::move(after))};
    if (all.empty() || !add_to(all.back(), next)) all.push_back(std::move(next));
  }
  return all;
}

Result<> write_submodule(const Submodule& submodule, bool is_sha256, const Writer& writer,
                         Omissions& omissions) {
  if (!submodule.is_whole) {
    omissions.notes.push_back(
        fmt::format("the submodule {} has commits or edits that no clone can fetch, so the patch has them as "
                    "files; apply it "
                    "without --index, with the submodule checked out",
                    submodule.path));
    return {};
  }
  if (submodule.before == submodule.after) return {};
  omissions.notes.push_back(
      fmt::format("the patch changes the commit of the submodule {}; apply it with --index, and then run "
                  "`git submodule update --init`",
                  submodule.path));
  const auto version = [](const std::string& commit) {
    return commit.empty() ? std::nullopt : MaybeVersion({git::kSubmoduleMode, commit});
  };
  return writer(submodule.path, git::patch_for(submodule.path, version(submodule.before),
                                               version(submodule.after), is_sha256));
}

}  // namespace

PatchMaker::PatchMaker(const Account& account, const journal::StoredRun& run,
                       const undo::Workspace& workspace, const git::Shells* shells)
    : shells_(shells),
      tree_(workspace),
      store_(run.folder),
      versions_(tree_, store_, journal::later_copies(account, run, workspace.path())),
      users_rules_(git::user_rules_for(account, workspace.path())),
      is_sha256_(git::uses_sha256(workspace.path())) {}

Result<Omissions> PatchMaker::write(const undo::Changes& changes, const Writer& writer,
                                    const std::function<bool(const std::string& path)>& wants) {
  const Sides sides{changes, versions_};
  Omissions omissions;
  Ignoring ignoring(sides, users_rules_.ignore_list);
  std::optional<Conversion> conversion;
  if (shells_ != nullptr) conversion.emplace(sides, *shells_->filters, users_rules_.conversions);
  const std::vector<Submodule> submodules =
      TRY(shells_ != nullptr ? find_submodules(sides, *shells_->objects) : std::vector<Submodule>{});
  for (const Submodule& submodule : submodules)
    TRY(write_submodule(submodule, is_sha256_, writer, omissions));
  const auto note_failure = [&](std::string note) {
    omissions.notes.push_back(std::move(note));
    omissions.has_failures = true;
  };
  const auto patch_of = [&](const std::string& path, const undo::Change& change) -> Result<std::string> {
    std::vector<Difference> all = TRY(differences_of(path, change, versions_));
    if (ignoring.was_ignored(path, change)) all = {{std::nullopt, all.back().after}};
    if (all.size() > 1)
      note_failure(path +
                   " is in the patch more than once, and will not apply: someone "
                   "else changed the same lines in between");
    std::string patches;
    for (auto& [before, after] : all) {
      if (conversion) TRY(conversion->convert(path, before, after));
      patches += git::patch_for(path, before, after, is_sha256_);
    }
    return patches;
  };

  std::size_t ignored = 0;
  std::size_t outside = 0;
  for (const auto& [path, change] : changes) {
    const auto holds_it = [&path = path](const Submodule& submodule) {
      return submodule.is_whole && is_within(path, submodule.path);
    };
    if (undo::kind_of(change).empty() || contains(split(path, "/"), ".git") ||
        std::ranges::any_of(submodules, holds_it))
      continue;
    if (path.starts_with('/')) {
      outside += journal::is_gits_own(journal::folded_folder_of(path, "").value_or("")) ? 0U : 1U;
      continue;
    }
    if (wants && !wants(path)) continue;
    if (ignoring.is_left_out(path, change)) {
      ++ignored;
      continue;
    }
    const auto text = patch_of(path, change);
    if (text) TRY(writer(path, *text));
    if (!text) note_failure(fmt::format("{} is left out: {}", path, text.error().message));
  }
  tree_.leave();
  if (ignored > 0)
    omissions.notes.push_back(
        fmt::format("left out {} that git ignores; `licol log --all` lists them", count_of(ignored, "file")));
  if (outside > 0)
    omissions.notes.push_back(
        fmt::format("left out {} outside the workspace; `licol log` lists them", count_of(outside, "file")));
  return omissions;
}

}  // namespace licol::patch
