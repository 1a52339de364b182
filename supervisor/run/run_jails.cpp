#include "supervisor/run/run_jails.h"

#include <fcntl.h>

#include "sandbox/os/process.h"

namespace licol {

Result<> JailHandle::enter() {
  if (root) return {};
  Fd ns_helper_program = TRY(open_helper("licol-ns-helper"));
  confinement = TRY(init_link.await_view());
  root = std::make_unique<sandbox::JailRoot>(std::move(confinement.root));
  ns_helper = std::make_unique<sandbox::NamespaceHelper>(std::move(ns_helper_program), confinement.init);
  for (const sandbox::Mount& mount : spec.view.mounts) {
    if (spec.view.scratch_bytes > 0 && mount.kind == sandbox::MountKind::scratch)
      bounded_folders[mount.path] = TRY(root->open(mount.path, O_PATH));
  }
  return {};
}

Result<JailHandle*> RunJails::add() {
  sandbox::Jail started = TRY(launcher_.start_jail());
  return jails_.emplace_back(std::make_unique<JailHandle>(std::move(started), jails_.size())).get();
}

std::vector<JailHandle*> RunJails::all() const {
  std::vector<JailHandle*> jails;
  for (std::size_t place = 1; place <= jails_.size(); ++place)
    jails.push_back(jails_[place % jails_.size()].get());
  return jails;
}

Result<> RunJails::launch(const sandbox::TerminalSpec& terminal, std::array<int, 3> streams,
                          std::span<const Fd> cgroup_procs_files) const {
  JailHandle* lender = nullptr;
  for (JailHandle* jail : all()) {
    if (jail == &main()) continue;
    // With every stream taken for a terminal, a jail that serves calls gets none of them.
    TRY(jail->init_link.launch(jail->spec, {.streams = {true, true, true}}, streams, cgroup_procs_files));
    if (!jail->spec.view.shared_scratch.empty()) lender = jail;
  }
  if (lender != nullptr) TRY(lender->enter());
  const Fd lent = lender != nullptr ? std::move(lender->confinement.lent) : Fd();
  return main().init_link.launch(main().spec, terminal, streams, cgroup_procs_files, lent);
}

}  // namespace licol
