#include "supervisor/view/known_secrets.h"

#include <sys/resource.h>

#include "policy/files/name_rules.h"
#include "sandbox/os/bytes.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/state.h"

namespace licol::view {
namespace {

constexpr std::size_t kLargestFacts = 16 << 20;
constexpr std::size_t kMostNamesTold = 3;

std::string first_line_of_facts(const std::string& body) {
  return "licol-secrets 1 " + sha1_of(body) + '\n';
}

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
  const std::string bytes = read_file(AT_FDCWD, file_, kLargestFacts).value_or("");
  const std::string body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(first_line_of_facts(body))) return;
  saved_ = facts_ = from_bytes<decltype(facts_)>(body);
}

void KnownSecrets::save() {
  if (facts_ == std::exchange(saved_, facts_)) return;
  const std::string body = to_bytes(facts_);
  const std::string bytes = first_line_of_facts(body) + body;
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);  // A write past it would end us.
  if (bytes.size() > file_size.rlim_cur || !make_private_folders(parent_of(file_))) return;
  if (const auto folder = open_at(AT_FDCWD, parent_of(file_), O_PATH | O_DIRECTORY))
    std::ignore = replace_file(folder->get(), name_of(file_), 0600, bytes);
}

void KnownSecrets::learn_commits(const std::string& top, const std::map<std::string, std::string>& staged,
                                 const Findings& findings) {
  std::vector<std::string> asked;
  for (const auto& [path, id] : staged) {
    if (committed_id(path) != id) asked.push_back(relative_to(path, top));
  }
  if (asked.empty() || git_.empty()) return;
  for (auto& [relative, id] :
       secrets::GitQuestions(reader_, git_, top, findings.git_settings).committed(asked))
    facts_.committed[join(top, relative)] = std::move(id);
}

std::string KnownSecrets::committed_id(const std::string& path) const {
  return value_of(facts_.committed, path);
}

void KnownSecrets::note_scan(const Findings& findings, bool has_stand_ins) {
  facts_.allows_late_scan = !has_stand_ins && findings.key_files.empty() && findings.changed_secrets.empty();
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
       secrets::GitQuestions(reader_, git_, policy.workspace, findings.git_settings)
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
