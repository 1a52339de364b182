#include "sandbox/kernel/fanotify.h"

#include <fcntl.h>
#include <sys/fanotify.h>

#include <array>
#include <span>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {

Result<Fanotify> Fanotify::create() {
  // An open that finds a bounded queue full would pass.
  constexpr unsigned kFlags =
      FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK | FAN_UNLIMITED_QUEUE | FAN_UNLIMITED_MARKS;
  // Without O_NONBLOCK, a jail's lease on a file would hold up the reader of events.
  Fd group =
      TRY(Fd::adopt(fanotify_init(kFlags, O_RDONLY | O_NONBLOCK | O_CLOEXEC), "make a fanotify group"));
  return Fanotify(std::move(group));
}

Result<> Fanotify::mark_mount(const Fd& mount) const {
  // The call takes no O_PATH descriptor, but follows its link.
  TRY(sys(fanotify_mark(fd(), FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, AT_FDCWD,
                        proc_path(mount.get()).c_str()),
          "mark a mount of the jail"));
  return {};
}

Result<std::vector<std::uint64_t>> Fanotify::marked_mounts() const {
  constexpr std::string_view kField = "mnt_id:";
  const std::string facts = TRY(read_file(AT_FDCWD, fmt::format("/proc/self/fdinfo/{}", fd())));
  std::vector<std::uint64_t> mounts;
  for (const std::string_view word : split(facts, " \n")) {
    if (!word.starts_with(kField)) continue;
    // The descriptor's own mount has this field too, with a tab before its number.
    if (const auto id = parse_number<std::uint64_t>(word.substr(kField.size()), 16)) mounts.push_back(*id);
  }
  return mounts;
}

std::vector<HeldOpen> Fanotify::take() const {
  // A group that was asked for no further facts gives records of this one size.
  std::array<fanotify_event_metadata, 16> events;
  const auto bytes = static_cast<std::size_t>(std::max<ssize_t>(read(fd(), events.data(), sizeof events), 0));
  std::vector<HeldOpen> opens;
  for (const fanotify_event_metadata& event : std::span(events).first(bytes / sizeof events[0]))
    opens.push_back({Fd(event.fd), event.pid});
  return opens;
}

void Fanotify::answer(const HeldOpen& open, bool allows) const {
  const fanotify_response response{open.file.get(), allows ? __u32{FAN_ALLOW} : __u32{FAN_DENY}};
  std::ignore = write(fd(), &response, sizeof response);  // It fails only if the opener was killed.
}

void Fanotify::remember(const Fd& file) const {
  fanotify_mark(fd(), FAN_MARK_ADD | FAN_MARK_IGNORED_MASK | FAN_MARK_EVICTABLE, FAN_OPEN_PERM, AT_FDCWD,
                proc_path(file.get()).c_str());
}

Result<> Fanotify::forget_all() const {
  // With no kind of mark named, this takes those on inodes and leaves those on mounts.
  TRY(sys(fanotify_mark(fd(), FAN_MARK_FLUSH, 0, AT_FDCWD, nullptr), "drop the marks on files"));
  return {};
}

}  // namespace licol::sandbox
