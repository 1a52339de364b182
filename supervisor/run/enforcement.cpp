#include "supervisor/run/enforcement.h"

#include "sandbox/os/text.h"
#include "supervisor/run/remedies.h"
#include "supervisor/view/guarded_mounts.h"

namespace licol {
namespace {

Result<> seal(const RunJails& jails, launcher::LauncherClient& launcher, const view::ViewPlan& plan) {
  const auto mark_and_seal = [&]() -> Result<> {
    for (const JailHandle* jail : jails.all()) {
      if (!jail->sees_trees) continue;
      const std::vector<Fd> mounts = TRY(open_guarded_mounts(plan, *jail->root));
      launcher.guard_mounts(jail->place, mounts);
    }
    return launcher.seal();
  };
  auto sealed = mark_and_seal();
  if (sealed || !launcher.has_open_guard()) return sealed;
  return fail("the open guard cannot be built ({}). Remedy: {}", sealed.error().message,
              remedy_for_open_guard());
}

std::vector<std::string> writable_paths_of(const RunJails& jails) {
  std::vector<std::string> paths;
  for (const JailHandle* jail : jails.all()) {
    for (const sandbox::Mount& mount : jail->spec.view.mounts) {
      const bool is_writable =
          mount.kind == sandbox::MountKind::guarded || mount.kind == sandbox::MountKind::writable;
      if (is_writable && !contains(paths, mount.source)) paths.push_back(mount.source);
    }
  }
  return paths;
}

std::vector<const Fd*> mask_stores_of(const RunJails& jails) {
  std::vector<const Fd*> mask_stores;
  for (const JailHandle* jail : jails.all()) {
    if (jail->sees_trees) mask_stores.push_back(&jail->confinement.mask_store);
  }
  return mask_stores;
}

}  // namespace

Enforcement::Enforcement(const policy::Policy& policy, const view::ViewPlan& plan, const RunJails& jails,
                         journal::RunRecord& record, journal::StepTracker& step_tracker, OnFailure abort)
    : jails_(jails),
      record_(record),
      step_tracker_(step_tracker),
      abort_(std::move(abort)),
      root_(*jails.all().front()->root),
      rules_(policy, plan, root_, mask_stores_of(jails)) {}

Enforcement::~Enforcement() {   // NOLINT(bugprone-exception-escape)
  rules_.scan_latch.abandon();  // A broker may be waiting there.
  brokers_.clear();
  for (const auto& [path, denial] : history_.take_unwritten_drafts())
    record_.decisions.refused(rules_.describe(Action::write, path, denial));
}

Result<> Enforcement::start_watching(launcher::LauncherClient& launcher, const Notify& notify) {
  TRY(seal(jails_, launcher, rules_.plan));
  std::vector<enforce::SecretWatcher::Jail> watched;
  std::vector<enforce::MountWatcher::Jail> covered;
  for (const JailHandle* jail : jails_.all()) {
    const enforce::SecretWatcher::Jail parts{*jail->root, jail->confinement.mask_store,
                                             jail->confinement.init, *jail->ns_helper};
    if (jail->sees_trees) watched.push_back(parts);
    covered.push_back({parts, jail->spec.view});
  }
  if (launcher.has_open_guard()) {
    open_policy_ = std::make_unique<enforce::OpenPolicy>(rules_, launcher, record_.decisions, step_tracker_);
    TRY(open_policy_->start(abort_));
  }
  secret_watcher_ = std::make_unique<enforce::SecretWatcher>(rules_, std::move(watched), open_policy_.get(),
                                                             record_.journal, notify);
  TRY(secret_watcher_->start(abort_));
  mount_watcher_ =
      std::make_unique<enforce::MountWatcher>(std::move(covered), rules_.plan.findings.own_masks, abort_);
  TRY(mount_watcher_->start());
  return disks_.start(writable_paths_of(jails_), abort_);
}

Result<> Enforcement::start_brokers(enforce::ExecPolicy& exec_policy) {
  for (JailHandle* jail : jails_.all()) {
    if (jail->gateway->is_needed_at_once())
      jail->gateway->open(jail->confinement.init, *jail->network_events);
    enforce::WritePolicy::Jail hooks{.is_main = jail == &jails_.main(),
                                     .before_network = [jail](pid_t thread) {
                                       jail->network_events->note_socket(thread, *jail->root);
                                       jail->gateway->open(jail->confinement.init, *jail->network_events);
                                     }};
    if (jail->spec.kind == sandbox::JailKind::harness)
      hooks.before_execute = [this] { return mount_watcher_->restore_shells(); };
    enforce::WritePolicy& writes =
        write_policies_.emplace_back(rules_, history_, open_policy_.get(), root_, record_.decisions,
                                     record_.undo, step_tracker_, std::move(hooks));
    auto broker = TRY(sandbox::Broker::start(jail->init_link, *jail->root, jail->spec.view, writes,
                                             exec_policy, *jail->ns_helper, shared_state_, abort_));
    brokers_.push_back(std::move(broker));
  }
  return {};
}

}  // namespace licol
