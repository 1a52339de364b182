#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli/journal_commands.h"
#include "supervisor/cli/recovery_commands.h"
#include "supervisor/git/patch.h"
#include "supervisor/git/repository.h"
#include "supervisor/git/user_settings.h"
#include "supervisor/host/messages.h"
#include "supervisor/undo/changes.h"
#include "supervisor/undo/ignored.h"

namespace licol {
namespace {

using undo::Contents;
using undo::Image;

constexpr std::size_t kMostBytesInPatch = 256 << 20;

// Finds the contents that an image stands for. A run keeps only what was there before it, so what it left is
// in the workspace, or was saved by a later run that changed it.
class Versions {
 public:
  Versions(const Account& account, const journal::History& history, const undo::Changes& changes,
           undo::Tree& tree)
      : account_(account), history_(history), changes_(changes), tree_(tree), store_(history.run.folder) {}

  Result<std::optional<git::Version>> before(const std::string& path) {
    const Image& image = changes_.at(path).before;
    if (!image.is_file()) return other_than_file(image);
    if (image.contents == Contents::lost) return fail("its earlier contents were not kept");
    const std::string& holder = image.contents == Contents::moved ? image.target : path;
    return read(image.contents == Contents::saved ? store_.open(image.number) : open_as_left(holder), image);
  }

  Result<std::optional<git::Version>> after(const std::string& path) {
    const Image& image = changes_.at(path).after;
    return image.is_file() ? read(open_as_left(path), image) : other_than_file(image);
  }

 private:
  using Parts = std::vector<std::pair<std::string, undo::Changes>>;  // Each with its run's folder.

  static std::optional<git::Version> other_than_file(const Image& image) {
    if (image.status.type() != S_IFLNK) return std::nullopt;
    return git::Version{image.status.mode, image.target};
  }

  static Result<std::optional<git::Version>> read(const Result<Fd>& file, const Image& image) {
    if (image.status.size > kMostBytesInPatch) return fail("it is larger than 256M");
    if (!file) return tl::unexpected(file.error());
    std::string contents = TRY(read_all(file->get(), kMostBytesInPatch));
    return git::Version{image.status.mode, std::move(contents)};
  }

  Result<Fd> open_as_left(const std::string& path) {
    const Image& left = changes_.at(path).after;
    const auto has_its_contents = [&](const Result<Fd>& file) {
      const Status status = file ? examine(file->get()).value_or(Status{}) : Status{};
      if (!file || status.size != left.status.size || left.contents == Contents::overtaken) return false;
      return left.digest.empty() ? status.modified == left.status.modified
                                 : undo::digest_of(*file) == left.digest;
    };
    if (auto file = tree_.open_to_read(path); has_its_contents(file)) return file;
    for (const auto& [folder, changes] : later_parts()) {
      const auto change = changes.find(path);
      if (change == changes.end()) continue;
      if (auto file = undo::Store(folder).open(change->second.before.number); has_its_contents(file))
        return file;
    }
    return fail("it has changed since the run");
  }

  // The run's own too, for a step that others followed.
  const Parts& later_parts() {
    if (later_) return *later_;
    later_.emplace();
    for (const journal::Run& run : journal::list_runs(account_, history_.workspace)) {
      if (run.id < history_.run.id || supervisor_of(run)) continue;
      for (undo::Changes& part :
           undo::load_parts(history_.workspace, run.folder).value_or(std::vector<undo::Changes>{}))
        later_->emplace_back(run.folder, std::move(part));
    }
    return *later_;
  }

  const Account& account_;
  const journal::History& history_;
  const undo::Changes& changes_;
  undo::Tree& tree_;
  undo::Store store_;
  std::optional<Parts> later_;
};

// A patch is exact in a file or a pipe. On a terminal, what a jail wrote must not drive it.
std::string for_terminal(std::string_view patch) {
  std::string shown;
  while (!patch.empty()) {
    const std::string_view piece = patch.substr(0, patch.find_first_of("\t\n"));
    shown.append(printable(piece)).append(patch.substr(piece.size(), 1));
    patch.remove_prefix(std::min(piece.size() + 1, patch.size()));
  }
  return shown;
}

}  // namespace

Result<int> show_diff(const Session& session, const Invocation& invocation) {
  const journal::History history = TRY(chosen_run(session, invocation));
  if (history.is_running)
    return fail("run {0} is not over; wait, or end it with `licol stop {0}`", history.run.id);
  const std::string& workspace = history.workspace;
  const undo::StepRange steps = TRY(chosen_steps(history, invocation.history));
  const undo::Changes changes = TRY(undo::load_changes(workspace, history.run.folder, steps));
  const Fd above = TRY(undo::open_above(workspace));
  undo::Tree tree(above, workspace);
  const Account& account = session.account;
  const git::UserSettings settings =
      git::read_user_settings(account.home, parent_of(account.config_folder), join(workspace, ".git"));
  const std::set<std::string> hidden = hidden_from_git(tree, workspace, changes, read_ignore_list(settings));

  Versions versions(account, history, changes, tree);
  const bool sha256 = git::uses_sha256(workspace);
  const bool is_terminal = isatty(STDOUT_FILENO) == 1;
  // The jail may have written the lists that hide them.
  const auto ignored = std::ranges::count_if(hidden, [&](const std::string& path) {
    return !contains(split(path, "/"), ".git") && !undo::kind_of(changes.at(path)).empty();
  });
  if (ignored > 0)
    say("left out {} that git ignores; `licol log` lists them",
        count_of(static_cast<std::size_t>(ignored), "file"));
  int status = 0;
  for (const auto& [path, change] : changes) {
    if (hidden.contains(path)) continue;
    const auto before = versions.before(path);
    const auto after = before ? versions.after(path) : before;
    if (!after) {
      say("{} is left out: {}", path, after.error().message);
      status = 1;
      continue;
    }
    const std::string patch = git::patch_for(path, *before, *after, sha256);
    TRY(write_all(STDOUT_FILENO, is_terminal ? for_terminal(patch) : patch));
  }
  return status;
}

}  // namespace licol
