// What an import has to tell: its losses, or the fault that ends it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/syntax/origin.h"

namespace licol::policy::importing {

// Whether pasting has left a character that only looks like the one that was meant.
[[nodiscard]] bool has_lookalike(std::string_view text);

// One value of the source.
struct Item {
  std::string text;
  std::string key;  // Dotted.
  int line = 0;     // 0 for what the source means without writing it.

  // The key and the text, unless that may be a secret.
  [[nodiscard]] std::string shown() const;
};

// Readers go on after a fault, and only the first is told.
class ImportReport {
 public:
  explicit ImportReport(Origin file) : file_(std::move(file)) {}

  void note(int line, std::string text);
  void changed(const Item& item, std::string_view how);
  void left_out(const Item& item, std::string_view reason);
  void fail(int line, const std::string& problem, const std::string& suggestion);
  void fail(const Item& item, std::string_view fault, const std::string& suggestion);

  // For a rule that restricts, which a slip could turn into one that matches nothing.
  void check_restriction(const Item& item);

  [[nodiscard]] const std::optional<Error>& error() const { return error_; }
  // In the file's order, each once.
  [[nodiscard]] std::vector<std::string> losses() const;

 private:
  Origin file_;
  std::multimap<int, std::string> notes_;
  std::optional<Error> error_;
};

}  // namespace licol::policy::importing
