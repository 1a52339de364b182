// What keys look like, and what they are called.
#pragma once

#include <string>
#include <string_view>

namespace licol::secrets {

constexpr std::size_t kShortestKey = 8;     // Anything shorter turns up in ordinary replies.
constexpr std::size_t kShortestToken = 16;  // After its prefix.

// Of a word in a token or a name.
[[nodiscard]] bool is_word_character(char character);

// How a provider starts its tokens, such as "ghp_", if this one starts so.
[[nodiscard]] std::string_view token_prefix_of(std::string_view token);
// The end of the provider's token that starts at `start`, or `start` if none does.
[[nodiscard]] std::size_t end_of_token(std::string_view text, std::size_t start);

// Whether it speaks of a secret at all, as TOKEN_FILE does.
[[nodiscard]] bool mentions_secret(std::string_view name);
// Whether its value is one, as that of GITHUB_TOKEN or apiKey is.
[[nodiscard]] bool names_secret(std::string_view name);
// It has a long run of letters mixed with digits.
[[nodiscard]] bool looks_random(std::string_view text);

// As a URL or a form spells a key.
[[nodiscard]] std::string percent_decoded(std::string_view text);

// A quick look that errs on the side of yes.
[[nodiscard]] bool may_hold_login(std::string_view text);

}  // namespace licol::secrets
