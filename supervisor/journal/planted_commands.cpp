#include "supervisor/journal/planted_commands.h"

#include "sandbox/os/files.h"
#include "supervisor/git/unfinished.h"
#include "supervisor/undo/editor.h"
#include "supervisor/undo/versions.h"

namespace licol::journal {
namespace {

constexpr std::size_t kLargestToDoList = 16 << 20;

// Returns whether there were any.
Result<bool> remove_from(const undo::Source& source, const std::string& path, const undo::Change& change,
                         undo::Ledger& ledger) {
  const undo::Workspace workspace = TRY(undo::Workspace::open(source.workspace));
  undo::Editor editor(workspace, &ledger, 0);
  const undo::Store store(source.run_folder);
  undo::Versions versions(editor.tree(), store);
  if (editor.tree().status_of(path).type() != S_IFREG) return false;
  const std::string trusted = versions.before(path, change.segments().front(), kLargestToDoList).value_or("");
  const auto text = editor.tree().read(path, kLargestToDoList);
  const std::string kept = text ? git::without_new_commands(path, *text, trusted) : "";
  if (text == kept) return false;
  const undo::Editor::Edit rewrite = [&](const undo::Name& name) {
    return replace_file(name.folder, name.name, 0644,
                        [&](const Fd& file) { return write_all(file.get(), kept); });
  };
  if (editor.put(path, rewrite)) return true;
  // Without room for that, as on a disk that the jail has filled, the file goes.
  undo::Editor off_record(workspace, nullptr, 0);
  TRY(off_record.remove(path));
  return true;
}

}  // namespace

std::vector<std::string> remove_planted_commands(const undo::Source& source, const undo::Changes& changes,
                                                 undo::Ledger& ledger) {
  std::vector<std::string> lines;
  for (const auto& [path, change] : changes) {
    if (!git::may_name_commands(path)) continue;
    const Result<bool> removed = remove_from(source, path, change, ledger);
    if (!removed)
      lines.push_back(fmt::format("read {} before you let git continue: {}", path, removed.error().message));
    if (removed && *removed)
      lines.push_back(fmt::format(
          "removed the commands that the run left in {}, which git would have run on your machine", path));
  }
  return lines;
}

}  // namespace licol::journal
