// A command and its options as plain data.
#pragma once

#include <string>
#include <vector>

namespace licol {

struct Outline {
  struct Option {
    std::vector<std::string> flags;  // None for a word that is given by its place.
    std::string word;                // Such as DIR, or choices with | between them. Empty for a switch.
    std::string help;
    bool is_required = false;
  };

  std::string name;
  std::string help;
  std::vector<Option> options;
  std::vector<Outline> commands;
};

}  // namespace licol
