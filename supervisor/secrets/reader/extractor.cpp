#include <fnmatch.h>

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
constexpr std::string_view kBetweenUrls = " \t\r\n,|\"";
constexpr std::string_view kEndsOfAuthority = "/ \t\r\n\"'";

std::string_view authority_of(std::string_view rest) {
  return rest.substr(0, rest.find_first_of(kEndsOfAuthority));
}

constexpr std::size_t kShortestLoneToken = 12;

// A password may hold what otherwise separates two addresses.
std::string_view first_address_in(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(kBetweenUrls));
  if (!contains(word, "://")) return word;
  const std::size_t sign = text.substr(0, text.find_first_of("/ \t\n", word.find("://") + 3)).rfind('@');
  return sign == std::string_view::npos ? word : text.substr(0, text.find_first_of(kBetweenUrls, sign));
}

bool mixes_cases_and_digits(std::string_view text) {
  const auto has = [&](char first, char last) {
    return std::ranges::any_of(text, [&](char sign) { return sign >= first && sign <= last; });
  };
  return text.size() >= kShortestLoneToken && policy::is_word(text, "") && has('0', '9') && has('a', 'z') &&
         has('A', 'Z');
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
  // Many servers take a token in the place of a name, and no password.
  const bool stands_alone = colon + 1 >= login.size() && !place.host.empty() &&
                            user.size() >= kShortestLoneToken &&
                            user.find_first_of("0123456789") != std::string_view::npos;
  const bool is_token = (user.size() > kLongestUserName || stands_alone) &&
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

std::string Extractor::hide_in_url(std::string_view url, const Secret& place) {
  const std::size_t path = std::min(url.find('/', url.find("://") + 3), url.size());
  const std::size_t query = std::min(url.find('?', path), url.size());
  const std::size_t start = url.find("://") + 3;
  const std::size_t sign = selects() ? url.substr(0, path).rfind('@') : std::string_view::npos;
  std::string text;
  if (sign == std::string_view::npos || sign < start) {
    text = hide_logins_in(url.substr(0, path), place, selects() ? Values::any : Values::key_like);
  } else {
    const std::string scheme(url.substr(0, start));
    const std::string server(url.substr(sign + 1, path - sign - 1));
    text = scheme +
           hide_login(url.substr(start, sign - start),
                      {.name = place.name, .host = host_of_url(scheme + server)}) +
           '@' + server;
  }
  for (std::size_t at = path; at < query;) {
    const std::string_view part = url.substr(at + 1, std::min(url.find('/', at + 1), query) - at - 1);
    // An account's number in hexadecimal is as common there as a key, and the server needs it.
    const bool is_key =
        (looks_random(part) && part.find_first_not_of("0123456789abcdef-") != std::string_view::npos) ||
        (selects() && mixes_cases_and_digits(part));
    text += '/' + (is_key ? hide({std::string(part), place.name}) : std::string(part));
    at += part.size() + 1;
  }
  return text + hide_logins_in(url.substr(query), place, selects() ? Values::any : Values::key_like);
}

std::string Extractor::hide_in_setting(std::string_view value, const Secret& place) {
  std::string text;
  while (!value.empty()) {
    const std::string_view word = first_address_in(value);
    // The scheme may have a prefix, as in sparse+https.
    const std::size_t start = contains(word, "://") ? word.substr(0, word.find("://")).rfind('+') + 1 : 0;
    text.append(word.substr(0, start));
    text += contains(word, "://") ? hide_in_url(word.substr(start), place)
                                  : hide_logins_in(word, place, Values::any);
    text += value.substr(word.size(), 1);
    value.remove_prefix(std::min(word.size() + 1, value.size()));
  }
  return text;
}

bool Extractor::keeps(const std::string& name, std::string_view value) {
  if (!request_.selection) return true;
  const auto names_it = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  };
  if (std::ranges::any_of(request_.selection->asked_for, names_it)) {
    define(name, std::string(value));
    return false;
  }
  if (std::ranges::none_of(request_.selection->kept, names_it)) {
    if (!looks_random(name) && !contains(parsed_.left_out, name)) parsed_.left_out.push_back(name);
    return false;
  }
  for (const std::string_view word : split(value, kBetweenUrls)) {
    const std::string host = host_of_url(word.substr(word.substr(0, word.find("://")).rfind('+') + 1));
    if (!host.empty()) parsed_.hosts.emplace(name, host);
  }
  return true;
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
  constexpr std::array kRewriters{rewrite_dotenv, rewrite_npmrc, rewrite_netrc, rewrite_git_config,
                                  rewrite_json,   rewrite_toml,  rewrite_ini,   rewrite_yaml,
                                  rewrite_xml,    rewrite_urls};
  Result<std::string> rewritten = kRewriters.at(static_cast<std::size_t>(request.format))(text, extractor);
  if (!rewritten) return {.fault = rewritten.error().message};
  if (parsed.secrets.size() > kMostSecrets) return {.fault = "it has over 20,000 secret values"};
  parsed.text = std::move(*rewritten);
  return parsed;
}

}  // namespace licol::secrets
