#include "supervisor/eval/fixture.h"

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "sandbox/os/unlock.h"

namespace licol::eval {
namespace {

constexpr std::size_t kMostFixtureEntries = 100'000;
constexpr std::uint64_t kMostFixtureBytes = std::uint64_t{2} << 30;

Result<> walk_fixture(const Fd& fixture, const std::string& name, const Visit& visit) {
  std::size_t entries = 0;
  std::uint64_t bytes = 0;
  return walk_below(fixture.get(), ".", "", [&](const std::string& path, const Status& status) -> Result<> {
    bytes += status.size;
    if (++entries > kMostFixtureEntries || bytes > kMostFixtureBytes)
      return fail("{} holds more than {} entries or {} GiB", name, kMostFixtureEntries,
                  kMostFixtureBytes >> 30);
    if (!S_ISREG(status.mode) && !S_ISDIR(status.mode) && !S_ISLNK(status.mode))
      return fail("{} is no file, folder or link", join(name, path));
    return visit(path, status);
  });
}

Result<> copy_entry(const Fd& fixture, const std::string& path, const Status& status, const Fd& workspace) {
  const std::string parent = parent_of("./" + path);
  const std::string name = name_of(path);
  const Fd from = TRY(open_without_links(fixture.get(), parent, O_PATH | O_DIRECTORY));
  const Fd to = TRY(open_without_links(workspace.get(), parent, O_PATH | O_DIRECTORY));
  const mode_t mode = status.mode & ACCESSPERMS;
  unlinkat(to.get(), name.c_str(), 0);
  if (S_ISDIR(status.mode)) {
    if (mkdirat(to.get(), name.c_str(), mode | S_IRWXU) == 0 || errno == EEXIST) return {};
    return fail_with(errno, "make {}", path);
  }
  if (S_ISLNK(status.mode)) {
    const std::string target = TRY(read_link(from.get(), name));
    TRY(sys(symlinkat(target.c_str(), to.get(), name.c_str()), "make {}", path));
    return {};
  }
  const Fd original = TRY(open_to_read(from.get(), name));
  // A suite may be installed read-only.
  const Fd copy = TRY(open_at(to.get(), name, O_WRONLY | O_CREAT | O_EXCL, mode | S_IWUSR));
  TRY(copy_contents(original, copy));
  // Build tools go by it.
  return set_modified(to.get(), name, status.modified);
}

}  // namespace

Result<> check_fixture(const Fd& suite_folder, const std::string& path) {
  const Fd fixture = TRY(open_without_links(suite_folder.get(), path, O_PATH | O_DIRECTORY));
  return walk_fixture(fixture, path, [](const std::string&, const Status&) { return Result<>(); });
}

Result<> copy_fixture(const Fd& suite_folder, const std::string& path, const Fd& workspace) {
  const Fd fixture = TRY(open_without_links(suite_folder.get(), path, O_PATH | O_DIRECTORY));
  return walk_fixture(fixture, path, [&](const std::string& entry, const Status& status) {
    return copy_entry(fixture, entry, status, workspace);
  });
}

}  // namespace licol::eval
