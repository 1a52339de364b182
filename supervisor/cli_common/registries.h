// Where the user's own package managers fetch from. They are asked outside the repository, whose settings
// could make them run code or name any host.
#pragma once

#include <string>
#include <vector>

#include "supervisor/host/account.h"

namespace licol {

struct Registries {
  std::vector<std::string> addresses;  // URLs, without any login.
  Variables variables;  // They lead the jail's tools there, which do not see the user's settings.
  std::vector<std::string> uploads;  // Network rules that name publishing.
  bool lacks_main = false;           // npm withholds an address that has a login in it.
};

// From what the ecosystem's tool has printed about its settings.
[[nodiscard]] Registries read_registries(std::string_view ecosystem, std::string_view answer);

// `ecosystem` is the name of a stock profile. Empty if its tool is missing or does not say.
[[nodiscard]] Registries registries_of(std::string_view ecosystem, const Account& account,
                                       const std::string& workspace, Variables variables);

}  // namespace licol
