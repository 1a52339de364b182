// Copying and replacing files, in memory that does not grow with them.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "sandbox/os/fd.h"

namespace licol {

// Into an empty file. Shares the blocks where the file system can, and keeps holes.
Result<> copy_contents(const Fd& from, const Fd& to);

// The extended attributes that a file's owner can set: `user.*` and access lists.
using Xattrs = std::map<std::string, std::string>;

// `file` may be an O_PATH descriptor. What cannot be read or set is passed over.
[[nodiscard]] Xattrs read_xattrs(const Fd& file);
void write_xattrs(const Fd& file, const Xattrs& wanted);

// Puts a new file, with exactly this mode, under `name` in one step.
Result<> replace_file(int folder, const std::string& name, mode_t mode,
                      const std::function<Result<>(const Fd&)>& fill);
Result<> replace_file(int folder, const std::string& name, mode_t mode, std::string_view text);

// What a file is called for the moment before it is renamed over another.
[[nodiscard]] std::string passing_name();
[[nodiscard]] bool is_passing_name(std::string_view name);

}  // namespace licol
