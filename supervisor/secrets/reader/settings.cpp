// A harness's settings, in JSON or TOML. Most values there are no secrets, and the harness needs them.
// toml++ asserts on some malformed input, just before the check that reports it properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_HEADER_ONLY 1
// As in policy/syntax/document.cpp, since its types change with this, and one program can link both.
#define TOML_EXCEPTIONS 0
#include <sstream>

#include <nlohmann/json.hpp>
#include <toml++/toml.h>

#include "policy/syntax/text.h"
#include "policy/syntax/toml_check.h"
#include "sandbox/os/text.h"
#include "supervisor/secrets/common/shapes.h"
#include "supervisor/secrets/reader/formats.h"

namespace licol::secrets {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kDeepestSetting = 64;

// Where a value is.
struct Place {
  std::string path;
  std::string key;
  std::string host;  // Of the nearest URL beside or above it.
  std::map<std::string, std::string>
      host_of_prefix;         // ACME_URL tells where ACME_TOKEN goes, and no other key.
  bool is_passed_on = false;  // It is among a program's variables, headers or arguments.
  bool is_about_keys = false;

  [[nodiscard]] Place below(std::string_view name) const {
    const auto named = host_of_prefix.find(policy::lower_case(name.substr(0, name.find('_'))));
    return {(path.empty() ? "" : path + '.').append(name),
            std::string(name),
            named == host_of_prefix.end() ? host : named->second,
            {},
            is_passed_on || policy::is_listed("env headers http_headers args set", name),
            is_about_keys || mentions_secret(key)};
  }

  // The word after `--token` goes by that name.
  [[nodiscard]] Place in_list(std::size_t index, std::string_view previous) const {
    Place entry = below(std::to_string(index));
    entry.key = previous.starts_with("--") ? previous : "";
    return entry;
  }

  void take_host_from(std::string_view name, std::string_view value) {
    const std::string lower = policy::lower_case(name);
    if (!lower.ends_with("url") || host_of_url(value).empty()) return;
    const bool is_the_servers =
        policy::is_listed("url baseurl base_url serverurl httpurl apiurl api_url", lower);
    (is_the_servers ? host : host_of_prefix[lower.substr(0, lower.find('_'))]) = host_of_url(value);
  }
};

// A variable's name, a command or a path. A program's own variables can hold only the last, or ${NAME}.
bool tells_where_the_key_is(std::string_view value, const Place& place) {
  constexpr std::string_view kOfNames = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  if (value.starts_with("${") || value.starts_with("~/") || (value.starts_with('/') && !looks_random(value)))
    return true;
  if (value.starts_with('$') && value.find_first_not_of(kOfNames, 1) == std::string_view::npos) return true;
  if (contains(split(place.path, "."), "env")) return false;
  const bool is_name = contains(value, '_') && !looks_random(value) &&
                       value.find_first_not_of(kOfNames) == std::string_view::npos;
  return is_name || value.starts_with('!') || value.starts_with("{env:") || value.starts_with("{file:");
}

// Each line may be a header, as after --header.
std::string rewrite_lines(std::string_view value, const Secret& secret, Extractor& extractor) {
  std::string text;
  while (!value.empty()) {
    const std::string_view line = value.substr(0, value.find('\n'));
    const std::string_view name = line.substr(0, line.find(':'));
    const std::size_t start = line.find_first_not_of(' ', name.size() + 1);
    if (start != std::string_view::npos && policy::is_word(name, "-_") && names_secret(name)) {
      text.append(line.substr(0, start)) += extractor.hide_header_value(line.substr(start), secret);
    } else {
      text += extractor.hide_logins_in(line, secret, Extractor::Values::key_like);
    }
    text += value.substr(line.size(), 1);
    value.remove_prefix(std::min(line.size() + 1, value.size()));
  }
  return text;
}

std::string rewrite_value(const std::string& value, const Place& place, Extractor& extractor) {
  if (extractor.is_revealed(place.key)) return value;
  const Secret secret{.name = place.path, .host = place.host};
  const bool is_password = contains(policy::lower_case(place.key), "pass");
  const bool is_named =
      (names_secret(place.key) && (value.size() >= kShortestKey || is_password || extractor.selects())) ||
      (extractor.selects() && place.key == "username" && looks_random(value)) ||
      (policy::is_listed("access refresh", place.key) && value.size() >= kShortestToken);
  const bool is_key_like =
      policy::is_word(value, "_-.+=") &&
      (place.is_about_keys ? value.size() >= kShortestToken
                           : (place.is_passed_on || place.key == "key") && looks_random(value));
  if ((is_named || is_key_like) && !tells_where_the_key_is(value, place))
    return extractor.hide_header_value(value, secret);
  if (contains(value, "PRIVATE KEY-----")) return extractor.hide({value, secret.name});
  if (extractor.selects()) return extractor.hide_in_setting(value, secret);
  if (!host_of_url(value).empty() && !contains(value, ' ')) return extractor.hide_in_url(value, secret);
  return rewrite_lines(value, secret, extractor);
}

// Settings keep what they know of each project under its path.
bool is_of_another_folder(std::string_view name, const std::string& workspace) {
  return !workspace.empty() && name.starts_with('/') && !is_within(name, workspace) &&
         !is_within(workspace, name);
}

// Returns false if it is too deep.
bool rewrite_node(Json& node, Place place, Extractor& extractor, int depth) {
  if (depth > kDeepestSetting) return false;
  if (node.is_string()) node = rewrite_value(node.get<std::string>(), place, extractor);
  std::string previous;
  for (std::size_t index = 0; node.is_array() && index < node.size(); ++index) {
    const Place entry = place.in_list(
        index, std::exchange(previous, node[index].is_string() ? node[index].get<std::string>() : ""));
    if (!rewrite_node(node[index], entry, extractor, depth + 1)) return false;
  }
  if (!node.is_object()) return true;
  for (auto member = node.begin(); member != node.end();) {
    if (member->is_string()) place.take_host_from(member.key(), member->get<std::string>());
    const bool is_dropped =
        place.key == "projects" && is_of_another_folder(member.key(), extractor.workspace());
    member = is_dropped ? node.erase(member) : std::next(member);
  }
  for (auto member = node.begin(); member != node.end(); ++member) {
    if (!rewrite_node(*member, place.below(member.key()), extractor, depth + 1)) return false;
  }
  return true;
}

// toml++ bounds the depth itself.
void rewrite_node(toml::node& node, Place place, Extractor& extractor) {
  if (auto* string = node.as_string()) *string = rewrite_value(string->get(), place, extractor);
  if (auto* list = node.as_array()) {
    std::string previous;
    for (std::size_t index = 0; toml::node & entry : *list)
      rewrite_node(entry, place.in_list(index++, std::exchange(previous, entry.value_or(""))), extractor);
  }
  auto* table = node.as_table();
  if (table == nullptr) return;
  for (auto member = table->begin(); member != table->end();) {
    place.take_host_from(member->first, member->second.value_or(std::string()));
    const bool is_dropped =
        place.key == "projects" && is_of_another_folder(member->first, extractor.workspace());
    member = is_dropped ? table->erase(member) : std::next(member);
  }
  for (auto&& [name, member] : *table) rewrite_node(member, place.below(name), extractor);
}

// Each returns whether anything is left. The entries of a list go by the list's own name.
bool select_keys(Json& node, const std::string& name, Extractor& extractor, int depth = 0) {
  if (!node.is_structured()) return extractor.keeps(name, node.is_string() ? node.get<std::string>() : "");
  for (auto member = node.begin(); member != node.end();) {
    const std::string inner = node.is_array() ? name : name + (name.empty() ? "" : ".") + member.key();
    member = depth < kDeepestSetting && select_keys(*member, inner, extractor, depth + 1)
                 ? std::next(member)
                 : node.erase(member);
  }
  return !node.empty();
}

bool select_keys(toml::node& node, const std::string& name, Extractor& extractor) {
  if (auto* list = node.as_array()) {
    for (auto entry = list->begin(); entry != list->end();)
      entry = select_keys(*entry, name, extractor) ? std::next(entry) : list->erase(entry);
    return !list->empty();
  }
  auto* table = node.as_table();
  if (table == nullptr) return extractor.keeps(name, node.value_or(std::string()));
  for (auto member = table->begin(); member != table->end();) {
    const std::string inner = (name.empty() ? "" : name + '.').append(member->first);
    member = select_keys(member->second, inner, extractor) ? std::next(member) : table->erase(member);
  }
  return !table->empty();
}

}  // namespace

Result<std::string> rewrite_json(std::string_view text, Extractor& extractor) {
  if (policy::is_blank(text)) return std::string(text);
  Json root = Json::parse(text, nullptr, false, true);
  if (root.is_discarded()) return fail("it is not valid JSON");
  if (extractor.selects() && !select_keys(root, "", extractor)) return "";
  if (!rewrite_node(root, {}, extractor, 0)) return fail("it is nested over {} deep", kDeepestSetting);
  return root.dump(2) + '\n';
}

Result<std::string> rewrite_toml(std::string_view text, Extractor& extractor) {
  // Its own message may quote a secret.
  if (const auto sound = policy::check_toml_text(text, {}); !sound)
    return fail("line {} is not valid TOML, or is past a limit", sound.error().line);
  toml::parse_result parsed = toml::parse(text);
  if (!parsed) return fail("line {} is not valid TOML", parsed.error().source().begin.line);
  if (extractor.selects() && !select_keys(parsed.table(), "", extractor)) return "";
  rewrite_node(parsed.table(), {}, extractor);
  std::ostringstream copy;
  copy << parsed.table() << '\n';
  return std::move(copy).str();
}

}  // namespace licol::secrets
