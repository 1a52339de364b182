#include "supervisor/undo/record/undo_state.h"

#include "sandbox/os/text.h"
#include "supervisor/undo/store/parts.h"

namespace licol::undo {

Result<std::unique_ptr<UndoState>> UndoState::open(const Settings& settings) {
  Workspace workspace = TRY(Workspace::open(settings.workspace));
  Fd lock = TRY(lock_run(settings.run_folder));
  std::string folder = TRY(Store::create(settings.run_folder, settings.keeps_contents));
  return std::make_unique<UndoState>(settings, std::move(workspace), std::move(lock), std::move(folder));
}

UndoState::UndoState(const Settings& settings, Workspace opened, Fd lock, std::string data_folder)
    : workspace(std::move(opened)),
      folder(std::move(data_folder)),
      store(settings.run_folder, settings.caps),
      numbers(store.highest_number()),
      lock_(std::move(lock)),
      rules_(settings.workspace, settings.read_users_ignore_list ? settings.read_users_ignore_list() : "",
             [this](const std::string& absolute, std::size_t most_bytes) -> std::optional<std::string> {
               HostTree tree(workspace, 0);
               const std::string path = path_from(workspace.path(), absolute);
               const mode_t type = tree.status_of(path).type();
               if (type == 0) return std::nullopt;
               return type == S_IFREG ? tree.read(path, most_bytes).value_or("") : "";
             }) {}

std::uint16_t UndoState::ignored_length(const std::string& path, bool is_folder) {
  const std::string absolute = workspace.absolute(path);
  const std::scoped_lock lock(rules_mutex_);
  const std::size_t length = rules_.ignored_length(absolute, is_folder);
  return static_cast<std::uint16_t>(length == 0 ? 0 : length - (absolute.size() - path.size()));
}

void UndoState::remember_as_source(const Inode& file) {
  const std::scoped_lock lock(rules_mutex_);
  sources_.insert(file);
}

bool UndoState::is_source(const Inode& file) {
  const std::scoped_lock lock(rules_mutex_);
  return sources_.contains(file);
}

std::string UndoState::value_of_ref(HostTree& tree, const GitPath& ref) {
  const std::scoped_lock lock(refs_mutex_);
  return refs_.value_of(tree, ref);
}

std::string UndoState::commit_of_ref(HostTree& tree, const GitPath& ref) {
  const std::scoped_lock lock(refs_mutex_);
  return refs_.commit_of(tree, ref);
}

std::shared_ptr<const git::Refs> UndoState::packed_refs_in(HostTree& tree, const std::string& git_folder) {
  const std::scoped_lock lock(refs_mutex_);
  return refs_.packed_in(tree, git_folder);
}

}  // namespace licol::undo
