#include "supervisor/secrets/stand_ins/git_questions.h"

#include "sandbox/os/text.h"
#include "supervisor/git/objects.h"
#include "supervisor/git/refs.h"
#include "supervisor/git/repository.h"

namespace licol::secrets {
namespace {

constexpr std::size_t kPathsAtOnce = 500;
constexpr std::size_t kMostTips = 5000;
constexpr std::uint32_t kSecondsAtStart = 1;
constexpr std::uint32_t kSecondsOtherwise = 60;
constexpr std::uint32_t kSecondsForTree = 10;
constexpr std::string_view kEndOfRecord{"\0", 1};

}  // namespace

Reader::GitAnswer GitQuestions::ask(std::vector<std::string> words, std::string_view input,
                                    std::uint32_t seconds) const {
  const std::string own = git::own_folder_of(top_);
  GitRequest request{
      .words = {program_, "--no-pager", "--literal-pathspecs", "--no-replace-objects", "-c",
                "log.mailmap=false"},
      .environment = {"GIT_DIR=" + own, "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1", "LC_ALL=C"},
      .readable = git::object_folders(git::common_folder_of(own)),
      .seconds = seconds};
  std::ranges::move(words, std::back_inserter(request.words));
  request.readable.insert(request.readable.end(), {"/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/nix/store",
                                                   program_, join(parent_of(parent_of(program_)), "lib")});
  request.readable.insert(request.readable.end(), settings_.begin(), settings_.end());
  return reader_.run_git(request, input);
}

std::map<std::string, std::string> GitQuestions::committed(const std::vector<std::string>& paths) const {
  std::map<std::string, std::string> ids;
  for (std::size_t next = 0; next < paths.size();) {
    std::vector<std::string> words{"ls-tree", "-z", "--full-tree", "HEAD", "--"};
    while (next < paths.size() && words.size() < kPathsAtOnce) words.push_back(paths[next++]);
    const Reader::GitAnswer answer = ask(std::move(words), "", kSecondsForTree);
    if (!answer.is_whole) break;
    // MODE TYPE ID, a tab, and the path.
    for (const std::string_view entry : split(answer.output, kEndOfRecord)) {
      const std::size_t tab = entry.find('\t');
      const std::vector<std::string_view> fields = split(entry.substr(0, tab), " ");
      if (tab != std::string_view::npos && fields.size() == 3)
        ids.emplace(entry.substr(tab + 1), fields.back());
    }
  }
  return ids;
}

std::set<std::string> GitQuestions::added_paths(std::set<std::string>& tips, Depth depth) const {
  std::string seen;
  for (const std::string& tip : tips) seen += '^' + tip + '\n';
  const bool is_recent = depth == Depth::recent;
  // No path starts with a slash, so that marks a commit.
  const Reader::GitAnswer answer =
      ask({"log", "--ignore-missing", "--all", "--reflog", "--stdin",
           is_recent ? "--max-count=2000" : "--max-count=-1", "--root", "--no-renames", "--no-show-signature",
           "--no-color", "--name-status", "-z", "--format=/%H %P"},
          seen, is_recent ? kSecondsAtStart : kSecondsOtherwise);
  std::set<std::string> paths;
  std::set<std::string, std::less<>> parents;
  const std::vector<std::string_view> records = split(answer.output, kEndOfRecord);
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (!records[index].starts_with('/')) {
      const bool is_added = trim(records[index]) == "A";
      if (++index < records.size() && is_added) paths.emplace(records[index]);
      continue;
    }
    const std::vector<std::string_view> ids = split(records[index], "/ ");
    if (ids.empty() || !git::is_object_id(ids.front())) continue;
    tips.emplace(ids.front());
    for (std::size_t parent = 1; parent < ids.size(); ++parent) parents.emplace(ids[parent]);
  }
  std::erase_if(tips, [&](const std::string& tip) { return parents.contains(tip); });
  if (tips.size() > kMostTips) tips.clear();
  return paths;
}

}  // namespace licol::secrets
