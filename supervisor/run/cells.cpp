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

Result<Cell*> Cells::add() {
  sandbox::Jail jail = TRY(keeper_.start_jail());
  return cells_.emplace_back(std::make_unique<Cell>(std::move(jail), cells_.size())).get();
}

std::vector<Cell*> Cells::all() const {
  std::vector<Cell*> cells;
  for (std::size_t place = 1; place <= cells_.size(); ++place)
    cells.push_back(cells_[place % cells_.size()].get());
  return cells;
}

Result<> Cells::launch(const sandbox::TerminalSpec& terminal, std::array<int, 3> streams,
                       std::span<const Fd> cgroup_doors) const {
  Cell* lender = nullptr;
  for (Cell* cell : all()) {
    if (cell == &main()) continue;
    // With every stream taken for a terminal, a jail that serves calls gets none of them.
    TRY(cell->jail.launch(cell->spec, {.streams = {true, true, true}}, streams, cgroup_doors));
    if (!cell->spec.view.lends.empty()) lender = cell;
  }
  if (lender != nullptr) TRY(lender->enter());
  const Fd lent = lender != nullptr ? std::move(lender->confinement.lent) : Fd();
  return main().jail.launch(main().spec, terminal, streams, cgroup_doors, lent);
}

}  // namespace licol
