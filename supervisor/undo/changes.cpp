#include "supervisor/undo/changes.h"

#include <sys/file.h>

#include <filesystem>
#include <limits>
#include <set>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/undo/compose.h"

namespace licol::undo {
namespace {

constexpr std::string_view kTouchedFile = "touched";
constexpr std::string_view kChangesFile = "changes";
constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();

class Sealer {
 public:
  Sealer(Tree& tree, Store& store) : tree_(tree), store_(store) {}

  Result<Changes> seal(const Images& before, std::optional<std::int64_t> ended) {
    Changes changes;
    for (const auto& [path, image] : before) {
      Image after = TRY(tree_.capture(path, Tree::Digest::take));
      if (after.is_file()) holders_.emplace(after.status.inode, path);
      if (ended && after.status.exists() && !after.is_folder() && after.status.changed > *ended) {
        after.contents = Contents::overtaken;
      }
      changes.emplace_hint(changes.end(), path, Change{image, std::move(after)});
    }
    for (auto& [path, change] : changes) {
      if (change.before.is_file()) TRY(find_contents(change, changes));
    }
    std::erase_if(changes, [](const auto& entry) { return is_no_change(entry.second); });

    std::set<std::uint64_t> needed;
    for (const auto& [path, change] : changes) needed.insert(change.before.number);
    for (const auto& [path, image] : before) {
      if (image.is_file() && !needed.contains(image.number))
        spare_.emplace_back(image.number, image.status.inode);
    }
    return changes;
  }

  // Only once the result is stored: without them, sealing again would take those files for lost.
  void drop_spare_copies() const {
    for (const auto& [number, original] : spare_) store_.drop(number, original);
  }

 private:
  Result<> find_contents(Change& change, const Changes& changes) {
    Image& before = change.before;
    const auto holder = holders_.find(before.status.inode);
    Status saved = store_.status_of(before.number);
    // Killed between the link and the removal.
    if (before.status.links == 1 && saved.inode == before.status.inode && holder != holders_.end()) {
      store_.drop(before.number, before.status.inode);
      saved = {};
    }
    if (!saved.exists()) {
      const bool is_in_place = change.after.is_file() && change.after.status.inode == before.status.inode;
      const Image* now = is_in_place                ? &change.after
                         : holder == holders_.end() ? nullptr
                                                    : &changes.at(holder->second).after;
      const bool was_not_written =
          now != nullptr && now->status.size == before.status.size &&
          (store_.keeps() ? !store_.is_lost(before.number) : now->status.modified == before.status.modified);
      before.contents = !was_not_written ? Contents::lost
                        : is_in_place    ? Contents::unchanged
                                         : Contents::saved;
      if (was_not_written) before.digest = now->digest;
      if (before.contents == Contents::saved) TRY(save_moved(before, holder->second));
    } else if (!change.after.digest.empty() && saved.size == change.after.status.size) {
      before.digest = store_.open(before.number).and_then(digest_of).value_or("");
    }
    return {};
  }

  // It is still in the workspace, where the user may change it.
  Result<> save_moved(Image& before, const std::string& path) {
    const Name file = TRY(tree_.find(path));
    const bool is_kept =
        store_.keeps() && ((before.status.links > 1 && store_.link(before.number, file)) ||
                           store_.copy(before.number, file, Occasion::unrefusable).value_or(false));
    if (is_kept) return {};
    before.contents = Contents::moved;
    before.target = path;
    return {};
  }

  Tree& tree_;
  Store& store_;
  std::map<Inode, std::string> holders_;
  std::vector<std::pair<std::uint64_t, Inode>> spare_;
};

std::string name_of_changes(const Part& part) {
  return part.step ? fmt::format("{}.{}.{}", kChangesFile, part.order, *part.step)
                   : std::string(kChangesFile);
}

Result<> write_changes(const std::string& run_folder, const Part& part, const Changes& changes) {
  const Fd folder = TRY(open_at(AT_FDCWD, run_folder, O_PATH | O_DIRECTORY));
  std::string bytes(kImagesHeader);
  for (const auto& [path, change] : changes)
    bytes += encode(path, change.before) + encode(path, change.after);
  TRY(replace_file(folder.get(), name_of_changes(part), 0600,
                   [&](const Fd& file) { return write_all(file.get(), bytes); }));
  unlinkat(folder.get(), name_of_log(part).c_str(), 0);
  return {};
}

Result<Changes> read_changes(const std::string& run_folder, const Part& part) {
  const std::string bytes = TRY(read_file(AT_FDCWD, join(run_folder, name_of_changes(part)), kAnySize));
  auto records = TRY(decode(bytes));
  Changes changes;
  std::size_t size = kImagesHeader.size();
  for (std::size_t index = 0; index + 1 < records.size(); index += 2) {
    auto& [path, before] = records[index];
    size += encode(path, before).size() + encode(path, records[index + 1].second).size();
    changes[path] = {std::move(before), std::move(records[index + 1].second)};
  }
  if (size != bytes.size()) return fail("the undo data in {} is damaged", run_folder);
  return changes;
}

Result<Changes> recover(const std::string& workspace, const std::string& run_folder, const Part& part) {
  const Fd log = TRY(open_at(AT_FDCWD, join(run_folder, name_of_log(part)), O_RDONLY));
  const std::string bytes = TRY(read_all(log.get(), kAnySize));
  const Status status = TRY(examine(log.get()));
  auto records = TRY(decode(bytes));
  Images before;
  for (auto& [path, image] : records) before[path] = std::move(image);
  Store store(run_folder);
  return seal(workspace, run_folder, part, before, store,
              status.modified + std::chrono::nanoseconds(3 * kHeartbeat).count());
}

// From "KIND" or "KIND.ORDER.STEP".
std::optional<Part> part_named(std::string_view name, std::string_view kind) {
  const std::vector<std::string_view> pieces = split(name, ".");
  if (name == kind) return Part{};
  if (pieces.size() != 3 || pieces[0] != kind) return std::nullopt;
  const auto order = parse_number<std::uint64_t>(pieces[1]);
  const auto step = parse_number<StepNumber>(pieces[2]);
  return order && step ? std::optional(Part{step, *order}) : std::nullopt;
}

}  // namespace

std::string name_of_log(const Part& part) {
  return std::string(kTouchedFile) + name_of_changes(part).substr(kChangesFile.size());
}

Result<> set_order(const std::string& run_folder, Part& part, std::uint64_t order) {
  const std::string open = join(run_folder, name_of_log(part));
  part.order = order;
  if (part.step)
    TRY(sys(rename(open.c_str(), join(run_folder, name_of_log(part)).c_str()), "rename {}", open));
  return {};
}

Result<Fd> lock_run(const std::string& run_folder) {
  Fd folder = TRY(open_at(AT_FDCWD, run_folder, O_RDONLY | O_DIRECTORY));
  TRY(sys(TEMP_FAILURE_RETRY(flock(folder.get(), LOCK_EX)), "lock {}", run_folder));
  return folder;
}

Result<Changes> seal(const std::string& workspace, const std::string& run_folder, const Part& part,
                     const Images& before, Store& store, std::optional<std::int64_t> ended) {
  const Fd above = TRY(open_above(workspace));
  Tree tree(above, workspace);
  Sealer sealer(tree, store);
  Changes changes = TRY(sealer.seal(before, ended));
  // On a full disk the log stays, and gives the same result again.
  if (write_changes(run_folder, part, changes)) sealer.drop_spare_copies();
  return changes;
}

Result<std::vector<Changes>> load_parts(const std::string& workspace, const std::string& run_folder,
                                        StepRange steps) {
  const Fd folder = TRY(lock_run(run_folder));
  std::map<std::uint64_t, std::pair<Part, bool>> found;  // With whether it is sealed.
  const std::vector<FolderEntry> entries = TRY(list_folder(folder.get()));
  std::vector<Part> were_open;  // When the run was killed. No other part has had their paths since.
  for (const FolderEntry& entry : entries) {
    if (const auto sealed = part_named(entry.name, kChangesFile)) found[sealed->order] = {*sealed, true};
    const auto log = part_named(entry.name, kTouchedFile);
    if (log && log->step && log->order == 0) {
      were_open.push_back(*log);
    } else if (log) {
      found.try_emplace(log->order, *log, false);
    }
  }
  for (Part& part : were_open) {
    TRY(set_order(run_folder, part, found.empty() ? 1 : found.rbegin()->first + 1));
    found.try_emplace(part.order, part, false);
  }
  std::vector<Changes> parts;
  for (const auto& [order, entry] : found) {
    const auto& [part, is_sealed] = entry;
    if (part.step.value_or(0) < steps.first || part.step.value_or(0) > steps.last) continue;
    Changes changes = TRY(is_sealed ? read_changes(run_folder, part) : recover(workspace, run_folder, part));
    parts.push_back(std::move(changes));
  }
  return parts;
}

Result<std::vector<Changes>> load_sealed_parts(const std::string& run_folder, StepRange steps) {
  const Fd folder = TRY(open_at(AT_FDCWD, run_folder, O_RDONLY | O_DIRECTORY));
  const std::vector<FolderEntry> entries = TRY(list_folder(folder.get()));
  std::map<std::uint64_t, Part> in_order;
  for (const FolderEntry& entry : entries) {
    const auto part = part_named(entry.name, kChangesFile);
    if (part && part->step >= steps.first && part->step <= steps.last) in_order[part->order] = *part;
  }
  std::vector<Changes> parts;
  for (const auto& [order, part] : in_order) {
    Changes changes = TRY(read_changes(run_folder, part));
    parts.push_back(std::move(changes));
  }
  return parts;
}

Result<Changes> load_changes(const std::string& workspace, const std::string& run_folder, StepRange steps) {
  std::vector<Changes> parts = TRY(load_parts(workspace, run_folder, steps));
  return compose(std::move(parts), Store(run_folder));
}

void discard(const std::string& run_folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(run_folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name == kSavedFolder || name.starts_with(kTouchedFile) || name.starts_with(kChangesFile))
      std::filesystem::remove_all(entry.path(), ignored);
  }
}

std::string_view kind_of(const Change& change) {
  const auto is_listed = [](const Image& image) { return image.status.exists() && !image.is_folder(); };
  if (is_listed(change.before)) return is_listed(change.after) ? "modified" : "deleted";
  return is_listed(change.after) ? "created" : "";
}

}  // namespace licol::undo
