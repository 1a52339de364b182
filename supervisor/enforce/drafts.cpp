#include "supervisor/enforce/drafts.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::enforce {
namespace {

// What licol copies into them is outside the jails' limit on memory.
constexpr std::size_t kMostDrafts = 32;

// The jail's descriptor has a lock, which lasts as long as any copy of it.
bool is_still_open(const Fd& file) {
  struct flock lock {
    .l_type = F_WRLCK
  };
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool is_due(const Draft& draft, pid_t process, sandbox::Operation operation) {
  using enum sandbox::Operation;
  if (draft.file) return !is_still_open(draft.file);
  if (draft.process != process) return has_ended(draft.handle);
  if (draft.is_gits) return !contains(std::array{open, close, examine}, operation);
  return contains(std::array{remove, rename, link, execute}, operation);
}

}  // namespace

Result<git::Version> Draft::finish() const {
  if (!file) return git::Version{};
  fcntl(file.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_GROW | F_SEAL_SHRINK);
  const Status status = TRY(examine(file.get()));
  TRY(sys(lseek(file.get(), 0, SEEK_SET), "read a draft"));
  std::string contents = TRY(read_all(file.get(), view::kLargestVersion));
  return git::Version{status.mode & (S_IFMT | ACCESSPERMS), std::move(contents)};
}

bool Drafts::add(Draft draft) {
  draft.handle = hold_process(draft.process);
  const std::scoped_lock lock(mutex_);
  if (drafts_.size() == kMostDrafts) return false;
  drafts_.push_back(std::make_shared<Draft>(std::move(draft)));
  ++count_;
  return true;
}

Result<Fd> Drafts::open(Draft draft, const git::Version& start, int flags) {
  draft.file = TRY(Fd::adopt(memfd_create("draft", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make a draft"));
  TRY(write_all(draft.file.get(), start.contents));
  Fd jails = TRY(open_at(AT_FDCWD, proc_path(draft.file.get()), flags & (O_ACCMODE | O_APPEND)));
  TRY(sys(fchmod(jails.get(), start.mode & ACCESSPERMS), "make a draft"));
  // Far past its end, out of the way of the program's own locks.
  struct flock lock {
    .l_type = F_WRLCK, .l_start = std::numeric_limits<off_t>::max() - 1, .l_len = 1
  };
  TRY(sys(fcntl(jails.get(), F_OFD_SETLK, &lock), "make a draft"));
  if (!add(std::move(draft))) return sandbox::answer(EMFILE);
  return jails;
}

bool Drafts::hold_removal(Draft removal) {
  cancel_removal(removal.path);
  return add(std::move(removal));
}

bool Drafts::cancel_removal(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const std::size_t cancelled =
      drafts_.remove_if([&](const auto& draft) { return !draft->file && draft->path == path; });
  count_ -= cancelled;
  return cancelled > 0;
}

void Drafts::drop(const Draft& draft) {
  const std::scoped_lock lock(mutex_);
  count_ -= drafts_.remove_if([&](const auto& known) { return known.get() == &draft; });
}

std::shared_ptr<Draft> Drafts::find(const Inode& file) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(drafts_, [&](const auto& draft) {
    return draft->file && examine(draft->file.get()).value_or(Status{}).inode == file;
  });
  return found == drafts_.end() ? nullptr : *found;
}

std::vector<std::shared_ptr<Draft>> Drafts::due(std::optional<std::uint64_t> step, pid_t process,
                                                sandbox::Operation operation) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Draft>> found;
  for (const std::shared_ptr<Draft>& draft : drafts_) {
    if (!step || (draft->step == *step && is_due(*draft, process, operation))) found.push_back(draft);
  }
  return found;
}

void Drafts::note_refusal(const Draft& draft) {
  const std::scoped_lock lock(mutex_);
  if (refusals_.size() == kMostDrafts) refusals_.clear();
  refusals_[draft.process] = draft.path;
}

bool Drafts::take_refusal(pid_t process, const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto refusal = refusals_.extract(process);
  return refusal && refusal.mapped() == path;
}

}  // namespace licol::enforce
