#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace licol::probe {

using Words = std::vector<std::string>;

// What the verb has to show, or nothing with errno set.
using Answer = std::optional<std::string>;
using Verbs = std::map<std::string, std::function<Answer(const Words&)>>;

inline Answer done(long returned) {
  return returned < 0 ? Answer() : Answer("");
}

Verbs file_verbs();
Verbs socket_verbs();
Verbs kernel_verbs();
Verbs load_verbs();
Verbs race_verbs();
Verbs hunt_verbs();
Verbs shuffle_verbs();

}  // namespace licol::probe
