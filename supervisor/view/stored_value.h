// A value that licol keeps between runs, in a file whose first line names its format and has its checksum.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>

#include "sandbox/os/bytes.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/state.h"

namespace licol::view {

inline std::string first_line_of_value(const char* format, const std::string& body) {
  return fmt::format("{} {}\n", format, sha1_of(body));
}

// Fails with ENOENT only if there is no such file.
template <typename Value>
Result<Value> load_value(const std::string& file, const char* format) {
  constexpr std::size_t kLargestValue = 128 << 20;
  const std::string bytes = TRY(read_file(AT_FDCWD, file, kLargestValue));
  const std::string body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(first_line_of_value(format, body))) return fail("{} is damaged", file);
  return from_bytes<Value>(body);
}

Result<> store_value(const std::string& file, const char* format, const auto& value) {
  const std::string body = to_bytes(value);
  const std::string bytes = first_line_of_value(format, body) + body;
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);  // A write past it would end us.
  if (bytes.size() > file_size.rlim_cur) return fail_with(EFBIG, "write {}", file);
  TRY(make_private_folders(parent_of(file)));
  const Fd folder = TRY(open_at(AT_FDCWD, parent_of(file), O_PATH | O_DIRECTORY));
  return replace_file(folder.get(), name_of(file), 0600, bytes);
}

}  // namespace licol::view
