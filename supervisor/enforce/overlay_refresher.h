// An overlay remembers each name that it has looked up, and so misses what the host changes beneath it.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "sandbox/jail/zones.h"
#include "sandbox/ns_helper/ns_helper.h"

namespace licol::enforce {

class OverlayRefresher {
 public:
  struct Jail {
    const sandbox::JailRoot& root;
    const Fd& init;
    const sandbox::NamespaceHelper& ns_helper;
    const sandbox::View& view;
  };
  // Gets an overlay's path, and the time up to which it now shows the host's changes.
  using OnRefresh = std::function<void(const std::string& path, std::int64_t seen_until)>;

  OverlayRefresher(std::vector<Jail> jails, OnRefresh on_refresh)
      : jails_(std::move(jails)), on_refresh_(std::move(on_refresh)) {}

  // Whether a jail sees the host's file at this path through an overlay.
  [[nodiscard]] bool covers(const std::string& path) const;

  // These two are for one thread. The second returns the milliseconds until it has more to do, or -1.
  void note_change(const std::string& path);
  Result<int> refresh_if_due();

  // For any thread. Opens a secret of the host's in a jail, to be masked. Fails with ENOENT only if that jail
  // cannot come to see it.
  Result<Fd> open_secret(const sandbox::JailRoot& root, const std::string& path);

 private:
  Result<> refresh(const std::string& top) const;

  std::vector<Jail> jails_;
  OnRefresh on_refresh_;
  std::set<std::string> due_;
  std::chrono::steady_clock::time_point next_refresh_;
  std::mutex mutex_;
  std::map<std::pair<const sandbox::JailRoot*, std::string>, Fd> held_;
};

}  // namespace licol::enforce
