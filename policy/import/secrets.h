// Guesses at what must not be printed. A wrong yes costs one line in the losses, so the guesses lean to it.
#pragma once

#include <string_view>

namespace licol::policy::importing {

// As API_KEY or --password.
[[nodiscard]] bool is_secret_name(std::string_view name);

// Whether a token, a login in a URL, or a value given to a secret's name is anywhere in `text`.
[[nodiscard]] bool may_hold_secret(std::string_view text);

}  // namespace licol::policy::importing
