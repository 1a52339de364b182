#include "supervisor/modes/wrap/shared_home.h"

#include <fnmatch.h>

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/json.h"
#include "supervisor/host/state.h"
#include "supervisor/view/home.h"

namespace licol::wrap {
namespace {

constexpr std::size_t kLongestRelativePath = 2000;
constexpr std::size_t kOpeningBytes = 1 << 20;
constexpr std::size_t kLargestHistory = 256 << 20;
constexpr std::size_t kUuidLength = 36;

// Jails have written this home, so no link in it is followed.
void list_below(const Fd& home, const std::string& relative, std::vector<FolderEntry>& found) {
  const auto folder = open_without_links(home.get(), "./" + relative, O_RDONLY | O_DIRECTORY);
  if (!folder || relative.size() > kLongestRelativePath) return;
  for (const FolderEntry& entry : entries_in(folder->get())) {
    if (entry.type == S_IFDIR) list_below(home, relative + entry.name + '/', found);
    if (entry.type == S_IFREG || entry.type == S_IFLNK) found.push_back({relative + entry.name, entry.type});
  }
}

// The three harnesses all start a conversation's file with the folder that it was held in.
std::optional<std::string> folder_of_conversation(const Fd& home, const FolderEntry& entry) {
  if (entry.type != S_IFREG || !entry.name.ends_with(".jsonl")) return std::nullopt;
  const auto file = open_without_links(home.get(), entry.name, O_RDONLY | O_NONBLOCK);
  std::string opening(kOpeningBytes, '\0');
  opening.resize(
      file ? static_cast<std::size_t>(std::max<ssize_t>(read(file->get(), opening.data(), opening.size()), 0))
           : 0);
  for (const std::string_view line : split(opening, "\n")) {
    const protocol::Json record = protocol::parse_hostile(line).value_or(protocol::Json());
    for (const protocol::Json* part : {&record, &protocol::member(record, "payload")}) {
      if (std::string folder = protocol::text_at(*part, "cwd"); !folder.empty()) return folder;
    }
  }
  return std::nullopt;
}

// Which of the files that hold what was said are the workspace's.
class Conversations {
 public:
  Conversations(const policy::Harness& harness, const Fd& home, const std::vector<FolderEntry>& files,
                const std::string& workspace)
      : patterns_(harness.list("conversations")) {
    for (const FolderEntry& file : files) {
      const auto folder = holds(file.name) ? folder_of_conversation(home, file) : std::nullopt;
      if (!folder) continue;
      const bool is_own = is_within(*folder, workspace);
      (is_own ? own_ : others_).insert(file.name);
      const std::string stem = file.name.substr(0, file.name.rfind('.'));
      if (is_own && name_of(stem).size() >= kUuidLength)
        own_ids_.insert(stem.substr(stem.size() - kUuidLength));
    }
  }

  [[nodiscard]] bool are_known() const { return !patterns_.empty(); }
  [[nodiscard]] bool has_own() const { return !own_.empty(); }

  [[nodiscard]] bool holds(const std::string& path) const {
    return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    });
  }

  // A file with lines from every conversation, such as the prompts that were typed.
  [[nodiscard]] bool is_history(const std::string& path) const {
    return path.ends_with(".jsonl") && contains(patterns_, path);
  }

  [[nodiscard]] bool names_own(std::string_view text) const {
    return std::ranges::any_of(own_ids_, [&](const std::string& id) { return contains(text, id); });
  }

  // Notes beside the conversations, such as a project's memory, go with the nearest folder that has any.
  [[nodiscard]] bool is_own(const std::string& path) const {
    if (others_.contains(path)) return false;
    if (own_.contains(path) || names_own(path)) return true;
    for (std::size_t slash = path.rfind('/'); slash != std::string::npos;
         slash = path.rfind('/', slash - 1)) {
      const std::string folder = path.substr(0, slash + 1);
      const auto has_any = [&](const std::set<std::string>& files) {
        const auto next = files.lower_bound(folder);
        return next != files.end() && next->starts_with(folder);
      };
      if (!holds(path.substr(0, slash)) || has_any(others_)) return false;
      if (has_any(own_)) return true;
    }
    return false;
  }

 private:
  std::vector<std::string> patterns_;
  std::set<std::string> own_;
  std::set<std::string> others_;
  std::set<std::string> own_ids_;
};

Result<> copy_entry(const Fd& from, const Fd& to, const FolderEntry& entry,
                    const Conversations& conversations) {
  const bool is_history = conversations.is_history(entry.name) && entry.type == S_IFREG;
  if (conversations.holds(entry.name) && !is_history && !conversations.is_own(entry.name)) return {};
  if (open_without_links(to.get(), entry.name, O_PATH | O_NOFOLLOW)) return {};
  const auto source = open_without_links(from.get(), entry.name,
                                         entry.type == S_IFLNK ? O_PATH | O_NOFOLLOW : O_RDONLY | O_NONBLOCK);
  if (!source) return {};  // The harness could not have read it either.
  if (entry.type == S_IFLNK)
    return read_link(source->get(), "").and_then([&](const std::string& target) {
      return view::force_link(to, entry.name, target);
    });
  if (is_history) {
    const std::string all = TRY(read_all(source->get(), kLargestHistory));
    std::string kept;
    for (const std::string_view line : split(all, "\n")) {
      if (conversations.names_own(line)) kept.append(line) += '\n';
    }
    return view::force_file(to, entry.name, kept);
  }
  const struct stat status = TRY(status_of(source->get()));
  const Fd folder = TRY(view::force_folder(to, parent_of('/' + entry.name)));
  return replace_file(
      folder.get(), name_of(entry.name), status.st_mode & S_IRWXU, [&](const Fd& copy) -> Result<> {
        TRY(copy_contents(*source, copy));
        futimens(copy.get(),
                 std::array{status.st_atim, status.st_mtim}.data());  // It tells which is the latest.
        return {};
      });
}

}  // namespace

Result<> migrate_shared_home(const policy::Harness& harness, const HomeMigration& migration) {
  const auto shared = open_at(AT_FDCWD, migration.shared_home, O_PATH | O_DIRECTORY);
  // Beside the home, where no jail can remove it. Each worktree has conversations of its own.
  const std::string done = fmt::format("{}.inherited-{}", migration.home, key_for(migration.workspace));
  if (!shared || access(done.c_str(), F_OK) == 0) return {};
  std::vector<FolderEntry> files;
  list_below(*shared, "", files);
  const Conversations conversations(harness, *shared, files, migration.workspace);
  if (conversations.are_known() ? conversations.has_own() : migration.has_run_before) {
    const Fd home = TRY(open_without_links(AT_FDCWD, migration.home, O_PATH | O_DIRECTORY));
    for (const FolderEntry& file : files) {
      if (!migration.left_out.contains(file.name)) TRY(copy_entry(*shared, home, file, conversations));
    }
  }
  std::ignore = create_file(AT_FDCWD, done, "", 0600);  // Another run may have been faster.
  return {};
}

}  // namespace licol::wrap
