#include "supervisor/view/fresh_homes.h"

#include <sys/file.h>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/state.h"

namespace licol::view {
namespace {

constexpr const char* kFreshFolder = "fresh";

}  // namespace

Result<> FreshHomes::make_for(Account& account) {
  remove_abandoned_homes(account, notify_);
  const std::string all = TRY(state_subfolder(account, kFreshFolder));
  const Fd making = TRY(lock_folder(all, LOCK_SH));  // Until ours is locked, it looks abandoned.
  std::string path = join(all, "XXXXXX");
  if (mkdtemp(path.data()) == nullptr) return fail_with(errno, "make a fresh home in {}", all);
  remover_.emplace(
      [path](Nothing /*request*/, JobFiles& /*files*/) { return done(remove_what_jails_left(path)); });
  lock_ = TRY(lock_folder(path, LOCK_EX));
  account.homes_folder = join(kFreshFolder, name_of(path));
  return {};
}

void FreshHomes::remove() {
  const auto remover = std::exchange(remover_, std::nullopt);
  if (!remover) return;
  if (const auto removed = (*remover)({}); !removed) notify_(removed.error().message);
}

void remove_abandoned_homes(const Account& account, const Notify& notify) {
  const std::string all = join(account.state_folder, kFreshFolder);
  const auto folder = lock_folder(all, LOCK_EX | LOCK_NB);
  if (!folder) return;
  for (const FolderEntry& entry : entries_in(folder->get())) {
    const auto held = lock_folder(join(all, entry.name), LOCK_EX | LOCK_NB);
    if (!held) continue;
    if (const auto removed = remove_what_jails_left(join(all, entry.name)); !removed)
      notify(removed.error().message);
  }
}

}  // namespace licol::view
