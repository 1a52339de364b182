#include "agent/mcp/headers.h"

#include <openssl/evp.h>

#include <set>

#include "sandbox/os/text.h"

namespace licol::agent::mcp {
namespace {

using protocol::Json;
using protocol::member;

constexpr const char* kHeaderMark = "x-mcp-header";

// `value` is null where the place cannot be reached by `properties` alone.
Result<> collect_headers(const Json& schema, const Json* value, std::set<std::string>& names,
                         std::vector<std::string>& lines) {
  if (schema.is_object() && schema.contains(kHeaderMark)) {
    std::string name = protocol::text_at(schema, kHeaderMark);
    const auto is_of_token = [](unsigned char byte) {
      return std::isalnum(byte) != 0 || contains("!#$%&'*+-.^_`|~", byte);
    };
    if (value == nullptr || name.empty() || !std::ranges::all_of(name, is_of_token) ||
        !contains(std::array{"string", "integer", "boolean"}, protocol::text_at(schema, "type")))
      return fail("its {} is not valid", kHeaderMark);
    if (!value->is_null()) {
      const std::string text = header_value(value->is_string() ? value->get<std::string>() : value->dump());
      // A semicolon is how libcurl takes an empty one.
      lines.push_back("Mcp-Param-" + name + (text.empty() ? ";" : ": " + text));
    }
    std::ranges::transform(name, name.begin(), [](unsigned char byte) { return std::tolower(byte); });
    if (!names.insert(name).second) return fail("it has the same {} twice", kHeaderMark);
  }
  if (!schema.is_structured()) return {};
  for (const auto& [key, inner] : schema.items()) {
    if (key != "properties" || !inner.is_object()) {
      TRY(collect_headers(inner, nullptr, names, lines));
      continue;
    }
    for (const auto& [name, property] : inner.items())
      TRY(collect_headers(property, value != nullptr ? &member(*value, name.c_str()) : nullptr, names,
                          lines));
  }
  return {};
}

}  // namespace

std::string header_value(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
  if (is_plain && trim(text) == text && !(text.starts_with("=?base64?") && text.ends_with("?="))) return text;
  std::vector<unsigned char> encoded((text.size() + 2) / 3 * 4 + 1);
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  const int size = EVP_EncodeBlock(encoded.data(), bytes.data(), static_cast<int>(bytes.size()));
  return "=?base64?" + std::string(encoded.begin(), encoded.begin() + size) + "?=";
}

Result<std::vector<std::string>> parameter_headers(const Json& schema, const Json& arguments) {
  std::set<std::string> names;
  std::vector<std::string> lines;
  TRY(collect_headers(schema, &arguments, names, lines));
  return lines;
}

}  // namespace licol::agent::mcp
