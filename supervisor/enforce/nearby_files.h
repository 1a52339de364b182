// The files round those that a jail has just opened, in the order in which a search would come to them. The
// open guard judges these ahead, since a verdict that the jail waits for costs ten times as much.
#pragma once

#include <set>

#include "sandbox/jail/zones.h"
#include "sandbox/os/files.h"
#include "supervisor/view/plan.h"

namespace licol::enforce {

// For one thread.
class NearbyFiles {
 public:
  NearbyFiles(const sandbox::JailRoot& root, const view::ViewPlan& plan) : root_(root), plan_(plan) {}

  // The jail has had to wait for this file. Each such open earns a look at a few more.
  void note_open(const std::string& path);

  [[nodiscard]] bool has_more() const { return credit_ > 0 && !folders_.empty(); }

  // As O_PATH. Empty for an entry that is no regular file.
  [[nodiscard]] Fd next();

  // Every folder is walked again when its turn comes.
  void forget();

 private:
  struct Folder {
    std::string path;
    Fd fd;                             // Empty until its turn.
    std::vector<FolderEntry> entries;  // Those that are left, with the next at the back.
  };

  void enter(const std::string& path);

  const sandbox::JailRoot& root_;
  const view::ViewPlan& plan_;
  std::vector<Folder> folders_;  // The last is being walked.
  std::set<std::string> entered_;
  std::size_t opens_ = 0;
  std::size_t credit_ = 0;
  std::size_t walked_ = 0;
};

}  // namespace licol::enforce
