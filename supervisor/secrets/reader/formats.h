// Takes the secrets out of a file, and writes the rest anew in the same format.
#pragma once

#include "sandbox/os/result.h"
#include "supervisor/secrets/common/protocol.h"

namespace licol::secrets {

[[nodiscard]] Parsed parse(const ParseRequest& request);

// Collects one file's secrets. Each method returns the text to write in place of the one that it is given.
class Extractor {
 public:
  // In a setting that may be a pattern or a script, only a value that looks like a key is taken for one.
  enum class Values : std::uint8_t { any, key_like };

  Extractor(const ParseRequest& request, Parsed& parsed) : request_(request), parsed_(parsed) {}

  [[nodiscard]] std::string hide(Secret secret);
  // All but a scheme such as "Bearer".
  [[nodiscard]] std::string hide_header_value(std::string_view value, Secret secret);
  // Logins in URLs, providers' tokens, and what follows "password=" or "Bearer".
  [[nodiscard]] std::string hide_logins_in(std::string_view text, const Secret& place, Values values);

  // A webhook's or a registry's address may have its key in the path.
  std::string hide_in_url(std::string_view url, const Secret& place);
  // For a value that may be a list of URLs.
  std::string hide_in_setting(std::string_view value, const Secret& place);

  [[nodiscard]] bool selects() const { return request_.selection.has_value(); }
  // Whether the copy has this key.
  bool keeps(const std::string& name, std::string_view value);
  [[nodiscard]] bool is_revealed(std::string_view name) const;
  void define(const std::string& name, std::string value) { parsed_.variables[name] = std::move(value); }
  [[nodiscard]] const std::string& workspace() const { return request_.workspace; }

 private:
  [[nodiscard]] std::string hide_login(std::string_view login, const Secret& place);

  const ParseRequest& request_;
  Parsed& parsed_;
};

// As a credential names it. Empty unless the URL is one of HTTP or HTTPS.
[[nodiscard]] std::string host_of_url(std::string_view url);

// The first line of a copy. Comments are dropped, since people keep their old keys there.
constexpr std::string_view kNotice = "# licol has replaced the secret values in this copy with stand-ins.\n";

Result<std::string> rewrite_dotenv(std::string_view text, Extractor& extractor);
Result<std::string> rewrite_npmrc(std::string_view text, Extractor& extractor);
Result<std::string> rewrite_netrc(std::string_view text, Extractor& extractor);
// With the same entries in the same order.
Result<std::string> rewrite_git_config(std::string_view text, Extractor& extractor);
Result<std::string> rewrite_json(std::string_view text, Extractor& extractor);
Result<std::string> rewrite_toml(std::string_view text, Extractor& extractor);
// Also lines of NAME=VALUE or NAME "VALUE" with no section.
Result<std::string> rewrite_ini(std::string_view text, Extractor& extractor);
// The copy is JSON, which is YAML too.
Result<std::string> rewrite_yaml(std::string_view text, Extractor& extractor);
Result<std::string> rewrite_xml(std::string_view text, Extractor& extractor);
// The value of a variable.
Result<std::string> rewrite_urls(std::string_view text, Extractor& extractor);

}  // namespace licol::secrets
