#include "supervisor/host/fingerprints.h"

#include <algorithm>

#include "supervisor/host/digest.h"

namespace licol {
namespace {

constexpr std::uint64_t kBase = 0x9e3779b97f4a7c15;

std::uint64_t rolled(std::uint64_t hash, char byte) {
  return (hash + static_cast<unsigned char>(byte)) * kBase;
}

std::uint16_t top_of(std::uint64_t hash) {
  return static_cast<std::uint16_t>(hash >> 48);
}

}  // namespace

void Fingerprints::add(std::string_view secret, const std::string& label) {
  if (secret.empty()) return;
  std::uint64_t hash = 0;
  for (const char byte : secret) hash = rolled(hash, byte);
  auto& of_length = known_[secret.size()];
  const std::string digest = sha256_of(secret);
  const auto [first, last] = of_length.equal_range(top_of(hash));
  if (std::none_of(first, last, [&](const auto& other) { return other.second.digest == digest; }))
    of_length.emplace(top_of(hash), Known{digest, label});
}

void Fingerprints::for_each_match(
    std::string_view text,
    const std::function<void(std::size_t, std::size_t, const std::string&)>& visit) const {
  for (const auto& [size, of_length] : known_) {
    if (size > text.size()) break;
    std::uint64_t hash = 0;
    std::uint64_t weight = 1;  // Of the byte that leaves the window.
    for (std::size_t end = 0; end < text.size(); ++end) {
      if (end < size) weight *= kBase;
      if (end >= size) hash -= weight * static_cast<unsigned char>(text[end - size]);
      hash = rolled(hash, text[end]);
      if (end + 1 < size) continue;
      for (auto known = of_length.lower_bound(top_of(hash));
           known != of_length.end() && known->first == top_of(hash); ++known) {
        if (sha256_of(text.substr(end + 1 - size, size)) == known->second.digest)
          visit(end + 1 - size, size, known->second.label);
      }
    }
  }
}

void Fingerprints::replace_in(std::string& text) const {
  // By where each starts. The longest comes last.
  std::map<std::size_t, std::pair<std::size_t, const std::string*>> found;
  for_each_match(text, [&](std::size_t start, std::size_t size, const std::string& label) {
    found[start] = {size, &label};
  });
  if (found.empty()) return;
  std::string replaced;
  std::size_t kept = 0;
  for (const auto& [start, match] : found) {
    if (start >= kept) replaced.append(text, kept, start - kept).append(*match.second);
    kept = std::max(kept, start + match.first);
  }
  text = replaced.append(text, kept);
}

}  // namespace licol
