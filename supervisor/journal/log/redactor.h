// Keeps secrets out of the journal: the values that licol knows, and whatever has the shape of a token.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "supervisor/host/fingerprints.h"

namespace licol::journal {

class Redactor {
 public:
  // Learns the value if the name is a secret's, and any password in a URL.
  void learn(std::string_view name, std::string_view value);
  void learn_value(const std::string& value) { values_.add(value); }
  // From lines of NAME=VALUE, as in .env and .npmrc.
  void learn_file(std::string_view text);

  [[nodiscard]] std::string redact(std::string_view text) const;
  // Also knows that the word after `--password` is one.
  [[nodiscard]] std::vector<std::string> redact(const std::vector<std::string>& words) const;

 private:
  Fingerprints values_;
};

}  // namespace licol::journal
