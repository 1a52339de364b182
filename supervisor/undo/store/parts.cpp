#include "supervisor/undo/store/parts.h"

#include <sys/file.h>

#include <filesystem>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/undo/store/git_paths.h"
#include "supervisor/undo/store/records.h"

namespace licol::undo {
namespace {

constexpr std::string_view kTouchedFile = "touched";
constexpr std::string_view kChangesFile = "changes";
constexpr std::size_t kBytesWrittenAtOnce = 256 << 10;

std::string name_of_changes(const Part& part) {
  return part.step ? fmt::format("{}.{}.{}", kChangesFile, part.order, *part.step)
                   : std::string(kChangesFile);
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

Result<> write_records(const Fd& file, const std::vector<PathChange>& changes) {
  std::string bytes(kSnapshotsHeader);
  Digest chained;
  const auto add = [&](const std::string& record) {
    chained = chain(chained, record);
    bytes += record;
  };
  for (const auto& [path, before, after] : changes) {
    add(encode(RecordKind::before, path, before));
    add(encode(RecordKind::after, path, after));
    if (bytes.size() < kBytesWrittenAtOnce) continue;
    TRY(write_all(file.get(), bytes));
    bytes.clear();
  }
  return write_all(file.get(), bytes + encode(RecordKind::end, "", {.digest = chained}));
}

// For a path that a killed run may have been changing. `ended` is the latest time at which it can have.
Result<> look_at(PathChange& change, HostTree& tree, RefReader& refs, std::int64_t ended) {
  Snapshot& after = change.after = TRY(tree.capture(change.path, HostTree::Digesting::take));
  after.ignored_length = change.before.ignored_length;
  if (after.status.exists() && !after.is_folder() && after.status.changed > ended)
    after.contents = Contents::unknown;
  const auto in_git = change.before.details().ref ? find_git_path(change.path, tree) : std::nullopt;
  if (in_git && in_git->role() == GitRole::ref) after.set_ref(refs.value_of(tree, *in_git));
  return {};
}

}  // namespace

std::string name_of_log(const Part& part) {
  return std::string(kTouchedFile) + name_of_changes(part).substr(kChangesFile.size());
}

Result<> set_order(const std::string& folder, Part& part, std::uint64_t order) {
  const std::string open = join(folder, name_of_log(part));
  part.order = order;
  TRY(sys(rename(open.c_str(), join(folder, name_of_log(part)).c_str()), "rename {}", open));
  return {};
}

Result<> write_part(const std::string& folder, const Part& part, const std::vector<PathChange>& changes) {
  const Fd opened = TRY(open_at(AT_FDCWD, folder, O_PATH | O_DIRECTORY));
  TRY(replace_file(opened.get(), name_of_changes(part), 0600,
                   [&](const Fd& file) { return write_records(file, changes); }));
  unlinkat(opened.get(), name_of_log(part).c_str(), 0);
  return {};
}

Result<Fd> lock_run(const std::string& run_folder) {
  return lock_folder(run_folder, LOCK_EX);
}

Result<Fd> try_lock_run(const std::string& run_folder) {
  return lock_folder(run_folder, LOCK_EX | LOCK_NB);
}

bool has_parts(const std::string& run_folder) {
  const auto parts = list_parts(data_folder_of(run_folder));
  return parts && !parts->empty();
}

Result<std::vector<StoredPart>> list_parts(const std::string& folder) {
  const Fd opened = TRY(open_at(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY));
  const std::vector<FolderEntry> entries = TRY(list_folder(opened.get()));
  std::map<std::uint64_t, StoredPart> by_order;
  std::vector<StoredPart> still_open;
  for (const FolderEntry& entry : entries) {
    if (const auto sealed = part_named(entry.name, kChangesFile)) by_order[sealed->order] = {*sealed, true};
    const auto log = part_named(entry.name, kTouchedFile);
    if (log && log->step && log->order == 0) {
      still_open.push_back({*log});
    } else if (log) {
      by_order.try_emplace(log->order, StoredPart{*log});
    }
  }
  std::vector<StoredPart> parts;
  parts.reserve(by_order.size() + still_open.size());
  for (const auto& [order, part] : by_order) parts.push_back(part);
  parts.insert(parts.end(), still_open.begin(), still_open.end());
  return parts;
}

Result<> read_part(const std::string& folder, const Part& part,
                   const std::function<void(PathChange)>& visit) {
  const std::string path = join(folder, name_of_changes(part));
  const Fd file = TRY(open_at(AT_FDCWD, path, O_RDONLY));
  std::optional<Snapshot> before;
  const Reading reading = TRY(read_records(file, [&](SnapshotRecord record) {
    if (!before) {
      before = std::move(record.snapshot);
      return;
    }
    visit({std::move(record.path), std::move(*before), std::move(record.snapshot)});
    before.reset();
  }));
  if (reading.is_whole && !before && (reading.version == 1 || reading.is_checked)) return {};
  return fail("the list of changes in {} is damaged", path);
}

Result<std::vector<PathChange>> read_log(const std::string& folder, const Part& part, HostTree& tree) {
  struct Logged {
    std::size_t place = 0;
    bool has_after = false;
  };
  const Fd log = TRY(open_at(AT_FDCWD, join(folder, name_of_log(part)), O_RDONLY));
  const Status status = TRY(examine(log.get()));
  std::vector<PathChange> changes;
  std::map<std::string, Logged> latest;
  TRY(read_records(log, [&](SnapshotRecord record) {
    const auto [known, is_new] = latest.try_emplace(record.path, Logged{changes.size()});
    Logged& logged = known->second;
    if (is_new || (record.kind == RecordKind::before && logged.has_after)) {
      logged.place = changes.size();
      changes.push_back({record.path});
    }
    logged.has_after = record.kind == RecordKind::after;
    if (record.kind == RecordKind::before) changes[logged.place].before = std::move(record.snapshot);
    if (record.kind == RecordKind::after) changes[logged.place].after = std::move(record.snapshot);
  }));
  RefReader refs;
  const std::int64_t ended = status.modified + std::chrono::nanoseconds(3 * kHeartbeat).count();
  for (const auto& [path, logged] : latest) {
    if (!logged.has_after) TRY(look_at(changes[logged.place], tree, refs, ended));
  }
  return changes;
}

void discard(const std::string& run_folder) {
  std::error_code ignored;
  const std::string folder = data_folder_of(run_folder);
  if (folder != run_folder) std::filesystem::remove_all(folder, ignored);
  for (const auto& entry : std::filesystem::directory_iterator(run_folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name == "saved" || name.starts_with(kTouchedFile) || name.starts_with(kChangesFile))
      std::filesystem::remove_all(entry.path(), ignored);
  }
}

}  // namespace licol::undo
