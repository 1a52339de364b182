#include "supervisor/secrets/common/shapes.h"

#include <array>
#include <cctype>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::secrets {
namespace {

constexpr std::size_t kShortestRandomRun = 20;

constexpr std::array kSecretWords{"token",      "secret",     "password", "passwd",
                                  "passphrase", "credential", "apikey"};
constexpr std::array kSecretEnds{"_key", "-key", "_pass", "_auth", "_pat"};
constexpr std::array kOtherSecretEnds{"authorization", "cookie",   "credentials", "accesskey", "privatekey",
                                      "secretkey",     "smtppass", "_pwd",        "_dsn",      "authident"};
constexpr auto kTokenPrefixes = std::to_array<std::string_view>(
    {"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-ort01-", "sk-ant-", "sk-proj-", "sk-",   "sk_live_",
     "sk_test_",      "rk_live_",      "whsec_",        "ghp_",    "gho_",     "ghu_",  "ghs_",
     "ghr_",          "github_pat_",   "glpat-",        "xoxb-",   "xoxp-",    "xoxa-", "AKIA",
     "ASIA",          "AIza",          "npm_",          "pypi-",   "hf_",      "ya29.", "eyJ"});

bool ends_with_any(std::string_view name, const auto& ends) {
  return std::ranges::any_of(ends, [&](const char* end) { return name.ends_with(end); });
}

bool has_any(std::string_view text, const auto& words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
}

}  // namespace

bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == '-';
}

std::string_view token_prefix_of(std::string_view token) {
  const auto* prefix =
      std::ranges::find_if(kTokenPrefixes, [&](std::string_view known) { return token.starts_with(known); });
  return prefix == kTokenPrefixes.end() ? "" : *prefix;
}

std::size_t end_of_token(std::string_view text, std::size_t start) {
  const std::string_view prefix = token_prefix_of(text.substr(start));
  if (prefix.empty()) return start;
  const bool has_dots = prefix == "eyJ" || prefix.ends_with('.');
  std::size_t end = start;
  while (end < text.size() && (is_word_character(text[end]) || (has_dots && text[end] == '.'))) ++end;
  return end - start < prefix.size() + kShortestToken ? start : end;
}

bool mentions_secret(std::string_view name) {
  const std::string lower = policy::lower_case(name);
  return has_any(lower, kSecretWords) || ends_with_any(lower, kSecretEnds);
}

bool names_secret(std::string_view name) {
  const std::string lower = policy::lower_case(name);
  // Codex's env_key names a variable.
  return lower != "env_key" && (ends_with_any(lower, kSecretWords) || ends_with_any(lower, kSecretEnds) ||
                                ends_with_any(lower, kOtherSecretEnds));
}

bool looks_random(std::string_view text) {
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    for (end = start; end < text.size() && std::isalnum(static_cast<unsigned char>(text[end])) != 0;) ++end;
    const std::string_view run = text.substr(start, end - start);
    const auto digits =
        std::ranges::count_if(run, [](unsigned char sign) { return std::isdigit(sign) != 0; });
    if (run.size() >= kShortestRandomRun && digits > 0 && digits < std::ssize(run)) return true;
  }
  return false;
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' && at + 2 < text.size()
                          ? parse_number<unsigned char>(text.substr(at + 1, 2), 16)
                          : std::nullopt;
    bytes += byte ? static_cast<char>(*byte) : text[at];
    at += byte ? 2U : 0U;
  }
  return bytes;
}

bool may_hold_login(std::string_view text) {
  for (std::size_t scheme = 0; (scheme = text.find("://", scheme)) != std::string_view::npos;) {
    const std::size_t end = text.find_first_of("@/\n", scheme += 3);
    if (end != std::string_view::npos && text[end] == '@' && text.substr(scheme, end - scheme) != "git")
      return true;
  }
  std::string lower = policy::lower_case(text);
  replace_all(lower, "[credential", "");  // Many a system's settings name a helper there.
  return has_any(lower, kSecretWords) || has_any(lower, kSecretEnds) || has_any(lower, kOtherSecretEnds) ||
         has_any(lower, std::array{"extraheader", "bearer"}) || has_any(text, kTokenPrefixes);
}

}  // namespace licol::secrets
