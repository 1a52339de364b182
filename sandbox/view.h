#pragma once

#include "sandbox/landlock.h"
#include "sandbox/spec.h"

namespace licol::sandbox {

// Builds the view in a fresh root, gives `landlock` the matching rules, and makes that root the only one in
// this mount namespace. Nothing is ever created in a tree of the host.
//
// Returns a file that anyone may read but that no rule covers: reopening it tells whether Landlock is in
// force.
[[nodiscard]] Result<Fd> enter_view(const View& view, const Landlock& landlock);

}  // namespace licol::sandbox
