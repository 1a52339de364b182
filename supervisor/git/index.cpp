#include "supervisor/git/index.h"

#include <climits>
#include <cstdint>

#include <fmt/core.h>

namespace licol::git {
namespace {

constexpr std::size_t kStatBytes = 40;
constexpr std::size_t kExtendedFlag = 0x4000;

// Past the end, reads give nothing and `ok` turns false.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::size_t number(std::size_t size) {
    std::size_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  // git's offset encoding: seven bits to a byte, with one added for each byte that follows.
  std::size_t varying_number() {
    std::size_t byte = number(1);
    std::size_t value = byte & 0x7f;
    while ((byte & 0x80) != 0 && value <= PATH_MAX) {
      byte = number(1);
      value = (value + 1) << 7 | (byte & 0x7f);
    }
    return value;
  }

  std::string_view text_before_nul() { return take(rest_.find('\0')); }
  [[nodiscard]] std::size_t left() const { return rest_.size(); }
  [[nodiscard]] bool ok() const { return ok_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace

std::map<std::string, std::string> find_in_index(std::string_view index, std::size_t id_bytes,
                                                 const std::set<std::string>& wanted) {
  std::map<std::string, std::string> found;
  Reader reader(index);
  if (reader.take(4) != "DIRC") return found;
  const std::size_t version = reader.number(4);
  if (version < 2 || version > 4) return found;

  std::string path;
  for (std::size_t count = reader.number(4); count > 0 && !wanted.empty(); --count) {
    const std::size_t start = reader.left();
    reader.take(kStatBytes);
    const std::string_view id = reader.take(id_bytes);
    if ((reader.number(2) & kExtendedFlag) != 0) reader.take(2);
    // Version 4 says how much of the previous path to drop, and has no padding.
    const std::size_t dropped = version == 4 ? reader.varying_number() : path.size();
    if (dropped > path.size()) break;
    path.resize(path.size() - dropped);
    path += reader.text_before_nul();
    reader.take(version == 4 ? 1 : 8 - (start - reader.left()) % 8);
    if (!reader.ok() || path.size() > PATH_MAX) break;
    if (path > *wanted.rbegin()) break;  // git keeps them in order.
    if (wanted.contains(path)) found[path] = hexadecimal(id);
  }
  return found;
}

}  // namespace licol::git
