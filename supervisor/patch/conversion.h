// `git apply` puts a file through git's filters before it patches it, and the result after.
#pragma once

#include <set>

#include "supervisor/git/filters.h"
#include "supervisor/git/patch.h"
#include "supervisor/patch/sides.h"

namespace licol::patch {

// It goes by the attributes from before the run, as a fresh clone does. It starts the jail only if they ask
// for it.
class Conversion {
 public:
  Conversion(const Sides& sides, git::Shell& shell, git::Config users_settings);

  Result<> convert(const std::string& path, std::optional<git::Version>& before,
                   std::optional<git::Version>& after);

 private:
  void read_attributes(const std::string& file, const std::string& place);
  Result<git::Filters*> prepare();

  const Sides& sides_;
  git::Shell& shell_;
  git::Config settings_;
  std::optional<git::Filters> filters_;
  std::set<std::string> seen_folders_;
  std::vector<std::pair<std::string, std::string>> unsent_files_;
  bool may_filter_ = false;
  bool may_change_line_ends_ = false;
};

}  // namespace licol::patch
