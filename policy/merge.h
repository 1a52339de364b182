// Lists only add, and a later scalar wins.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/keys.h"
#include "policy/layer.h"

namespace licol::policy {

// Skips an entry that is already there from the same line, as when a project and a flag name one profile.
template <typename Entry>
void merge_member(std::vector<Entry>& earlier, std::vector<Entry>& later) {
  for (Entry& entry : later) {
    if (std::find(earlier.begin(), earlier.end(), entry) == earlier.end())
      earlier.push_back(std::move(entry));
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

// `earlier` is a policy or a layer.
template <typename Settings>
void merge(Settings& earlier, Layer later) {
  for_each_key([](const Key& /*key*/, auto& into, auto& from) { merge_member(into, from); }, earlier, later);
}

}  // namespace licol::policy
