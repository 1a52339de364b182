#include "supervisor/secrets/common/contents.h"

#include <array>
#include <set>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/secrets/common/protocol.h"
#include "supervisor/secrets/common/shapes.h"

namespace licol::secrets {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;
constexpr std::size_t kShortestKeyLine = 40;
constexpr std::size_t kLongestKeyHeader = 256;  // An encrypted or a PGP key has fields before its body.
constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

constexpr std::string_view kPlainEndings =
    "c h cc cpp cxx hh hpp hxx inc m mm s rs go java kt scala cs swift dart zig hs ml ex erl lua py pyi rb "
    "js mjs cjs jsx ts "
    "mts tsx vue svelte css scss less html svg md mdx rst o a so d rlib rmeta class jar pyc wasm map png jpg "
    "jpeg gif webp "
    "ico woff woff2 ttf gz zip";

// Each is followed by the key itself.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kKeyFields{{
    {"Private-Lines:", "a private key"},
    {"AGE-SECRET-KEY-1", "a private key"},
    {"client-key-data", "a cluster's key"},
    {"aws_secret_access_key", "a cloud's key"},
    {"AWS_SECRET_ACCESS_KEY", "a cloud's key"},
    {"Secret access key", "a cloud's key"},
    {"\"SecretAccessKey\"", "a cloud's key"},
    {"\"refresh_token\"", "a log-in"},
}};

// Not the mere words, which parsers and manuals have.
bool has_long_run_after(std::string_view text, std::string_view mark, std::size_t reach) {
  for (std::size_t at = 0; (at = text.find(mark, at)) != kNotFound;) {
    const std::string_view after = text.substr(at += mark.size(), reach);
    for (std::size_t start = 0, end = 0; (start = after.find_first_of(kBase64, end)) != kNotFound;) {
      end = std::min(after.find_first_not_of(kBase64, start), after.size());
      const std::string_view run = after.substr(start, end - start);
      if (run.size() >= kShortestKeyLine && run.find("EXAMPLE") == kNotFound) return true;
    }
  }
  return false;
}

bool is_real_token(std::string_view token) {
  // These are public, expire soon, or start ordinary words too.
  const std::string_view prefix = token_prefix_of(token);
  if (prefix.empty() || policy::is_listed("eyJ AKIA ASIA AIza sk_test_ ya29.", prefix)) return false;
  const std::string_view rest = token.substr(prefix.size());
  return looks_random(rest) && std::set(rest.begin(), rest.end()).size() > kShortestKey;
}

// NAME=VALUE, "name": "value" or name = "value", where the value is written out.
bool assigns_secret(std::string_view name, std::string_view rest) {
  const std::size_t sign = rest.find_first_not_of("\" ");
  if (sign == kNotFound || (rest[sign] != '=' && rest[sign] != ':') || !names_secret(name)) return false;
  rest.remove_prefix(std::min(rest.find_first_not_of("\"' ", sign + 1), rest.size()));
  if (rest.starts_with("Bearer ")) rest.remove_prefix(std::string_view("Bearer ").size());
  const std::string_view value = rest.substr(0, rest.find_first_of("\"' \r\n"));
  return value.size() >= kShortestKey && value.find_first_of("$`{<~/.!") != 0;
}

bool has_password_in_url(std::string_view rest) {
  const std::string_view authority = rest.substr(3, rest.find_first_of("/ \n\"'", 3) - 3);
  const std::size_t at = authority.rfind('@');
  return at != kNotFound && authority.find(':') < at && authority.find('$') > at;
}

}  // namespace

bool may_be_key_file(std::string_view name) {
  static const std::vector<std::string_view> listed = split(kPlainEndings, " ");
  static const std::set<std::string_view> endings(listed.begin(), listed.end());
  const std::size_t dot = name.rfind('.');
  return dot == kNotFound || !endings.contains(name.substr(dot + 1));
}

bool is_likely_key_file(const std::string& path) {
  return path.ends_with(".pem") || format_of(path);
}

std::string_view key_in(const std::string& path, std::string_view contents) {
  for (const char* edge : {"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"}) {
    // Up to its last edge, after which a certificate may follow.
    const std::size_t last = contents.rfind(edge);
    if (last != kNotFound && has_long_run_after(contents.substr(0, last), edge, kLongestKeyHeader))
      return "a private key";
  }
  for (const auto& [field, kind] : kKeyFields) {
    if (has_long_run_after(contents, field, 3 * kShortestKeyLine)) return kind;
  }
  const auto has_in_name = [&](const char* word) { return contains(name_of(path), word); };
  const bool is_settings =
      format_of(path) &&
      std::ranges::none_of(std::array{"example", "sample", "template", ".dist"}, has_in_name);
  for (std::size_t start = 0, end = 0; start < contents.size(); start = end + 1) {
    for (end = start; end < contents.size() && is_word_character(contents[end]);) ++end;
    const std::string_view word = contents.substr(start, end - start);
    if (word.size() > kShortestToken && is_real_token(word)) return "a provider's token";
    if (!is_settings || word.empty()) continue;
    const std::string_view rest = contents.substr(end);
    if (assigns_secret(word, rest) || (rest.starts_with("://") && has_password_in_url(rest)))
      return "a key or a password";
  }
  return "";
}

}  // namespace licol::secrets
