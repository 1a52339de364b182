// Files with a secret's name that a jail has made for itself, such as a key for a test.
//
// The user may later put a real secret into such a file. So a jail never holds it: it works on a substitute,
// which licol copies to the host for as long as nobody else has written the host's.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "supervisor/enforce/name_rules.h"
#include "supervisor/enforce/substitutes.h"
#include "supervisor/undo/record/recorder.h"

namespace licol::enforce {

// For many threads. Whoever changes one needs its name or the trees to itself.
class OwnSecrets {
 public:
  // Mounts the path's substitute in each jail.
  using Cover = std::function<Result<>(const std::string& path)>;

  OwnSecrets(const policy::Policy& policy, const view::ViewPlan& plan, const NameRules& names,
             Substitutes& substitutes)
      : policy_(policy), plan_(plan), names_(names), substitutes_(substitutes), paths_(plan.own_secrets) {}
  void set_cover(Cover cover) { cover_ = std::move(cover); }

  [[nodiscard]] bool has(const std::string& path) const;
  // Whether a file at this path would be one, if nothing were there.
  [[nodiscard]] bool fits(const std::string& path) const;
  [[nodiscard]] bool has_or_takes(const std::string& path) const;

  Result<> put(undo::Recorder& recorder, const std::string& path, const git::Version& version);
  Result<> remove(undo::Recorder& recorder, const std::string& path);
  // Its folder has moved.
  void follow_move(const std::string& from, const std::string& to);

  // A jail may write the substitute from now on, with no further call.
  void note_open(const std::string& path);
  [[nodiscard]] std::vector<std::string> unsaved() const;
  Result<> save(undo::Recorder& recorder, const std::string& path);

 private:
  Result<> write_on_host(undo::Recorder& recorder, const std::string& path, const git::Version& version);

  const policy::Policy& policy_;
  const view::ViewPlan& plan_;
  const NameRules& names_;
  Substitutes& substitutes_;
  Cover cover_;

  mutable std::recursive_mutex mutex_;  // For the two below, and for the host's files.
  std::set<std::string> paths_;
  std::set<std::string> opened_;
};

}  // namespace licol::enforce
