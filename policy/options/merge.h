// Lists only add, and a later scalar wins.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "policy/options/layer.h"
#include "policy/options/option_table.h"

namespace licol::policy {

inline std::string_view text_of_entry(const Setting<std::string>& entry) {
  return entry.value;
}

inline std::string_view text_of_entry(const Setting<CommandEntry>& entry) {
  return entry.value.rule;
}

// Skips an entry that is already there from the same line, as when a project and a flag name one profile.
template <typename Value>
void merge_member(std::vector<Setting<Value>>& earlier, std::vector<Setting<Value>>& later) {
  if (later.empty()) return;
  std::set<std::string_view> files;
  for (const Setting<Value>& entry : later) files.insert(entry.origin.file);
  const std::hash<std::string_view> hash;
  std::unordered_multimap<std::size_t, std::size_t> places;  // Of the entries from those files.
  for (std::size_t place = 0; place < earlier.size(); ++place) {
    if (files.contains(earlier[place].origin.file))
      places.emplace(hash(text_of_entry(earlier[place])), place);
  }
  for (Setting<Value>& entry : later) {
    const std::size_t key = hash(text_of_entry(entry));
    const auto [first, last] = places.equal_range(key);
    if (std::any_of(first, last, [&](const auto& known) { return earlier[known.second] == entry; })) continue;
    places.emplace(key, earlier.size());
    earlier.push_back(std::move(entry));
  }
}

inline void merge_member(std::vector<NameList>& earlier, std::vector<NameList>& later) {
  for (NameList& list : later) {
    if (std::find(earlier.begin(), earlier.end(), list) == earlier.end()) earlier.push_back(std::move(list));
  }
}

template <typename Value>
void merge_member(std::map<std::string, Value>& earlier, std::map<std::string, Value>& later) {
  for (auto& [name, value] : later) earlier[name] = std::move(value);
}

template <typename Entry>
void merge_member(std::map<std::string, std::vector<Entry>>& earlier,
                  std::map<std::string, std::vector<Entry>>& later) {
  for (auto& [name, list] : later) merge_member(earlier[name], list);
}

template <typename T>
void merge_member(std::optional<T>& earlier, std::optional<T>& later) {
  if (later) earlier = std::move(later);
}

template <typename T>
void merge_member(Setting<T>& earlier, Setting<T>& later) {
  if (!later.origin.file.empty()) earlier = std::move(later);
}

inline void merge(OptionValues& earlier, Layer later) {
  for_each_key([](const Key& /*key*/, auto /*trust*/, auto /*ceiling*/, auto& into,
                  auto& from) { merge_member(into, from); },
               earlier, later);
}

}  // namespace licol::policy
