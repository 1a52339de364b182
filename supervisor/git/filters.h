// What git makes of a file on its way into a repository and out again: filters such as LFS, and line ends.
// A filter is a program, so this happens in a jail, in work trees that hold only what they are given.
#pragma once

#include "supervisor/git/config.h"
#include "supervisor/git/shell.h"

namespace licol::git {

// Whether a setting has a say in that.
[[nodiscard]] bool is_conversion_setting(std::string_view key);

class Filters {
 public:
  // The shell must be open.
  static Result<Filters> start(Shell& shell, const Config& settings);

  // For a `.gitattributes`, or a filter's script.
  Result<> add_file(const std::string& path, std::string_view contents);

  // Whether more than its line ends may change.
  Result<bool> has_filter(const std::string& path);
  Result<std::string> clean(const std::string& path, std::string_view contents);
  // As in a fresh clone, which has nothing that `clean` has stored beside git's objects.
  Result<std::string> smudge(const std::string& path, std::string_view contents);

 private:
  explicit Filters(Shell& shell) : shell_(&shell) {}

  Shell* shell_;
};

}  // namespace licol::git
