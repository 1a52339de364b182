// The files in which git keeps refs and their logs. The bytes are hostile.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace licol::git {

// By name, such as refs/heads/main. A value is an object id, or "ref: " and another name.
using Refs = std::map<std::string, std::string>;

[[nodiscard]] bool is_object_id(std::string_view text);
[[nodiscard]] bool is_null_id(std::string_view id);  // All zeros.
[[nodiscard]] std::string short_id(std::string_view id);
// HEAD, or a path below refs/ that stays there and is no lock.
[[nodiscard]] bool is_ref_name(std::string_view name);
// The name that a symbolic ref leads to.
[[nodiscard]] std::optional<std::string> target_of_ref(std::string_view value);

[[nodiscard]] Refs parse_packed_refs(std::string_view text);
// In order, with each name once, and without the lines that git would refuse.
[[nodiscard]] std::string without_packed_refs(std::string_view text, const std::set<std::string>& names);

// One line of a reflog: "OLD NEW NAME <EMAIL> SECONDS ZONE", and after a tab the message.
struct LogEntry {
  std::string_view old_id;
  std::string_view new_id;
  std::string_view rest;  // From the space after the new id on.
  std::int64_t seconds = 0;
};

// A malformed line has no ids, and is all in `rest`.
[[nodiscard]] LogEntry parse_log_entry(std::string_view line);
// The line without its old id, which git rewrites when it drops the line before.
[[nodiscard]] std::string identity_of_log_line(std::string_view line);
// By that identity, and in the order of `text`.
[[nodiscard]] std::vector<std::string> log_lines_only_in(const std::string& text, const std::string& other);

}  // namespace licol::git
