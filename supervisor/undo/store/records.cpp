#include "supervisor/undo/store/records.h"

#include <xxhash.h>

#include <fmt/format.h>

#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

constexpr std::string_view kHeaderOfVersion1 = "licol-undo 1\n";
constexpr std::size_t kRecordBlockBytes = 64 << 10;
constexpr std::size_t kDigitsOfHalf = 16;

class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : rest_(bytes) {}

  bool read(int version, SnapshotRecord& record) {
    Snapshot& snapshot = record.snapshot;
    Status& status = snapshot.status;
    unsigned contents = 0;
    std::size_t xattrs = 0;
    std::string digest;
    std::string ref;
    Details details;
    if (version > 1 && !read_kind(record.kind)) return false;
    if (!(number(status.mode) && number(status.group) && number(status.links) && number(status.size) &&
          number(status.modified) && number(status.inode.device) && number(status.inode.number) &&
          number(snapshot.number) && number(contents) && number(xattrs) &&
          (version == 1 || (number(status.changed) && number(snapshot.ignored_length))) &&
          text(record.path) && text(digest) && text(details.target) && (version == 1 || text(ref)))) {
      return false;
    }
    for (std::string name; xattrs > 0; --xattrs) {
      if (!text(name) || !text(details.xattrs[name])) return false;
    }
    if (!rest_.starts_with('\n')) return false;
    rest_.remove_prefix(1);
    snapshot.contents = static_cast<Contents>(contents);
    if (digest.size() == 2 * kDigitsOfHalf) {
      snapshot.digest = {parse_number<std::uint64_t>(digest.substr(0, kDigitsOfHalf), 16).value_or(0),
                         parse_number<std::uint64_t>(digest.substr(kDigitsOfHalf), 16).value_or(0)};
    }
    if (!ref.empty()) details.ref = ref.substr(1);
    snapshot.set_details(std::move(details));
    return true;
  }

  [[nodiscard]] std::size_t left() const { return rest_.size(); }

 private:
  bool read_kind(RecordKind& kind) {
    if (rest_.size() < 2 || !contains("bage", rest_[0]) || rest_[1] != ' ') return false;
    kind = static_cast<RecordKind>(rest_[0]);
    rest_.remove_prefix(2);
    return true;
  }

  // "LENGTH:BYTES"
  bool text(std::string& text) {
    std::size_t size = 0;
    if (!number(size, ':') || size > rest_.size()) return false;
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }

  template <typename Number>
  bool number(Number& number, char end = ' ') {
    const auto [stop, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc{} || stop == rest_.end() || *stop != end) return false;
    rest_.remove_prefix(static_cast<std::size_t>(stop + 1 - rest_.begin()));
    return true;
  }

  std::string_view rest_;
};

// Returns false at the file's end. It doubles what is there, so that a long record is not parsed too often.
Result<bool> read_more(const Fd& file, std::string& bytes) {
  const std::size_t had = bytes.size();
  bytes.resize(had + std::max(had, kRecordBlockBytes));
  const ssize_t size = TRY(sys(read(file.get(), &bytes[had], bytes.size() - had), "read undo data"));
  bytes.resize(had + static_cast<std::size_t>(size));
  return size > 0;
}

}  // namespace

std::string encode(RecordKind kind, std::string_view path, const Snapshot& snapshot) {
  const Status& status = snapshot.status;
  const auto& [target, xattrs, ref] = snapshot.details();
  std::string record(1, static_cast<char>(kind));
  const auto add_numbers = [&](auto... numbers) {
    (record.append(" ").append(fmt::format_int(numbers).c_str()), ...);
  };
  const auto add = [&](std::string_view text) {
    record.append(fmt::format_int(text.size()).c_str()).append(":").append(text);
  };
  add_numbers(status.mode, status.group, status.links, status.size, status.modified, status.inode.device,
              status.inode.number, snapshot.number, static_cast<unsigned>(snapshot.contents), xattrs.size(),
              status.changed, unsigned{snapshot.ignored_length});
  record += ' ';
  add(path);
  add(snapshot.digest.is_known() ? fmt::format("{:016x}{:016x}", snapshot.digest.high, snapshot.digest.low)
                                 : "");
  add(target);
  add(ref ? '=' + *ref : "");
  for (const auto& [name, value] : xattrs) {
    add(name);
    add(value);
  }
  return record += '\n';
}

Digest chain(const Digest& earlier, std::string_view record) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(record.data(), record.size(), earlier.high ^ earlier.low);
  return {hash.high64, hash.low64};
}

Digest digest_of(std::string_view bytes) {
  return chain({}, bytes);
}

Result<Digest> digest_of(const Fd& file) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::array<char, kRecordBlockBytes> block;
  for (off_t offset = 0;;) {
    const ssize_t size = TRY(sys(pread(file.get(), block.data(), block.size(), offset), "read a file"));
    if (size == 0) break;
    XXH3_128bits_update(&state, block.data(), static_cast<std::size_t>(size));
    offset += size;
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return Digest{hash.high64, hash.low64};
}

Result<Reading> read_records(const Fd& file, const std::function<void(SnapshotRecord)>& visit) {
  Reading reading;
  std::string bytes;
  TRY(read_more(file, bytes));
  if (bytes.size() < kSnapshotsHeader.size() &&
      kSnapshotsHeader.starts_with(bytes.substr(0, kSnapshotsHeader.size() - 2)))
    return reading;
  reading.version = bytes.starts_with(kSnapshotsHeader) ? 2 : bytes.starts_with(kHeaderOfVersion1) ? 1 : 0;
  if (reading.version == 0) return fail("its undo data is damaged, or from a newer licol");
  Digest chained;
  for (std::size_t done = kSnapshotsHeader.size();;) {
    SnapshotRecord record;
    const std::string_view rest = std::string_view(bytes).substr(done);
    if (RecordReader reader(rest); reader.read(reading.version, record)) {
      const std::size_t size = rest.size() - reader.left();
      reading.is_checked = record.kind == RecordKind::end && record.snapshot.digest == chained;
      chained = chain(chained, rest.substr(0, size));
      done += size;
      if (record.kind != RecordKind::end) visit(std::move(record));
      continue;
    }
    bytes.erase(0, std::exchange(done, 0));
    const bool has_more = TRY(read_more(file, bytes));
    if (!has_more) break;
  }
  reading.is_whole = bytes.empty();
  return reading;
}

}  // namespace licol::undo
