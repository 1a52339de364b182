#include "supervisor/run/cells.h"

#include <fcntl.h>

#include "supervisor/daemon/keeper_link.h"

namespace licol {

Result<> Cell::enter() {
  if (root) return {};
  Fd aide_program = TRY(daemon::open_helper("licol-aide"));
  confinement = TRY(jail.await_view());
  root = std::make_unique<sandbox::JailRoot>(std::move(confinement.root));
  aide = std::make_unique<sandbox::Aide>(std::move(aide_program), confinement.init);
  for (const sandbox::Mount& mount : spec.view.mounts) {
    if (spec.view.scratch_bytes > 0 && mount.kind == sandbox::MountKind::scratch)
      bounded_folders[mount.path] = TRY(root->open(mount.path, O_PATH));
  }
  return {};
}

std::vector<Cell*> Cells::all() {
  std::vector cells{tools.get(), checks.get(), hooks.get(), readers.get()};
  for (const auto& server : servers) cells.push_back(server.get());
  cells.push_back(&main);
  std::erase(cells, nullptr);
  return cells;
}

}  // namespace licol
