#include "supervisor/secrets/stand_ins/stand_ins.h"

#include <cereal/external/base64.hpp>

#include "policy/network/net_syntax.h"
#include "sandbox/os/text.h"
#include "supervisor/host/digest.h"
#include "supervisor/secrets/common/shapes.h"

namespace licol::secrets {
namespace {

std::string spelled(const Replaced& secret) {
  const std::string& text = secret.stand_in;
  return secret.is_base64
             ? cereal::base64::encode(reinterpret_cast<const unsigned char*>(text.data()), text.size())
             : text;
}

std::string filled_in(std::string_view text, const std::vector<Replaced>& secrets) {
  std::string filled;
  for (std::size_t at = 0; (at = text.find(kMarkerStart)) != std::string_view::npos;) {
    filled += text.substr(0, at);
    text.remove_prefix(at + kMarkerStart.size());
    const std::string_view digits =
        text.substr(0, std::min(text.find_first_not_of("0123456789"), text.size()));
    const auto index = parse_number<std::size_t>(digits);
    if (!index || *index >= secrets.size()) continue;
    filled += spelled(secrets[*index]);
    text.remove_prefix(std::min(digits.size() + 1, text.size()));
  }
  return filled.append(text);
}

}  // namespace

void Copy::add_keys_to(network::Keys& keys, const std::string& path) const {
  for (const Replaced& secret : secrets) {
    const policy::Setting<std::string> host{secret.host, {path}};
    // By itself, a short password would be found in any reply.
    const std::string user =
        secret.value.size() < kShortestKey && !secret.user.empty() ? secret.user + ':' : "";
    if (secret.host.empty() || !policy::parse_key_host(host) || !network::is_sendable(user + secret.value) ||
        (user.empty() && secret.value.size() < kShortestKey) || secret.stand_in == secret.value)
      continue;
    keys[fmt::format("{} {}", path, keys.size())] = {user + secret.value, user + secret.stand_in, {host}};
  }
}

Replacer::Replacer(Reader reader, const policy::Files& files, const network::Keys& keys)
    : reader_(std::move(reader)) {
  for (const auto& name : files.reveal) revealed_.push_back(name.value);
  for (const auto& [name, key] : keys) stand_in_of_key_.emplace(sha256_of(key.real), key.stand_in);
}

Result<Copy> Replacer::copy_of(Format format, const std::string& path, std::string text,
                               const std::string& workspace, const std::set<std::string>& kept) const {
  return copy_by({format, std::move(text), revealed_, workspace}, path, kept);
}

Result<Copy> Replacer::selection_of(Format format, const std::string& path, std::string text,
                                    Selection selection) const {
  return copy_by({.format = format, .text = std::move(text), .selection = std::move(selection)}, path, {});
}

Result<Copy> Replacer::copy_by(const ParseRequest& request, const std::string& path,
                               const std::set<std::string>& kept) const {
  Parsed parsed = TRY(reader_.parse(request));
  // Equal values get equal stand-ins only within a file. Across files, a jail could try out guesses in one of
  // its own.
  std::map<std::string, std::string> chosen = stand_in_of_key_;
  for (const std::string& value : kept) chosen[sha256_of(value)] = value;
  std::map<std::string, int> uses_of_name;
  Copy copy;
  for (Secret& secret : parsed.secrets) {
    // The seed has nothing of the value. Dotenv files often repeat one another.
    const std::string name = request.format == Format::dotenv
                                 ? secret.name
                                 : fmt::format("{} {} {}", path, secret.host, secret.name);
    const auto [known, is_new] = chosen.try_emplace(sha256_of(secret.value));
    if (is_new)
      known->second = network::stand_in_for(secret.value, fmt::format("{} {}", name, uses_of_name[name]++));
    copy.secrets.push_back({std::move(secret), known->second});
  }
  copy.text = filled_in(parsed.text, copy.secrets);
  copy.parsed = std::move(parsed);
  std::erase_if(copy.secrets, [&](const Replaced& secret) { return kept.contains(secret.value); });
  return copy;
}

}  // namespace licol::secrets
