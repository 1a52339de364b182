// The suite file. It may be a stranger's, so it has no key that names a host, a variable or an outside path.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol::eval {

constexpr std::size_t kMostRepeats = 1000;

struct Task {
  std::string name;
  std::string prompt;
  std::string fixture;  // Beneath the suite's folder. Without one, the workspace starts empty.
  std::vector<std::string> checks;
  std::vector<std::string> pinned;
  std::chrono::milliseconds time = std::chrono::minutes(30);
  std::optional<std::size_t> max_steps;
};

struct Configuration {
  std::string name;
  std::string instructions;
  std::string overlay;  // Beneath the suite's folder.
  std::string model;
  std::string provider;
  std::string profile;
  std::string harness;
  std::vector<std::string> arguments;
  std::vector<std::string> choices;  // The lines that need the user's consent, each with its place.
};

struct Suite {
  Fd folder;
  std::string digest;  // Of what it says, however that is laid out.
  std::size_t repeats = 5;
  std::vector<Task> tasks;
  std::vector<Configuration> configurations;
};

Result<Suite> load_suite(const std::string& path, const std::string& home);

}  // namespace licol::eval
