#pragma once

#include <string>
#include <vector>

#include "policy/layer.h"

namespace licol::policy {

// Takes out of a project's layer all that would let a jail do more than `in_force` does, and describes it, as
// `Widening::entries`. Layers that differ in what they widen never get the same description.
[[nodiscard]] std::vector<std::string> remove_widening(Layer& layer, const Policy& in_force);

// Adds it to `loaded.trusted` or `loaded.untrusted`, and returns whether it is trusted.
[[nodiscard]] bool sort_by_trust(Widening widening, const Context& context, Loaded& loaded);

}  // namespace licol::policy
