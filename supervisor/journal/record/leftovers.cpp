#include "supervisor/journal/record/leftovers.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/config.h"
#include "supervisor/git/unfinished.h"
#include "supervisor/undo/record/editor.h"
#include "supervisor/undo/store/versions.h"

namespace licol::journal {
namespace {

constexpr std::size_t kLargestToDoList = 16 << 20;

Result<> put_text(undo::Editor& editor, const std::string& path, const std::string& text) {
  return editor.put(path,
                    [&](const undo::Name& name) { return replace_file(name.folder, name.name, 0644, text); });
}

// Returns whether there were any.
Result<bool> remove_from(const undo::Source& source, const std::string& path, const undo::Change& change,
                         undo::ChangeTracker& change_tracker) {
  const undo::Workspace workspace = TRY(undo::Workspace::open(source.workspace));
  undo::Editor editor(workspace, &change_tracker, 0);
  const undo::Store store(source.run_folder);
  undo::Versions versions(editor.tree(), store);
  if (editor.tree().status_of(path).type() != S_IFREG) return false;
  const std::string trusted = versions.before(path, change.segments().front(), kLargestToDoList).value_or("");
  const auto text = editor.tree().read(path, kLargestToDoList);
  const std::string kept = text ? git::without_new_commands(path, *text, trusted) : "";
  if (text == kept) return false;
  if (put_text(editor, path, kept)) return true;
  // Without room for that, as on a disk that the jail has filled, the file goes.
  undo::Editor off_record(workspace, nullptr, 0);
  TRY(off_record.remove(path));
  return true;
}

// Never the real login: a jail chooses this file, and another run may be able to read it.
Result<bool> repair_logins_in(const undo::Source& source, const std::string& path,
                              const StandInUrls& stand_in_urls, undo::ChangeTracker& change_tracker) {
  const undo::Workspace workspace = TRY(undo::Workspace::open(source.workspace));
  undo::Editor editor(workspace, &change_tracker, 0);
  const git::Config before =
      git::parse_config(editor.tree().read(path, kSmallFileBytes).value_or("")).value_or(git::Config{});
  git::Config config = before;
  for (auto& [key, value] : config) {
    for (const std::string& shown : stand_in_urls) {
      if (!key.ends_with("url") || !value || !value->starts_with(shown + '/')) continue;
      const std::string bare = shown.substr(0, shown.find("://") + 3) + shown.substr(shown.rfind('@') + 1);
      value->replace(0, shown.size(), bare);
    }
  }
  if (config == before) return false;
  TRY(put_text(editor, path, git::write_config(config)));
  return true;
}

}  // namespace

std::vector<std::string> repair_leftovers(const undo::Source& source, const undo::Changes& changes,
                                          const StandInUrls& stand_in_urls,
                                          undo::ChangeTracker& change_tracker) {
  std::vector<std::string> lines;
  for (const auto& [path, change] : changes) {
    if (!stand_in_urls.empty() && name_of(path) == "config" && contains('/' + path, "/.git/")) {
      const Result<bool> repaired = repair_logins_in(source, path, stand_in_urls, change_tracker);
      if (!repaired)
        lines.push_back(fmt::format("{} has a stand-in for a login: {}", path, repaired.error().message));
      if (repaired && *repaired)
        lines.push_back(fmt::format(
            "took the stand-in for a login out of {}; in a submodule, `git submodule sync` puts yours in",
            path));
    }
    if (!git::may_name_commands(path)) continue;
    const Result<bool> removed = remove_from(source, path, change, change_tracker);
    if (!removed)
      lines.push_back(fmt::format("read {} before you let git continue: {}", path, removed.error().message));
    if (removed && *removed)
      lines.push_back(fmt::format(
          "removed the commands that the run left in {}, which git would have run on your machine", path));
  }
  return lines;
}

}  // namespace licol::journal
