#include "supervisor/network/credentials.h"

#include <random>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/messages.h"
#include "supervisor/journal/redactor.h"

namespace licol::network {
namespace {

constexpr std::size_t kShortestKey = 8;  // Anything shorter turns up in ordinary replies.
constexpr std::size_t kLongestKey = 8192;

Result<std::string> read_key(const policy::Credential& credential, const Variables& host) {
  if (!credential.variable.empty()) return std::string(trim(value_of(host, credential.variable)));
  const auto text = read_file(AT_FDCWD, credential.file, 2 * kLongestKey);
  if (failed_with(text, ENOENT)) return "";
  if (!text) return fail("{}: {}", describe(credential.origin), text.error().message);
  return std::string(trim(text->starts_with("\xEF\xBB\xBF") ? text->substr(3) : *text));
}

std::string_view alphabet_of(std::string_view text) {
  constexpr std::array<std::string_view, 4> kAlphabets{
      "0123456789abcdef", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789abcdefghijklmnopqrstuvwxyz",
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"};
  for (const std::string_view alphabet : kAlphabets) {
    if (text.find_first_not_of(std::string(alphabet) + "-.") == std::string_view::npos) return alphabet;
  }
  return kAlphabets.back();
}

}  // namespace

std::string stand_in_for(const std::string& real, const std::string& seed) {
  const std::size_t kept =
      real.size() < 2 * kShortestKey ? 0 : std::min(journal::token_prefix_of(real).size(), real.size() / 2);
  const std::string_view alphabet = alphabet_of(std::string_view(real).substr(kept));
  const bool has_fixed_dashes = alphabet.size() == 16 && real.size() >= 32;  // As in a UUID.
  std::random_device device;
  const std::string text =
      seed.empty() ? fmt::format("{} {} {} {}", device(), device(), device(), device()) : seed;
  std::seed_seq sequence(text.begin(), text.end());
  std::mt19937 source(sequence);
  std::uniform_int_distribution<std::size_t> pick(0, alphabet.size() - 1);
  std::string stand_in = real;
  for (std::size_t index = kept; index < real.size(); ++index) {
    const bool is_structure = (real[index] == '-' && has_fixed_dashes) || (real[index] == '.' && kept > 0);
    if (!is_structure) stand_in[index] = alphabet[pick(source)];
  }
  return stand_in;
}

Result<Keys> load_keys(const std::map<std::string, policy::Credential>& credentials, const Variables& host,
                       const std::string& seed) {
  Keys keys;
  for (const auto& [name, credential] : credentials) {
    const std::string real = TRY(read_key(credential, host));
    if (real.empty()) {
      say("{}: there is no key in {}, so the jail gets no {}", describe(credential.origin),
          credential.source(), name);
      continue;
    }
    const bool is_printable =
        std::ranges::all_of(real, [](unsigned char byte) { return byte >= ' ' && byte <= '~'; });
    if (!is_printable || real.size() < kShortestKey || real.size() > kLongestKey) {
      return fail("{}: {} must hold the key alone, as one line of {} to {} ASCII characters",
                  describe(credential.origin), credential.source(), kShortestKey, kLongestKey);
    }
    gateway::Key key{real, stand_in_for(real, seed.empty() ? seed : seed + name), credential.hosts};
    for (const auto& [other_name, other] : keys) {
      if (other.real == real) key.stand_in = other.stand_in;
    }
    keys.emplace(name, std::move(key));
  }
  return keys;
}

void put_stand_ins(std::string& text, const Keys& keys) {
  for (const auto& [name, key] : keys) {
    for (std::size_t at = text.find(key.real); at != std::string::npos;
         at = text.find(key.real, at + key.stand_in.size()))
      text.replace(at, key.real.size(), key.stand_in);
  }
}

}  // namespace licol::network
