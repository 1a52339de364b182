#pragma once

#include <span>
#include <vector>

#include "sandbox/jail/spec.h"
#include "sandbox/kernel/landlock.h"

namespace licol::sandbox {

struct EnteredView {
  Fd root;
  Fd mask_store;
  Fd canary;  // Anyone may read it but no rule covers it, so reopening it tells whether Landlock is in force.
  std::vector<Fd> lent;
};

// Builds the view in a fresh root, gives `landlock` the matching rules, and makes that root the only one in
// this mount namespace. Nothing is ever created in a tree of the host.
Result<EnteredView> enter_view(const View& view, const Landlock& landlock, std::span<Fd> borrowed);

}  // namespace licol::sandbox
