#include "supervisor/gateway/wire/keys.h"

#include <openssl/evp.h>

#include "policy/network/net_syntax.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::gateway {
namespace {

constexpr std::size_t kMostEchoes = 16;
constexpr const char* kTokenSigns = "-_.~+/=";

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;  // OpenSSL counts it as zeros.
  bytes.resize(static_cast<std::size_t>(std::max(size - padding, 0)));
  return bytes;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::string Keyring::with_keys(std::string text) const {
  for (const Swap& key : keys_) replace_all(text, key.stand_in, key.real);
  return text;
}

bool Keyring::insert(Head& request) {
  if (keys_.empty()) return false;
  constexpr std::string_view kBasic = "basic ";
  bool holds_key = false;
  for (Field& field : request.fields) {
    std::string value = with_keys(field.value);
    if (value == field.value && policy::lower_case(value).starts_with(kBasic)) {
      const std::string login = from_base64(trim(std::string_view(value).substr(kBasic.size())));
      const Swap echo{to_base64(with_keys(login)), to_base64(login)};
      const bool is_known = contains(echoes_, echo);
      if (echo.real == echo.stand_in || (!is_known && echoes_.size() >= keys_.size() + kMostEchoes)) continue;
      if (!is_known) echoes_.push_back(echo);
      value = "Basic " + echo.real;
    }
    holds_key = holds_key || value != field.value;
    field.value = std::move(value);
  }
  if (holds_key) ask_for_plain_reply(request);
  return holds_key;
}

bool is_key_host(const std::string& written, const policy::Endpoint& server, bool is_plain) {
  const auto host = policy::parse_key_host({written});
  return host && host->is_plain == is_plain && host->rule.names(server);
}

void ask_for_plain_reply(Head& request) {
  request.set("Accept-Encoding", "identity");
  request.remove("sec-websocket-extensions");
}

void Keyring::hide(const std::string& text) {
  Swap echo{text, std::string(text.size(), 'x')};
  if (!contains(echoes_, echo)) echoes_.push_back(std::move(echo));
}

// The jail can see how much is held back. If that depended on what a key is, the jail could guess one a
// character at a time.
std::string Keyring::scrub(std::string_view piece) {
  std::string text = std::exchange(held_, {}).append(piece);
  std::size_t longest = 1;
  bool are_tokens = true;
  for (const Swap& echo : echoes_) {
    replace_all(text, echo.real, echo.stand_in);
    longest = std::max(longest, echo.real.size());
    are_tokens = are_tokens && policy::is_word(echo.real, kTokenSigns);
  }
  const auto may_be_in_key = [&](char byte) {
    return are_tokens ? policy::is_word({&byte, 1}, kTokenSigns) : byte >= ' ' && byte <= '~';
  };
  const auto run =
      static_cast<std::size_t>(std::find_if_not(text.rbegin(), text.rend(), may_be_in_key) - text.rbegin());
  const std::size_t end = text.size() - std::min(run, longest - 1);
  held_ = text.substr(end);
  text.resize(end);
  return text;
}

}  // namespace licol::gateway
