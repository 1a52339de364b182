// Files by descriptor. Every descriptor made here is close-on-exec.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol {

constexpr std::size_t kSmallFileBytes = 1 << 20;

Result<Fd> open_at(int folder, const std::string& path, int flags, mode_t mode = 0);

// Follows no link on the way. With O_PATH | O_NOFOLLOW, the last name may itself be a link.
Result<Fd> open_without_links(int folder, const std::string& path, int flags, mode_t mode = 0);

Result<struct stat> status_of(int fd);
[[nodiscard]] bool same_file(const struct stat& one, const struct stat& other);

// The name under /proc that reopens this very file.
[[nodiscard]] std::string proc_path(int fd);

Result<std::string> read_link(int folder, const std::string& path);

// Fails with EFBIG past `max_bytes`.
Result<std::string> read_all(int fd, std::size_t max_bytes);

// Reads a regular file, and never blocks on anything else.
Result<std::string> read_file(int folder, const std::string& path, std::size_t max_bytes = kSmallFileBytes);

Result<> write_all(int fd, std::string_view bytes);

// Also waits for a stream that does not block. Returns false if nobody reads it any more.
bool write_fully(int stream, std::string_view bytes);

// Opens /dev/null on each closed standard stream, so that no later file takes its number and reaches a jail.
Result<> fill_closed_streams();

// Writes one value to an existing control file of the kernel.
Result<> write_control(int folder, const std::string& path, std::string_view value);

// Fails with EEXIST if the name is taken, also by a link.
Result<> create_file(int folder, const std::string& path, std::string_view contents, mode_t mode);

// With flock, for as long as the descriptor lives.
Result<Fd> lock_folder(const std::string& path, int how);

// A nameless file that holds the text, to be read from its start.
Result<Fd> memory_file(std::string_view contents);

struct Pipe {
  Fd reader;
  Fd writer;
};
Result<Pipe> make_pipe();

struct FolderEntry {
  std::string name;
  mode_t type = 0;  // S_IFREG, S_IFDIR...
};

// The entries but "." and "..", from the descriptor's offset on.
Result<std::vector<FolderEntry>> list_folder(int folder);

// Opens the folder and lists it. Empty if either fails.
[[nodiscard]] std::vector<FolderEntry> entries_in(int folder, const std::string& path = ".", int flags = 0);

}  // namespace licol
