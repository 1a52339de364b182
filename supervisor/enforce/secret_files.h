// What the open guard knows of files beyond their present names.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "supervisor/enforce/name_rules.h"

namespace licol::enforce {

// For many threads.
class SecretFiles {
 public:
  SecretFiles(const view::ViewPlan& plan, const NameRules& names) : plan_(plan), names_(names) {}

  // Each secret file stays one under whatever name the host gives it, as an editor does for its backup.
  void follow(const view::Findings& findings);

  // Each file that git has come to track may be read for as long as it is unchanged.
  void excuse_tracked(const view::Findings& findings);

  // Before the jail renames a folder, which also changes what the deleted files in it seem to have been
  // called.
  void note_move(const std::string& from, const std::string& to);

  [[nodiscard]] std::optional<Denial> judge_inode(const Status& status) const;
  [[nodiscard]] std::optional<Denial> judge_deleted(const std::string& former_path) const;
  [[nodiscard]] bool is_excused(const std::string& path, const Status& status) const;

 private:
  const view::ViewPlan& plan_;
  const NameRules& names_;

  mutable std::mutex mutex_;
  std::map<Inode, Denial> followed_;
  std::map<std::string, Status> excused_;
  std::vector<std::pair<std::string, std::string>> moves_;
};

}  // namespace licol::enforce
