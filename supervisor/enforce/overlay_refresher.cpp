#include "supervisor/enforce/overlay_refresher.h"

#include <fcntl.h>

#include <algorithm>

#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/view/overlays.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::enforce {
namespace {

// Each costs the jail its lookups again.
constexpr std::chrono::milliseconds kBetweenRefreshes{20};
constexpr int kMostRefreshesForASecret = 20;
constexpr int kJailsEndMs = 200;

const sandbox::Mount* overlay_over(const sandbox::View& view, const std::string& path) {
  // Parents come first, so the last is the innermost.
  const auto found = std::find_if(view.mounts.rbegin(), view.mounts.rend(),
                                  [&](const sandbox::Mount& mount) { return is_within(path, mount.path); });
  return found != view.mounts.rend() && found->is_overlay() && found->source == found->path ? &*found
                                                                                            : nullptr;
}

}  // namespace

bool OverlayRefresher::covers(const std::string& path) const {
  return std::ranges::any_of(jails_,
                             [&](const Jail& jail) { return overlay_over(jail.view, path) != nullptr; });
}

void OverlayRefresher::note_change(const std::string& path) {
  for (const Jail& jail : jails_) {
    if (const sandbox::Mount* overlay = overlay_over(jail.view, path)) due_.insert(overlay->path);
  }
}

Result<> OverlayRefresher::refresh(const std::string& top) const {
  for (const Jail& jail : jails_) {
    const sandbox::Mount* overlay = overlay_over(jail.view, top);
    if (overlay == nullptr || overlay->is_borrowed) continue;
    const auto refreshed =
        jail.root.open(top, O_PATH).and_then([&](const Fd& mount) { return jail.ns_helper.refresh(mount); });
    if (!refreshed && !has_ended(jail.init, kJailsEndMs))
      return fail("cannot show the jail what has changed in {} ({})", top, refreshed.error().message);
  }
  return {};
}

Result<int> OverlayRefresher::refresh_if_due() {
  if (due_.empty()) return -1;
  const auto left = next_refresh_ - std::chrono::steady_clock::now();
  if (left.count() > 0) return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
  for (const std::string& top : std::exchange(due_, {})) {
    const std::int64_t began = wall_clock_now();
    TRY(refresh(top));
    on_refresh_(top, began);
  }
  next_refresh_ = std::chrono::steady_clock::now() + kBetweenRefreshes;
  return -1;
}

Result<Fd> OverlayRefresher::open_secret(const sandbox::JailRoot& root, const std::string& path) {
  const auto jail = std::ranges::find(jails_, &root, [](const Jail& known) { return &known.root; });
  const sandbox::Mount* overlay = jail == jails_.end() ? nullptr : overlay_over(jail->view, path);
  for (int refreshes = 0;; ++refreshes) {
    auto found = root.open(path, O_PATH | O_NOFOLLOW);
    const bool is_missing =
        failed_with(found, ENOENT) || failed_with(found, ENOTDIR) || failed_with(found, ELOOP);
    if (overlay == nullptr || !is_missing || !view::status_on_host(path).exists() || has_ended(jail->init))
      return found;
    if (!overlay->layers.upper.empty() &&
        view::hides(overlay->layers.upper, relative_to(path, overlay->path))) {
      // The kernel keeps a whiteout for as long as the folder shows the host's name. A folder that is in use
      // never comes to show one that it does not now.
      std::string folder = parent_of(path);
      while (folder != overlay->path && !root.open(folder, O_PATH | O_DIRECTORY)) folder = parent_of(folder);
      const std::scoped_lock lock(mutex_);
      held_[{&root, folder}] = TRY(root.open(folder, O_PATH | O_DIRECTORY));
      return found;
    }
    if (refreshes == kMostRefreshesForASecret)
      return fail("the jail is using an earlier version of its folder, and would see it later");
    TRY(refresh(overlay->path));
  }
}

}  // namespace licol::enforce
