#include "supervisor/undo/image.h"

#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  // "LENGTH:BYTES"
  bool read(std::string& text) {
    std::size_t size = 0;
    if (!read(size, ':') || size > rest_.size()) return false;
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }

  template <typename Number>
  bool read(Number& number, char end = ' ') {
    const std::size_t size = rest_.find(end);
    const auto parsed =
        size == std::string_view::npos ? std::nullopt : parse_number<Number>(rest_.substr(0, size));
    if (!parsed) return false;
    number = *parsed;
    rest_.remove_prefix(size + 1);
    return true;
  }

  bool read_end() {
    if (!rest_.starts_with('\n')) return false;
    rest_.remove_prefix(1);
    return true;
  }

 private:
  std::string_view rest_;
};

bool read_record(Reader& reader, std::string& path, Image& image) {
  Status& status = image.status;
  unsigned contents = 0;
  std::size_t xattrs = 0;
  if (!(reader.read(status.mode) && reader.read(status.group) && reader.read(status.links) &&
        reader.read(status.size) && reader.read(status.modified) && reader.read(status.inode.device) &&
        reader.read(status.inode.number) && reader.read(image.number) && reader.read(contents) &&
        reader.read(xattrs) && reader.read(path) && reader.read(image.digest) && reader.read(image.target))) {
    return false;
  }
  image.contents = static_cast<Contents>(contents);
  for (std::string name; xattrs > 0; --xattrs) {
    if (!reader.read(name) || !reader.read(image.xattrs[name])) return false;
  }
  return reader.read_end();
}

}  // namespace

bool same_but_for_contents(const Image& one, const Image& other) {
  return one.status.mode == other.status.mode && one.xattrs == other.xattrs &&
         (one.status.type() != S_IFLNK || one.target == other.target);
}

bool same(const Image& one, const Image& other) {
  if (!same_but_for_contents(one, other)) return false;
  if (!one.is_file()) return true;
  if (one.status.size != other.status.size) return false;
  return one.digest.empty() || other.digest.empty() ? one.status.modified == other.status.modified
                                                    : one.digest == other.digest;
}

bool is_no_change(const Change& change) {
  const auto& [before, after] = change;
  if (!same_but_for_contents(before, after)) return false;
  if (!before.is_file() || before.contents == Contents::unchanged) return true;
  const bool was_parted = before.status.links > 1 && before.status.inode != after.status.inode;
  return !was_parted && !before.digest.empty() && before.digest == after.digest;
}

bool is_undoable(const Change& change) {
  return change.before.contents != Contents::lost;
}

std::string encode(const std::string& path, const Image& image) {
  const Status& status = image.status;
  std::string record = fmt::format("{} {} {} {} {} {} {} {} {} {} ", status.mode, status.group, status.links,
                                   status.size, status.modified, status.inode.device, status.inode.number,
                                   image.number, static_cast<unsigned>(image.contents), image.xattrs.size());
  const auto add = [&](const std::string& text) {
    record.append(std::to_string(text.size())).append(":").append(text);
  };
  for (const std::string* text : {&path, &image.digest, &image.target}) add(*text);
  for (const auto& [name, value] : image.xattrs) {
    add(name);
    add(value);
  }
  return record + '\n';
}

Result<std::vector<std::pair<std::string, Image>>> decode(std::string_view bytes) {
  std::vector<std::pair<std::string, Image>> records;
  if (kImagesHeader.starts_with(bytes)) return records;
  if (!bytes.starts_with(kImagesHeader)) return fail("its undo data is damaged, or from a newer licol");
  Reader reader(bytes.substr(kImagesHeader.size()));
  for (std::pair<std::string, Image> record; read_record(reader, record.first, record.second); record = {}) {
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace licol::undo
