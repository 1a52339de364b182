#include "supervisor/host/resolve.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol {
namespace {

constexpr std::size_t kMaxLinks = 40;  // The kernel's own limit.

void push_in_reverse(std::vector<std::string>& pending, const std::string& path) {
  const std::vector<std::string_view> names = split(path, "/");
  pending.insert(pending.end(), names.rbegin(), names.rend());
}

}  // namespace

Result<Resolved> resolve(const std::string& absolute_path) {
  Resolved resolved{"/", S_IFDIR};
  std::vector<std::string> pending;
  push_in_reverse(pending, absolute_path);
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (resolved.type != S_IFDIR) return fail_with(ENOTDIR, "find {}", absolute_path);
    if (name == "..") resolved.path = parent_of(resolved.path);
    if (name == "." || name == "..") continue;

    std::string next = join(resolved.path, name);
    struct stat status {};
    TRY(sys(lstat(next.c_str(), &status), "find {}", absolute_path));
    if (!S_ISLNK(status.st_mode)) {
      resolved.path = std::move(next);
      resolved.type = status.st_mode & S_IFMT;
      continue;
    }
    if (resolved.links.size() == kMaxLinks) return fail_with(ELOOP, "find {}", absolute_path);
    std::string target = TRY(read_link(AT_FDCWD, next));
    if (target.starts_with('/')) resolved.path = "/";
    push_in_reverse(pending, target);
    resolved.links.push_back({std::move(next), std::move(target)});
  }
  return resolved;
}

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

}  // namespace licol
