// libFuzzer targets for all that reads bytes which licol cannot trust. FUZZ_TARGET picks one.
#pragma once

#include <cstdlib>
#include <map>
#include <string>
#include <utility>

namespace licol::fuzz {

using Test = void (*)(const std::string& input);

// Making one adds it to the fuzzer. Its seeds are in `write-seeds`.
struct Target {
  Target(const char* name, Test test);
  // For a family of readers: an input's first byte says which gets the rest.
  Target(const char* name, std::map<char, Test> family);
};

inline void check(bool holds) {
  if (!holds) std::abort();
}

[[nodiscard]] std::pair<std::string, std::string> first_line_and_rest(const std::string& input);

// False for the bytes that no shell line may hold, even in quotes.
[[nodiscard]] inline bool fits_in_a_line(const std::string& text) {
  return text.find_first_of("\0\1\177", 0, 3) == std::string::npos;
}

// For a reader that takes a path. Returns the absolute one, in a folder below the current one.
[[nodiscard]] std::string scratch_file(const char* name, const std::string& contents);

}  // namespace licol::fuzz
