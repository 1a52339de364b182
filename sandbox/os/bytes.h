// Values as cereal's bytes, between licol's own processes and in its caches. Never for what a jail wrote.
#pragma once

#include <sstream>

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

namespace licol {

[[nodiscard]] std::string to_bytes(const auto& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(value);
  return std::move(bytes).str();
}

// Throws if the bytes end before the value does.
template <typename Value>
[[nodiscard]] Value from_bytes(std::string bytes) {
  std::istringstream stream(std::move(bytes));
  Value value;
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

}  // namespace licol
