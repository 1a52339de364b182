// Finds known secrets in a text without holding them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace licol {

class Fingerprints {
 public:
  // An earlier `label` for the same secret stays.
  void add(std::string_view secret, const std::string& label = {});

  // Matches may overlap.
  void for_each_match(
      std::string_view text,
      const std::function<void(std::size_t start, std::size_t size, const std::string& label)>& visit) const;

  // Puts its label in the place of each.
  void replace_in(std::string& text) const;

 private:
  struct Known {
    std::string digest;
    std::string label;
  };
  // By length, and then by 16 bits of a rolling hash, which is too little to guess a secret from.
  std::map<std::size_t, std::multimap<std::uint16_t, Known>> known_;
};

}  // namespace licol
