#pragma once

#include <string>
#include <vector>

#include "policy/options/layer.h"

namespace licol::policy {

// Takes out of a project's layer all that would let a jail do more than `in_force` does, and describes it, as
// `Widening::entries`. Layers that differ in what they widen never get the same description.
[[nodiscard]] std::vector<std::string> remove_widening(Layer& layer, const Policy& in_force);

// The whole layer, but a question that was no entry has not been seen, and opens no later layer's denial.
[[nodiscard]] Layer as_trusted(Layer layer, const Policy& in_force);
// After every layer: where a project's own default is the one that denies, its questions need no trust.
void let_questions_open_own_defaults(Policy& policy);

// Adds it to `loaded.trusted` or `loaded.untrusted`, and returns whether it is trusted.
[[nodiscard]] bool sort_by_trust(Widening widening, const Context& context, Loaded& loaded);

}  // namespace licol::policy
