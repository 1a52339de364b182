#include "supervisor/undo/store.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

std::string mark_of(std::uint64_t number) {
  return fmt::format("{}.lost", number);
}

}  // namespace

Store::Store(const std::string& run_folder, Caps caps)
    : folder_(::open(join(run_folder, kSavedFolder).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
      caps_(caps) {}

Result<> Store::create(const std::string& run_folder) {
  if (mkdir(join(run_folder, kSavedFolder).c_str(), 0700) == 0 || errno == EEXIST) return {};
  return fail_with(errno, "make room for undo in {}", run_folder);
}

bool Store::link(std::uint64_t number, const Name& file) const {
  return linkat(file.folder, file.name.c_str(), folder_.get(), name_of(number).name.c_str(), 0) == 0;
}

Result<bool> Store::copy(std::uint64_t number, const Name& file, Occasion occasion) {
  const auto source = open_to_read(file.folder, file.name);
  if (failed_with(source, EACCES)) return false;
  if (!source) return tl::unexpected(source.error());
  const Status status = TRY(examine(source->get()));
  if (status.size > caps_.one_file) return false;
  const std::uint64_t room =
      occasion == Occasion::unrefusable ? caps_.all_files : std::min(caps_.all_files, caps_.disk);
  if (const std::uint64_t total = copied_ += status.size; total > room) {
    copied_ -= status.size;
    if (total <= caps_.all_files) return fail_with(EDQUOT, "keep more copies within limits.disk");
    return false;
  }
  const auto copied = replace_file(folder_.get(), name_of(number).name, 0600,
                                   [&](const Fd& copy) { return copy_contents(*source, copy); });
  if (copied) return true;
  copied_ -= status.size;
  return tl::unexpected(copied.error());
}

Result<> Store::mark_lost(std::uint64_t number) const {
  TRY(open_at(folder_.get(), mark_of(number), O_WRONLY | O_CREAT, 0600));
  return {};
}

void Store::drop(std::uint64_t number, const Inode& original) {
  const Status saved = status_of(number);
  if (unlinkat(folder_.get(), name_of(number).name.c_str(), 0) != 0 || saved.inode.number == original.number)
    return;
  // A killed run's copies were counted by another process.
  for (std::uint64_t was = copied_; !copied_.compare_exchange_weak(was, was - std::min(was, saved.size));) {
  }
}

Status Store::status_of(std::uint64_t number) const {
  Status status = examine(folder_.get(), name_of(number).name).value_or(Status{});
  status.inode.born = 0;
  return status;
}

bool Store::is_lost(std::uint64_t number) const {
  return examine(folder_.get(), mark_of(number)).value_or(Status{}).exists();
}

Result<Fd> Store::open(std::uint64_t number) const {
  return open_to_read(folder_.get(), name_of(number).name);
}

}  // namespace licol::undo
