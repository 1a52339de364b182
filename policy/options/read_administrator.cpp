// The keys that only the files in /etc/licol may have.
#include "policy/network/host_name.h"
#include "policy/options/value_reader.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy {

Result<> ValueReader::check_is_administrators(const Key& key, const Node& node) const {
  if (file_.author == Author::administrator || file_.author == Author::ceiling) return {};
  return refuse(origin_of(node), fmt::format("only the administrator sets {}", key.dotted()),
                "move it to /etc/licol/ceiling.toml, or to a file in /etc/licol/policy.d");
}

Result<> ValueReader::read(const WorkspacesKey& key, const Node& node,
                           std::vector<PathGrant>& folders) const {
  if (file_.author != Author::ceiling)
    return refuse(origin_of(node), key.dotted() + " is a bound", "move it to /etc/licol/ceiling.toml");
  Strings written;
  TRY(read_strings(key, node, written));
  for (const auto& [text, origin] : written) {
    // A relative path or a variable would be the user's to choose.
    const bool is_in_home = text == "~" || text.starts_with("~/");
    if ((!text.starts_with('/') && !is_in_home) || std::ranges::count(text, '$') > 0)
      return refuse(origin, excerpt(text) + " is no absolute path",
                    "start it with / or ~/, and use no variable");
    if (is_in_home && !context_.listed_home.starts_with('/')) continue;
    folders.push_back(
        {absolute_path("/", is_in_home ? context_.listed_home + text.substr(1) : text), origin});
  }
  return {};
}

Result<> ValueReader::read(const DestinationsKey& key, const Node& node, Strings& destinations) const {
  constexpr std::string_view kCollector = "otlp:";
  TRY(check_is_administrators(key, node));
  TRY(read_strings(key, node, destinations));
  for (const auto& [text, origin] : destinations) {
    if (text == "journald") continue;
    // Every user can read this file.
    if (std::ranges::count(text, '@') > 0)
      return refuse(origin, "a collector's URL holds a login",
                    "put it into OTEL_EXPORTER_OTLP_HEADERS in /etc/licol/audit.env");
    if (!text.starts_with(kCollector) || !server_of_url(text.substr(kCollector.size())) ||
        std::ranges::any_of(text, [](char byte) { return byte <= ' ' || byte == '?' || byte == '#'; }))
      return refuse(origin, excerpt(text) + " is no destination",
                    R"(write "journald" or "otlp:https://HOST:4318")");
  }
  return {};
}

Result<> ValueReader::read(const AuditSwitchKey& key, const Node& node, Setting<bool>& is_on) const {
  TRY(check_is_administrators(key, node));
  return read(SwitchKey{key}, node, is_on);
}

}  // namespace licol::policy
