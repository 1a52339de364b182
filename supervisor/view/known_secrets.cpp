#include "supervisor/view/known_secrets.h"

#include "policy/files/name_rules.h"
#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"
#include "supervisor/view/stored_value.h"

namespace licol::view {
namespace {

constexpr const char* kFactsFormat = "licol-secrets 1";
constexpr std::size_t kMostNamesTold = 3;

// It changes with each commit, stash and fetch. Empty before the first.
std::string version_of_refs(const std::string& top) {
  const std::string own = git::own_folder_of(top);
  const std::string common = git::common_folder_of(own);
  std::string version;
  for (const std::string& path : {join(own, "logs/HEAD"), join(own, "FETCH_HEAD"),
                                  join(common, "logs/refs/stash"), join(common, "packed-refs")}) {
    if (const Status status = examine(AT_FDCWD, path).value_or(Status{}); status.exists())
      version += fmt::format("{} {};", status.size, status.modified);
  }
  return version;
}

std::string some_of(const std::vector<std::string>& paths, const std::string& workspace) {
  std::string names;
  for (std::size_t index = 0; index < std::min(paths.size(), kMostNamesTold); ++index)
    names += (index == 0 ? "" : ", ") +
             (is_within(paths[index], workspace) ? relative_to(paths[index], workspace) : paths[index]);
  return paths.size() <= kMostNamesTold ? names
                                        : fmt::format("{} and {} more", names, paths.size() - kMostNamesTold);
}

}  // namespace

KnownSecrets::KnownSecrets(std::string file, const secrets::Reader& reader, std::string git)
    : file_(std::move(file)), reader_(reader), git_(std::move(git)) {
  saved_ = facts_ = load_value<Facts>(file_, kFactsFormat).value_or(Facts{});
}

void KnownSecrets::save() {
  if (facts_ != std::exchange(saved_, facts_)) std::ignore = store_value(file_, kFactsFormat, facts_);
}

void KnownSecrets::learn_commits(const std::string& top, const std::map<std::string, std::string>& staged,
                                 const Findings& findings) {
  std::vector<std::string> asked;
  for (const auto& [path, id] : staged) {
    if (committed_id(path) != id) asked.push_back(relative_to(path, top));
  }
  if (asked.empty() || git_.empty()) return;
  for (auto& [relative, id] :
       secrets::GitQuestions(reader_, git_, git::own_folder_of(top), findings.git_settings).committed(asked))
    facts_.committed[join(top, relative)] = std::move(id);
}

std::string KnownSecrets::committed_id(const std::string& path) const {
  return value_of(facts_.committed, path);
}

std::optional<std::string> KnownSecrets::committed_contents(const std::string& path,
                                                            const Findings& findings) const {
  const std::string id = committed_id(path);
  const std::string top = value_of(findings.repository_of, path);
  if (id.empty() || top.empty() || git_.empty()) return std::nullopt;
  return secrets::GitQuestions(reader_, git_, git::own_folder_of(top), findings.git_settings).blob(id);
}

void KnownSecrets::note_scan(const Findings& findings, bool is_needed_at_once) {
  facts_.allows_late_scan =
      !is_needed_at_once && findings.key_files.empty() && findings.changed_secrets.empty();
  // One that a run has lifted, or has not been granted, is still there.
  std::erase_if(facts_.key_files,
                [&](const std::string& path) { return findings.exempt.contains(path) || !exists(path); });
  for (const auto& [path, kind] : findings.key_files) facts_.key_files.insert(path);
}

std::set<std::string> KnownSecrets::search_history(const policy::Policy& policy, const Findings& findings,
                                                   std::set<std::string>& tips,
                                                   secrets::GitQuestions::Depth depth) const {
  std::set<std::string> found;
  if (git_.empty()) return found;
  for (const std::string& relative :
       secrets::GitQuestions(reader_, git_, git::own_folder_of(policy.workspace), findings.git_settings)
           .added_paths(tips, depth)) {
    const std::string path = join(policy.workspace, relative);
    const policy::Entry entry{path, policy.workspace};
    // A stock rule names a file, and never a folder above it.
    const auto verdict =
        policy.files.secret.size() > 1 ? judge_path(policy, entry) : judge_name(policy, entry);
    if (verdict.protection == policy::Protection::secret || findings.key_files.contains(path))
      found.insert(path);
  }
  return found;
}

std::set<std::string> KnownSecrets::all_in_git(const policy::Policy& policy, const Findings& findings) const {
  std::set<std::string> tips;
  std::set<std::string> found = search_history(policy, findings, tips, secrets::GitQuestions::Depth::all);
  found.insert(findings.tracked_secrets.begin(), findings.tracked_secrets.end());
  return found;
}

std::vector<std::string> KnownSecrets::take_news(const policy::Policy& policy, const Findings& findings) {
  std::set<std::string> in_git = findings.tracked_secrets;
  if (const std::string version = version_of_refs(policy.workspace);
      std::exchange(facts_.version_of_refs, version) != version)
    in_git.merge(
        search_history(policy, findings, facts_.searched_tips, secrets::GitQuestions::Depth::recent));
  std::vector<std::string> news;
  std::vector<std::string> untold;
  for (const std::string& path : in_git) {
    if (facts_.told.insert("git " + path).second) untold.push_back(path);
  }
  if (!untold.empty()) {
    news.push_back(
        fmt::format("git has {} in its index, a stash or its history, where a jail can read it; if that is a "
                    "real secret, replace it",
                    some_of(std::exchange(untold, {}), policy.workspace)));
  }
  for (const auto& [path, kind] : findings.key_files) {
    if (facts_.told.insert("key " + path).second) untold.push_back(path);
  }
  if (!untold.empty()) {
    news.push_back(
        fmt::format("found {} in {}, which the jail therefore cannot read; files.lift shows a file",
                    untold.size() == 1 ? findings.key_files.at(untold.front()) : "a key",
                    some_of(untold, policy.workspace)));
  }
  return news;
}

}  // namespace licol::view
