// The files in which npm, curl and git keep a login beside its host.
#include <cereal/external/base64.hpp>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/git/config.h"
#include "supervisor/secrets/common/shapes.h"
#include "supervisor/secrets/reader/formats.h"

namespace licol::secrets {
namespace {

std::string_view unquoted(std::string_view value) {
  const bool is_quoted =
      value.size() > 1 && (value.front() == '"' || value.front() == '\'') && value.back() == value.front();
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

struct NpmSetting {
  std::string key;
  std::string value;
};

// A key such as //registry.example.com/path/:_authToken has no scheme, so a registry's line gives that.
std::string host_of_npm_key(std::string_view key, const std::vector<NpmSetting>& settings) {
  std::string host =
      key.starts_with("//") ? host_of_url("https:" + std::string(key.substr(0, key.rfind(':')))) : "";
  for (const auto& [other, value] : settings) {
    if (!other.ends_with("registry")) continue;
    std::string registry = host_of_url(value);
    if (host.empty() ? other == "registry" : registry == "http://" + host) return registry;
  }
  return host;
}

class NetrcWords {
 public:
  explicit NetrcWords(std::string_view text) : rest_(text) {}

  // Empty at the end. A password may start with #.
  std::string next(bool is_value) {
    rest_ = trim(rest_);
    while (!is_value && rest_.starts_with('#'))
      rest_ = trim(rest_.substr(std::min(rest_.find('\n'), rest_.size())));
    const bool is_quoted = rest_.starts_with('"');
    std::string word;
    std::size_t at = is_quoted ? 1 : 0;
    for (; at < rest_.size() && (is_quoted ? rest_[at] != '"' : !policy::is_blank(rest_.substr(at, 1))); ++at)
      word += rest_[at += is_quoted && rest_[at] == '\\' && at + 1 < rest_.size() ? 1U : 0U];
    rest_.remove_prefix(std::min(at + 1, rest_.size()));
    return word;
  }

 private:
  std::string_view rest_;
};

// The URL in a key such as http.https://example.com/.extraheader, or else that of the first remote.
std::string host_of_git_key(const std::string& key, const git::Config& config) {
  const std::size_t first = key.find('.');
  const std::size_t last = key.rfind('.');
  if (first != last) return host_of_url(std::string_view(key).substr(first + 1, last - first - 1));
  if (key != "http.extraheader" && key != "credential.helper") return "";
  for (const auto& [other, value] : config) {
    if (other.starts_with("remote.") && other.ends_with(".url")) return host_of_url(value.value_or(""));
  }
  return "";
}

}  // namespace

Result<std::string> rewrite_npmrc(std::string_view text, Extractor& extractor) {
  std::vector<NpmSetting> settings;
  for (std::string_view line : split(text, "\r\n")) {
    const std::string_view before = text.substr(0, static_cast<std::size_t>(line.data() - text.data()));
    line = trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::size_t equals = line.find('=');
    const std::string_view key = trim(line.substr(0, equals));
    if (equals == std::string_view::npos || !policy::is_word(key, "_-.:/@[]${}~%") ||
        (!key.starts_with("//") && looks_random(key)))
      return fail("line {} is not NAME=VALUE", std::ranges::count(before, '\n') + 1);
    std::string_view value = trim(line.substr(equals + 1));
    if (unquoted(value) == value) value = trim(value.substr(0, value.find_first_of(";#")));
    settings.push_back({std::string(key), std::string(unquoted(value))});
  }
  std::string copy(extractor.selects() ? "" : kNotice);
  for (const auto& [key, value] : settings) {
    if (!extractor.keeps(key, value)) continue;
    const std::string name = key.substr(key.rfind(':') + 1);
    const bool is_variable = value.starts_with("${") && value.find('}') == value.size() - 1;
    const bool is_secret =
        (name.starts_with('_') || name == "key" || name == "otp" || mentions_secret(name)) && !is_variable &&
        value != "true" && value != "false";
    Secret secret{value, key, host_of_npm_key(key, settings)};
    if (name == "_password") {
      const auto user =
          std::ranges::find(settings, key.substr(0, key.size() - name.size()) + "username", &NpmSetting::key);
      secret = {cereal::base64::decode(value), key, secret.host, user == settings.end() ? "" : user->value,
                true};
    }
    copy += key + '=';
    copy += is_secret             ? extractor.hide(secret)
            : extractor.selects() ? extractor.hide_in_setting(value, {.name = key})
                                  : extractor.hide_logins_in(value, {.name = key}, Extractor::Values::any);
    copy += '\n';
  }
  return copy;
}

Result<std::string> rewrite_netrc(std::string_view text, Extractor& extractor) {
  std::string copy(extractor.selects() ? "" : kNotice);
  NetrcWords words(text);
  Secret entry;
  bool is_kept = !extractor.selects();
  for (std::string word; !(word = words.next(false)).empty();) {
    if (word == "default") {
      entry = {.name = word};
      is_kept = !extractor.selects();
      if (is_kept) copy += "default\n";
      continue;
    }
    if (!policy::is_listed("machine login user password account protocol port", word))
      return fail("it has a macro, or a word other than machine, login, password and account");
    const std::string value = words.next(true);
    if (word == "machine") {
      entry = {.name = value, .host = value};
      is_kept = extractor.keeps(value, "");
    }
    if (!is_kept) continue;
    const bool is_login = word == "login" || word == "user";
    const bool is_secret = word == "password" || word == "account" || !policy::is_word(value, "_-.@+:") ||
                           (is_login && (looks_random(value) || end_of_token(value, 0) > 0));
    if (is_login && !is_secret) entry.user = value;
    copy += fmt::format("{} {}\n", word,
                        value.empty() ? "\"\""
                        : is_secret ? extractor.hide({value, entry.name + ' ' + word, entry.host, entry.user})
                                    : value);
  }
  return copy;
}

Result<std::string> rewrite_git_config(std::string_view text, Extractor& extractor) {
  const std::optional<git::Config> real = git::parse_config(text);
  if (!real) return fail("git could not read it");
  git::Config config = *real;
  for (auto& [key, value] : config) {
    // Not the whole key, which changes with a remote's name.
    const Secret place{.name = key.substr(key.rfind('.') + 1), .host = host_of_git_key(key, *real)};
    const std::size_t colon = value.value_or("").find(':');
    if (value && place.name == "extraheader" && colon != std::string::npos) {
      const std::size_t start = std::min(value->find_first_not_of(' ', colon + 1), value->size());
      value = value->substr(0, start) +
              extractor.hide_header_value(std::string_view(*value).substr(start), place);
    } else if (value && names_secret(place.name) && !policy::is_listed("true false", *value)) {
      value = extractor.hide({*value, place.name, place.host});
    } else if (value && !key.starts_with("branch.") && place.name != "fetch") {
      value = extractor.hide_logins_in(*value, place, Extractor::Values::any);
    } else if (value && place.name.ends_with("remote")) {
      value = extractor.hide_logins_in(*value, place, Extractor::Values::key_like);
    }
    if (contains(key, "://")) key = extractor.hide_logins_in(key, place, Extractor::Values::key_like);
  }
  return git::write_config(config);
}

}  // namespace licol::secrets
