#include "sandbox/os/mount_table.h"

#include "sandbox/os/text.h"

namespace licol {
namespace {

// A space, tab, newline or backslash is written as three octal digits after a backslash.
std::string unescape(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const auto escaped =
        field.size() >= 4 && field[0] == '\\' ? parse_number<char>(field.substr(1, 3), 8) : std::nullopt;
    text += escaped.value_or(field[0]);
    field.remove_prefix(escaped ? 4 : 1);
  }
  return text;
}

}  // namespace

std::vector<MountLine> parse_mount_table(std::string_view text) {
  std::vector<MountLine> mounts;
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> fields = split(line, " ");
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 5 || fields.end() - dash < 3) continue;
    mounts.push_back({parse_number<std::uint64_t>(fields[0]).value_or(0),
                      parse_number<std::uint64_t>(fields[1]).value_or(0), unescape(fields[3]),
                      unescape(fields[4]), std::string(dash[1]), std::string(fields.back())});
  }
  return mounts;
}

}  // namespace licol
