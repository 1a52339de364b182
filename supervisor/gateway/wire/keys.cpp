#include "supervisor/gateway/wire/keys.h"

#include <openssl/evp.h>

#include "policy/text.h"
#include "sandbox/os/text.h"

namespace licol::gateway {
namespace {

constexpr std::size_t kMostEchoes = 16;
// Ordinary data often ends in the first few characters of a key, and holding those back would stall a
// dialogue.
constexpr std::size_t kShortestHeld = 4;

void replace_each(std::string& text, const std::string& old, const std::string& fresh) {
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + old.size()))
    text.replace(at, old.size(), fresh);
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;  // OpenSSL counts it as zeros.
  bytes.resize(static_cast<std::size_t>(std::max(size - padding, 0)));
  return bytes;
}

// The length of the longest end of `text` with which `whole` starts.
std::size_t overlap(std::string_view text, std::string_view whole) {
  std::size_t size = std::min(text.size(), whole.size() - 1);
  while (!text.ends_with(whole.substr(0, size))) --size;
  return size;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::string Keyring::with_keys(std::string text) const {
  for (const Swap& key : keys_) replace_each(text, key.stand_in, key.real);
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
  if (!holds_key) return false;
  request.set("Accept-Encoding", "identity");
  request.remove("sec-websocket-extensions");
  return true;
}

std::string Keyring::scrub(std::string_view piece) {
  std::string text = std::exchange(tail_, {}).append(piece);
  for (const Swap& echo : echoes_) replace_each(text, echo.real, echo.stand_in);
  std::size_t kept = 0;
  std::size_t held = 0;
  for (const Swap& echo : echoes_) {
    const std::size_t size = overlap(text, echo.real);
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(echo.real, echo.stand_in).in1 - echo.real.begin());
    kept = std::max(kept, size);
    if (size >= shared + kShortestHeld) held = std::max(held, size);
  }
  const std::size_t start = std::exchange(passed_, 0);
  const std::size_t end = std::max(start, text.size() - held);
  kept = std::max(kept, text.size() - end);
  tail_ = text.substr(text.size() - kept);
  passed_ = kept - (text.size() - end);
  return text.substr(start, end - start);
}

std::string Keyring::flush() {
  return std::exchange(tail_, {}).substr(std::exchange(passed_, 0));
}

}  // namespace licol::gateway
