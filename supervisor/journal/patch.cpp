#include "supervisor/journal/patch.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/patch.h"
#include "supervisor/git/repository.h"
#include "supervisor/git/user_settings.h"
#include "supervisor/host/messages.h"
#include "supervisor/undo/ignored.h"

namespace licol::journal {
namespace {

using undo::Image;

constexpr std::size_t kMostBytesInPatch = 256 << 20;

// Finds the contents that an image stands for. A run keeps only what was there before it, so what it left is
// in the workspace, or was saved by a later run that changed it.
class Versions {
 public:
  Versions(const Patched& source, const undo::Changes& changes, undo::Tree& tree)
      : source_(source), changes_(changes), tree_(tree), store_(source.run.folder) {}

  Result<std::optional<git::Version>> before(const std::string& path) {
    const Image& image = changes_.at(path).before;
    if (!image.is_file()) return other_than_file(image);
    if (image.contents == undo::Contents::lost) return fail("its earlier contents were not kept");
    const std::string& holder = image.contents == undo::Contents::moved ? image.target : path;
    return read(image.contents == undo::Contents::saved ? store_.open(image.number) : open_as_left(holder),
                image);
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
      if (!file || status.size != left.status.size || left.contents == undo::Contents::overtaken)
        return false;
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
    if (source_.is_own) return *later_;
    for (const Run& run : list_runs(source_.account, source_.workspace)) {
      if (run.id < source_.run.id || supervisor_of(run)) continue;
      for (undo::Changes& part :
           undo::load_parts(source_.workspace, run.folder).value_or(std::vector<undo::Changes>{}))
        later_->emplace_back(run.folder, std::move(part));
    }
    return *later_;
  }

  const Patched& source_;
  const undo::Changes& changes_;
  undo::Tree& tree_;
  undo::Store store_;
  std::optional<Parts> later_;
};

}  // namespace

Result<Omissions> write_patch(const Patched& source, const undo::Changes& changes, const PatchWriter& write) {
  const std::string& workspace = source.workspace;
  const Fd above = TRY(undo::open_above(workspace));
  undo::Tree tree(above, workspace);
  const git::UserSettings settings = git::read_user_settings(
      source.account.home, parent_of(source.account.config_folder), join(workspace, ".git"));
  const std::set<std::string> hidden = hidden_from_git(tree, workspace, changes, read_ignore_list(settings));

  Versions versions(source, changes, tree);
  const bool sha256 = git::uses_sha256(workspace);
  Omissions omissions;
  // The jail may have written the lists that hide them.
  const auto ignored = std::ranges::count_if(hidden, [&](const std::string& path) {
    return !contains(split(path, "/"), ".git") && !undo::kind_of(changes.at(path)).empty();
  });
  if (ignored > 0)
    omissions.notes.push_back(fmt::format("left out {} that git ignores; `licol log` lists them",
                                          count_of(static_cast<std::size_t>(ignored), "file")));
  for (const auto& [path, change] : changes) {
    if (hidden.contains(path) || (source.wants && !source.wants(path))) continue;
    const auto before = versions.before(path);
    const auto after = before ? versions.after(path) : before;
    if (after) {
      TRY(write(path, git::patch_for(path, *before, *after, sha256)));
    } else {
      omissions.notes.push_back(fmt::format("{} is left out: {}", path, after.error().message));
      omissions.has_failures = true;
    }
  }
  return omissions;
}

}  // namespace licol::journal
