// What earlier runs have learnt of a workspace's secrets, so that git is seldom asked and the user is told
// each thing once. Without its file, licol only asks and tells again.
#pragma once

#include "supervisor/secrets/stand_ins/git_questions.h"
#include "supervisor/view/scan.h"

namespace licol::view {

// For one thread at a time.
class KnownSecrets {
 public:
  // `git` is empty if the host has none.
  KnownSecrets(std::string file, const secrets::Reader& reader, std::string git);

  // Brings `committed_id` up to date for these files of a repository, each with the object that its index
  // has.
  void learn_commits(const std::string& top, const std::map<std::string, std::string>& staged,
                     const Findings& findings);
  // Empty if git has never been seen to have the file in the current commit.
  [[nodiscard]] std::string committed_id(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> committed_contents(const std::string& path,
                                                              const Findings& findings) const;

  // For its contents. A jail cannot undo that by committing something else under the name.
  [[nodiscard]] bool was_hidden(const std::string& path) const { return facts_.key_files.contains(path); }

  // Whether the last whole scan found nothing that has to be ready at the start.
  [[nodiscard]] bool allows_late_scan() const { return facts_.allows_late_scan; }
  void note_scan(const Findings& findings, bool is_needed_at_once);

  // The secrets that git holds in the index, a stash or the history, by their paths.
  [[nodiscard]] std::set<std::string> all_in_git(const policy::Policy& policy,
                                                 const Findings& findings) const;
  // True the first time.
  [[nodiscard]] bool is_news(const std::string& message) { return facts_.told.insert(message).second; }
  // What the user has not been told yet.
  [[nodiscard]] std::vector<std::string> take_news(const policy::Policy& policy, const Findings& findings);

  // If anything has changed. A failure costs only time.
  void save();

 private:
  struct Facts {
    bool allows_late_scan = false;
    std::map<std::string, std::string> committed;
    std::set<std::string> key_files;
    std::set<std::string> told;
    std::string version_of_refs;
    std::set<std::string> searched_tips;

    bool operator==(const Facts&) const = default;
    void serialize(auto& archive) {
      archive(allows_late_scan, committed, key_files, told, version_of_refs, searched_tips);
    }
  };

  [[nodiscard]] std::set<std::string> search_history(const policy::Policy& policy, const Findings& findings,
                                                     std::set<std::string>& tips,
                                                     secrets::GitQuestions::Depth depth) const;

  std::string file_;
  const secrets::Reader& reader_;
  std::string git_;
  Facts facts_;
  Facts saved_;
};

}  // namespace licol::view
