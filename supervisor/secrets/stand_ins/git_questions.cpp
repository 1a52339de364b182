#include "supervisor/secrets/stand_ins/git_questions.h"

#include "sandbox/os/files.h"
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
constexpr std::uint32_t kSecondsForChanges = 3;
constexpr std::string_view kEndOfRecord{"\0", 1};

}  // namespace

ReaderAnswer GitQuestions::ask(std::vector<std::string> words, std::string_view input, std::uint32_t seconds,
                               Borrowed borrowed) const {
  GitRequest request{
      .words = {program_, "--no-pager", "--literal-pathspecs", "--no-replace-objects", "-c",
                "log.mailmap=false", "-c", "core.commitGraph=false"},
      .environment = {"GIT_DIR=" + git_folder_, "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1", "LC_ALL=C"},
      .readable = git::object_folders(git::common_folder_of(git_folder_)),
      .seconds = seconds};
  if (borrowed == Borrowed::left_out) request.readable.resize(1);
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
    const ReaderAnswer answer = ask(std::move(words), "", kSecondsForTree);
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

std::optional<std::string> GitQuestions::blob(const std::string& id) const {
  ReaderAnswer answer = ask({"cat-file", "blob", id}, "", kSecondsForTree);
  if (!answer.is_whole || answer.output.size() > kSmallFileBytes) return std::nullopt;
  return std::move(answer.output);
}

std::optional<std::set<std::string>> GitQuestions::tips() const {
  const ReaderAnswer answer = ask({"rev-list", "--ignore-missing", "--no-walk", "--all", "--reflog"}, "",
                                  kSecondsOtherwise, Borrowed::left_out);
  return answer.is_whole ? std::optional(git::ids_in(answer.output)) : std::nullopt;
}

void GitQuestions::visit_changes(const std::set<std::string>& tips,
                                 const std::function<void(const Change&)>& visit) const {
  std::string seen;
  for (const std::string& tip : tips) seen += '^' + tip + '\n';
  const ReaderAnswer answer =
      ask({"log", "--ignore-missing", "--all", "--reflog", "--stdin", "--root", "-c", "--raw", "--no-abbrev",
           "--no-renames", "--no-show-signature", "--no-color", "-z", "--format=/%P"},
          seen, kSecondsForChanges, Borrowed::left_out);
  // The last record may be cut short.
  const std::vector<std::string_view> records =
      split(std::string_view(answer.output).substr(0, answer.output.rfind('\0') + 1), kEndOfRecord);
  bool has_parent = false;
  for (std::size_t index = 0; index + 1 < records.size(); ++index) {
    const std::string_view record = trim(records[index]);
    if (record.starts_with('/')) has_parent = record.size() > 1;
    if (!record.starts_with(':')) continue;
    // A colon for each parent, then the modes, the ids, and what has become of the file.
    const std::size_t parents = record.find_first_not_of(':');
    const std::vector<std::string_view> fields = split(record, ": ");
    Change change{records[++index]};
    if (fields.size() != 2 * parents + 3) continue;
    const std::string_view id = fields[2 * parents + 1];
    if (!git::is_null_id(id))
      change = {change.path, fields[parents], id, has_parent && contains(fields.back(), 'A')};
    visit(change);
  }
}

std::vector<std::string> GitQuestions::folders_of_head() const {
  const ReaderAnswer answer =
      ask({"ls-tree", "-r", "-d", "-z", "--full-tree", "HEAD"}, "", kSecondsForTree, Borrowed::left_out);
  std::vector<std::string> folders;
  for (const std::string_view entry : split(answer.output, kEndOfRecord)) {
    if (entry.starts_with("040000 ")) folders.emplace_back(entry.substr(entry.find('\t') + 1));
  }
  return folders;
}

std::set<std::string> GitQuestions::added_paths(std::set<std::string>& tips, Depth depth) const {
  std::string seen;
  for (const std::string& tip : tips) seen += '^' + tip + '\n';
  const bool is_recent = depth == Depth::recent;
  // No path starts with a slash, so that marks a commit.
  const ReaderAnswer answer =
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
