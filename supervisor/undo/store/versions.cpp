#include "supervisor/undo/store/versions.h"

#include "sandbox/os/files.h"
#include "supervisor/undo/store/git_paths.h"
#include "supervisor/undo/store/records.h"

namespace licol::undo {
namespace {

Result<> check_size(const Snapshot& snapshot, std::size_t most_bytes) {
  if (snapshot.status.size <= most_bytes) return {};
  return fail("it is larger than {}M", most_bytes >> 20);
}

}  // namespace

Result<std::string> Versions::before(std::string_view path, const Segment& segment, std::size_t most_bytes) {
  const Snapshot& snapshot = *segment.before;
  if (!snapshot.is_file()) return "";
  if (snapshot.contents == Contents::unchanged) return after(path, *segment.after, most_bytes);
  if (snapshot.contents == Contents::moved) return after(snapshot.details().target, snapshot, most_bytes);
  TRY(check_size(snapshot, most_bytes));
  const auto file = store_.open(snapshot.number);
  if (snapshot.contents == Contents::lost || !file) return fail("its earlier contents were not kept");
  std::string contents = TRY(read_all(file->get(), most_bytes));
  if (contents.size() != snapshot.status.size ||
      (snapshot.digest.is_known() && digest_of(contents) != snapshot.digest))
    return fail("the copy of its earlier contents has changed");
  return contents;
}

Result<std::string> Versions::after(std::string_view path, const Snapshot& left, std::size_t most_bytes) {
  if (left.contents == Contents::unknown) return fail("someone else wrote it while the run did");
  if (!left.is_file()) return "";
  TRY(check_size(left, most_bytes));
  if (upper_ != nullptr) return upper_->read(path, most_bytes);
  if (auto kept = store_.read_written(left)) return kept;
  const auto is_wanted = [&](const Fd& file) {
    const Status status = examine(file.get()).value_or(Status{});
    if (status.size != left.status.size) return false;
    return left.digest.is_known() ? digest_of(file) == left.digest : status.modified == left.status.modified;
  };
  auto file = tree_.open_to_read(path);
  if (!file || !is_wanted(*file)) file = later_copies_ ? later_copies_(path, is_wanted) : fail("no copy");
  if (!file) return fail("it has changed since the run");
  return read_all(file->get(), most_bytes);
}

std::optional<git::Index> index_in(const Result<std::string>& bytes, const std::string& git_folder,
                                   const GitFileReader& read) {
  if (!bytes) return std::nullopt;
  if (bytes->empty()) return git::Index{};
  return git::parse_index(*bytes, id_bytes_of(read(path_in(common_folder_of(git_folder), "config"))),
                          [&](const std::string& name) { return read(path_in(git_folder, name)); });
}

}  // namespace licol::undo
