#include "supervisor/audit/sender/spool.h"

#include <algorithm>

#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"

namespace licol::audit {
namespace {

// One file goes in one request, and a collector takes a few megabytes in one.
constexpr std::uint64_t kFullSegment = 256 << 10;

std::string path_of(uid_t user, std::uint64_t segment) {
  return fmt::format("{}/{}", user, segment);
}

std::string encode(const Entry& entry) {
  return fmt::format("{} {} {} {} {}\n", entry.received, entry.run, entry.sequence, entry.type, entry.line);
}

Entry decode(std::string_view line) {
  const auto next_word = [&] {
    const std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    return word;
  };
  // Braces evaluate in order.
  return {parse_number<std::int64_t>(next_word()).value_or(0), std::string(next_word()),
          parse_number<std::uint64_t>(next_word()).value_or(0), std::string(next_word()), std::string(line)};
}

}  // namespace

Spool::Spool(Fd folder, std::uint64_t bytes_for_a_user)
    : folder_(std::move(folder)), bytes_for_a_user_(bytes_for_a_user) {
  for (const FolderEntry& of_user : entries_in(folder_.get())) {
    const auto user = parse_number<uid_t>(of_user.name);
    if (!user) continue;
    Queue& queue = queues_[*user];
    for (const FolderEntry& file : entries_in(folder_.get(), of_user.name)) {
      const auto number = parse_number<std::uint64_t>(file.name);
      if (!number) continue;
      queue.segments.push_back(
          {*number, examine(folder_.get(), path_of(*user, *number)).value_or(Status{}).size});
      queue.bytes += queue.segments.back().bytes;
      queue.last_number = std::max(queue.last_number, *number);
    }
    std::ranges::sort(queue.segments, {}, &Segment::number);
  }
}

bool Spool::has_room(uid_t user, const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  return queues_[user].bytes + encode(entry).size() <= bytes_for_a_user_;
}

Result<> Spool::append(uid_t user, const Entry& entry) {
  const std::string line = encode(entry);
  const std::scoped_lock lock(mutex_);
  Queue& queue = queues_[user];
  if (!queue.open) {
    mkdirat(folder_.get(), std::to_string(user).c_str(), 0700);
    queue.open =
        TRY(open_at(folder_.get(), path_of(user, ++queue.last_number), O_WRONLY | O_CREAT | O_EXCL, 0600));
    queue.segments.push_back({queue.last_number});
  }
  Result<> written = write_all(queue.open.get(), line);
  queue.segments.back().bytes += line.size();
  queue.bytes += line.size();
  // Nothing may follow a line that was cut short.
  if (!written || queue.segments.back().bytes >= kFullSegment) queue.open.reset();
  filled_.notify_one();
  return written;
}

void Spool::set_destination(const std::string& destination) {
  const std::scoped_lock lock(mutex_);
  destination_ = destination;
  filled_.notify_one();
}

Spool::Work Spool::await_work() {
  std::vector<uid_t> users;
  std::unique_lock lock(mutex_);
  filled_.wait(lock, [&] {
    for (const auto& [user, queue] : queues_) {
      if (!destination_.empty() && !queue.segments.empty()) users.push_back(user);
    }
    return !users.empty();
  });
  return {destination_, users};
}

Result<std::vector<Entry>> Spool::read_oldest(uid_t user) {
  std::unique_lock lock(mutex_);
  Queue& queue = queues_.at(user);
  if (queue.segments.size() == 1) queue.open.reset();
  const std::string path = path_of(user, queue.segments.front().number);
  lock.unlock();
  auto text = read_file(folder_.get(), path, bytes_for_a_user_);
  if (failed_with(text, ENOENT)) text = "";  // The administrator has given it up.
  if (!text) return tl::unexpected(text.error());
  std::vector<Entry> entries;
  // A last line without its newline has had no receipt, and comes again.
  for (const std::string_view line : split(std::string_view(*text).substr(0, text->rfind('\n') + 1), "\n"))
    entries.push_back(decode(line));
  return entries;
}

void Spool::remove_oldest(uid_t user) {
  const std::scoped_lock lock(mutex_);
  Queue& queue = queues_.at(user);
  unlinkat(folder_.get(), path_of(user, queue.segments.front().number).c_str(), 0);
  queue.bytes -= queue.segments.front().bytes;
  queue.segments.pop_front();
}

void Spool::sync() {
  syncfs(folder_.get());
}

}  // namespace licol::audit
