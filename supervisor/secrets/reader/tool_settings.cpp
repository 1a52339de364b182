// The formats that only package managers' settings come in.
#include <yaml-cpp/yaml.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include <nlohmann/json.hpp>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/secrets/common/shapes.h"
#include "supervisor/secrets/reader/formats.h"

namespace licol::secrets {
namespace {

using boost::property_tree::ptree;

constexpr int kDeepestNode = 32;

// One key, with the lines that continue it.
struct IniSetting {
  std::string name;
  std::string start;  // As written, up to the value.
  std::string value;
};

std::string copy_of(const IniSetting& setting, Extractor& extractor) {
  const std::string_view value = trim(setting.value);
  if (!extractor.keeps(setting.name, value.starts_with('"') ? value.substr(1, value.size() - 2) : value))
    return "";
  const Secret secret{std::string(value), setting.name};
  return setting.start +
         (names_secret(setting.name) ? extractor.hide(secret)
                                     : extractor.hide_in_setting(setting.value, secret)) +
         '\n';
}

nlohmann::ordered_json as_json(const YAML::Node& node, int depth) {
  if (node.IsScalar()) {
    const bool is_switch = node.Tag() == "?" && policy::is_listed("true false", node.Scalar());
    return is_switch ? nlohmann::ordered_json(node.Scalar() == "true")
                     : nlohmann::ordered_json(node.Scalar());
  }
  nlohmann::ordered_json json;
  for (const auto& entry : node) {
    if (depth == kDeepestNode) break;
    if (node.IsMap()) json[entry.first.Scalar()] = as_json(entry.second, depth + 1);
    if (node.IsSequence()) json.push_back(as_json(entry, depth + 1));
  }
  return json;
}

// An element that has an <id> goes by that in the names below it. Returns whether anything is left.
bool rewrite_element(ptree& element, const std::string& name, Secret place, Extractor& extractor, int depth) {
  if (element.empty()) {
    if (!extractor.keeps(name, element.data())) return false;
    place.name = name;
    const bool is_secret = names_secret(name) && !element.data().starts_with("${");
    place.value = element.data();
    element.data() = is_secret ? extractor.hide(place) : extractor.hide_in_setting(element.data(), place);
    return true;
  }
  element.data().clear();
  place.user = element.get("username", "");
  for (auto child = element.begin(); child != element.end();) {
    const std::string id = child->second.get("id", "");
    const std::string inner = name + (name.empty() ? "" : ".") + child->first + (id.empty() ? "" : '.' + id);
    const bool is_left = child->first != "<xmlattr>" && depth < kDeepestNode &&
                         rewrite_element(child->second, inner, place, extractor, depth + 1);
    child = is_left ? std::next(child) : element.erase(child);
  }
  return !element.empty();
}

}  // namespace

Result<std::string> rewrite_ini(std::string_view text, Extractor& extractor) {
  std::string copy;
  std::string section;
  std::string heading;  // Until the section has a key in the copy.
  std::optional<IniSetting> setting;
  const auto end_setting = [&] {
    const std::string lines = setting ? copy_of(*std::exchange(setting, std::nullopt), extractor) : "";
    if (!lines.empty()) copy += std::exchange(heading, {}) + lines;
  };
  std::size_t indent = 0;
  for (const std::string_view written : split(text, "\r\n")) {
    const std::string_view line = trim(written);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (setting && !section.empty() && written.find_first_not_of(" \t") > indent) {
      setting->value.append("\n    ").append(line);
      continue;
    }
    end_setting();
    indent = written.find_first_not_of(" \t");
    if (line.starts_with('[') && line.ends_with(']')) {
      section = std::string(line.substr(1, line.size() - 2)) + '.';
      heading = std::string(line) + '\n';
      continue;
    }
    const bool is_quoted = line.starts_with('"');
    const std::string_view key =
        is_quoted ? line.substr(1, line.find('"', 1) - 1) : line.substr(0, line.find_first_of("=: \t"));
    const std::size_t value =
        std::min(line.find_first_not_of("=: \t", key.size() + (is_quoted ? 2 : 0)), line.size());
    setting = {section + std::string(key), std::string(line.substr(0, value)),
               std::string(line.substr(value))};
  }
  end_setting();
  return copy;
}

Result<std::string> rewrite_yaml(std::string_view text, Extractor& extractor) try {
  const nlohmann::ordered_json json = as_json(YAML::Load(std::string(text)), 0);
  return json.is_null() ? "" : rewrite_json(json.dump(), extractor);
} catch (const std::exception&) {
  return fail("it is not valid YAML");  // The parser's message may quote a secret.
}

Result<std::string> rewrite_xml(std::string_view text, Extractor& extractor) try {
  namespace xml = boost::property_tree::xml_parser;
  // The parser recurses for each level.
  constexpr std::ptrdiff_t kMostTags = 10'000;
  if (std::ranges::count(text, '<') > kMostTags) return fail("it has over {} tags", kMostTags);
  std::istringstream input{std::string(text)};
  ptree document;
  xml::read_xml(input, document, xml::no_comments | xml::trim_whitespace);
  if (document.empty() || !rewrite_element(document, "", {}, extractor, 0)) return "";
  std::ostringstream copy;
  xml::write_xml(copy, document, xml::xml_writer_make_settings<std::string>(' ', 2));
  return std::move(copy).str();
} catch (const boost::property_tree::xml_parser_error& error) {
  return fail("line {} is not valid XML", error.line());
}

Result<std::string> rewrite_urls(std::string_view text, Extractor& extractor) {
  return extractor.keeps("value", text) ? extractor.hide_in_setting(text, {.name = "value"}) : "";
}

}  // namespace licol::secrets
