#include "policy/import/secrets.h"

#include <algorithm>
#include <array>
#include <string>

#include "policy/import/text_tools.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

constexpr std::size_t kShortestPrefixedToken = 12;
constexpr std::size_t kShortestRandomRun = 16;
constexpr std::size_t kShortestHexKey = 32;

bool has_provider_prefix(std::string_view word) {
  constexpr std::array<std::string_view, 17> kPrefixes{
      "sk-",    "sk_",  "rk_",  "ghp_", "gho_", "ghs_", "ghu_",  "ghr_", "github_pat_",
      "glpat-", "xoxb", "xoxp", "hf_",  "AKIA", "AIza", "pypi-", "eyJ"};
  return word.size() >= kShortestPrefixedToken &&
         std::ranges::any_of(kPrefixes, [word](auto start) { return word.starts_with(start); });
}

// Names keep their digits and capitals in a few places, and random text scatters them.
bool looks_random(std::string_view run) {
  const auto kind_of = [](char c) { return c <= '9' ? 0 : (c <= 'Z' ? 1 : 2); };
  std::size_t changes = 0;
  for (std::size_t i = 1; i < run.size(); ++i) {
    const bool follows_capital = kind_of(run[i - 1]) == 1 && kind_of(run[i]) == 2;
    if (kind_of(run[i]) != kind_of(run[i - 1]) && !follows_capital) ++changes;
  }
  return run.size() >= kShortestRandomRun && changes * 4 >= run.size();
}

bool is_token(std::string_view word) {
  if (has_provider_prefix(word)) return true;
  if (word.size() >= kShortestHexKey && word.find_first_not_of("0123456789abcdefABCDEF-") == kAbsent)
    return true;
  const std::vector<std::string_view> runs = split(word, "-_");
  return std::ranges::any_of(runs, looks_random);
}

bool has_login(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, "/ ");
  return std::ranges::any_of(
      parts, [](std::string_view part) { return contains(part, "@") && part.find(':') < part.find('@'); });
}

// `rest` is what follows `word`.
bool introduces_secret(std::string_view word, std::string_view rest) {
  if (rest.size() < 2 || rest[1] == '*') return false;
  if (rest.starts_with(' ')) {
    // A plain word such as `auth` is as often a subcommand.
    if (word == "-u" || word == "--user") return contains(rest.substr(0, rest.find(' ', 1)), ":");
    return lower_case(word) == "bearer" || (word.starts_with("--") && is_secret_name(word) && rest[1] != '-');
  }
  if (!is_secret_name(word)) return false;
  // A header or a JSON key, but not a task such as `key:generate`.
  const bool is_header = rest.starts_with(": ") || (rest.starts_with(':') && lower_case(word) != word);
  return rest.starts_with('=') || rest.starts_with("\":") || rest.starts_with("':") || is_header;
}

}  // namespace

bool is_secret_name(std::string_view name) {
  constexpr std::array<std::string_view, 15> kSigns{"key",     "token",  "secret",  "passw", "passphrase",
                                                    "auth",    "cookie", "private", "_pwd",  "credential",
                                                    "webhook", "header", "_dsn",    "_pass", "session"};
  const std::string lower = lower_case(name);
  // A count of a model's tokens.
  if (lower.ends_with("_tokens") && contains(lower, "max_")) return false;
  if (lower == "--author" || lower.starts_with("git_author_")) return false;
  return lower.ends_with("_pat") || lower.ends_with("_pw") || is_among(lower, {"pass", "pwd"}) ||
         std::ranges::any_of(kSigns, [&lower](auto sign) { return contains(lower, sign); });
}

bool may_hold_secret(std::string_view text) {
  if (contains(text, "-----BEGIN") || has_login(text)) return true;
  while (!text.empty()) {
    std::size_t length = 0;
    while (is_word(text.substr(length, 1), "-_")) ++length;
    const std::string_view word = text.substr(0, length);
    if (is_token(word) || introduces_secret(word, text.substr(length))) return true;
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return false;
}

}  // namespace licol::policy::importing
