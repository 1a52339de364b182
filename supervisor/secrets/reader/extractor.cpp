#include <array>

#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"
#include "sandbox/os/text.h"
#include "supervisor/secrets/common/shapes.h"
#include "supervisor/secrets/reader/formats.h"

namespace licol::secrets {
namespace {

constexpr std::size_t kMostSecrets = 20'000;
constexpr std::size_t kLongestUserName = 19;  // A token in the user's place is longer.
constexpr std::string_view kEndsOfAuthority = "/ \t\r\n\"'";

std::string_view authority_of(std::string_view rest) {
  return rest.substr(0, rest.find_first_of(kEndsOfAuthority));
}

// What is assigned at the start of `rest`, if it is written out.
std::string_view literal_value(std::string_view rest, Extractor::Values values) {
  const std::string_view value = rest.substr(0, rest.find_first_of(" \t\r\n\"';&"));
  if (value.empty() || value.front() == '$' || value.front() == '`') return {};
  const bool is_key_like =
      value.size() >= kShortestKey && policy::is_word(value, "_-.+/=:~%!@#*^") && value.front() != '/';
  return values == Extractor::Values::any || is_key_like ? value : std::string_view();
}

}  // namespace

std::string host_of_url(std::string_view url) {
  const std::string scheme = policy::lower_case(url.substr(0, url.find("://")));
  if (scheme.size() == url.size() || (scheme != "http" && scheme != "https")) return "";
  std::string_view authority = authority_of(url.substr(scheme.size() + 3));
  authority.remove_prefix(authority.rfind('@') + 1);
  return (scheme == "http" ? "http://" : "") +
         std::string(authority.substr(0, authority.find_first_of("?#")));
}

std::string Extractor::hide(Secret secret) {
  if (secret.value.empty()) return "";
  parsed_.secrets.push_back(std::move(secret));
  return marker_of(parsed_.secrets.size() - 1);
}

std::string Extractor::hide_header_value(std::string_view value, Secret secret) {
  const std::size_t space = value.find(' ');
  const bool has_scheme =
      space != std::string_view::npos &&
      policy::is_listed("bearer basic token apikey", policy::lower_case(value.substr(0, space)));
  const std::size_t kept = has_scheme ? space + 1 : 0;
  // The harness fills in a variable.
  if (value.substr(kept).starts_with("${")) return std::string(value);
  secret.value = value.substr(kept);
  return std::string(value.substr(0, kept)) + hide(std::move(secret));
}

std::string Extractor::hide_login(std::string_view login, const Secret& place) {
  const std::size_t colon = std::min(login.find(':'), login.size());
  const std::string_view user = login.substr(0, colon);
  const bool is_token = user.size() > kLongestUserName &&
                        user.find_first_of("@$") == std::string_view::npos && !contains(user, "%40");
  std::string text =
      is_token ? hide({percent_decoded(user), place.name + " user", place.host}) : std::string(user);
  const std::string_view password = login.substr(std::min(colon + 1, login.size()));
  if (password.empty() || password.starts_with("${")) return text.append(login.substr(colon));
  return text + ':' +
         hide({percent_decoded(password), place.name, place.host, is_token ? "" : percent_decoded(user)});
}

std::string Extractor::hide_logins_in(std::string_view text, const Secret& place, Values values) {
  std::string kept;
  for (std::size_t start = 0; start < text.size();) {
    if (const std::size_t end = end_of_token(text, start); end > start) {
      kept += hide({std::string(text.substr(start, end - start)), place.name, place.host});
      start = end;
      continue;
    }
    std::size_t end = start;
    while (end < text.size() && is_word_character(text[end])) ++end;
    const std::string_view word = text.substr(start, end - start);
    const std::string_view rest = text.substr(end);
    std::size_t sign = rest.starts_with("://") ? 3
                       : rest.starts_with("=\"") || rest.starts_with("='")
                           ? 2
                           : std::min<std::size_t>(rest.size(), 1);
    kept.append(word).append(rest.substr(0, sign));
    if (const std::size_t at =
            sign == 3 ? authority_of(rest.substr(sign)).rfind('@') : std::string_view::npos;
        at != std::string_view::npos) {
      kept +=
          hide_login(rest.substr(sign, at), {.name = place.name, .host = host_of_url(text.substr(start))});
      sign += at;
    } else if (const bool is_assigned =
                   rest.starts_with('=') && (names_secret(word) || word == "key" || word == "sig");
               is_assigned || (rest.starts_with(' ') &&
                               (word == "Bearer" || (word.starts_with("--") && names_secret(word))))) {
      const std::string_view value =
          literal_value(rest.substr(sign), is_assigned ? values : Values::key_like);
      kept += hide({std::string(value), place.name, place.host});
      sign += value.size();
    }
    start = end + sign;
  }
  return kept;
}

bool Extractor::is_revealed(std::string_view name) const {
  return std::ranges::any_of(
      request_.reveal, [&](const std::string& pattern) { return policy::wildcard_match(pattern, name); });
}

Parsed parse(const ParseRequest& request) {
  std::string_view text = request.text;
  if (contains(text, '\0')) return {.fault = "it is not UTF-8 text"};
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Parsed parsed;
  Extractor extractor(request, parsed);
  // In the order of Format.
  constexpr std::array kRewriters{rewrite_dotenv,     rewrite_npmrc, rewrite_netrc,
                                  rewrite_git_config, rewrite_json,  rewrite_toml};
  Result<std::string> rewritten = kRewriters.at(static_cast<std::size_t>(request.format))(text, extractor);
  if (!rewritten) return {.fault = rewritten.error().message};
  if (parsed.secrets.size() > kMostSecrets) return {.fault = "it has over 20,000 secret values"};
  parsed.text = std::move(*rewritten);
  return parsed;
}

}  // namespace licol::secrets
