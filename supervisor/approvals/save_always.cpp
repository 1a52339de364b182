#include "supervisor/approvals/save_always.h"

#include <sys/file.h>

#include "policy/options/amend.h"
#include "policy/syntax/text.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"
#include "supervisor/host/state.h"

namespace licol::approvals {

Result<> save_always(const std::string& path, const std::string& workspace, const policy::Remedy& remedy) {
  const std::string real = resolve_as_far_as_possible(path).path;  // It may be a link into dotfiles.
  TRY(make_private_folders(parent_of(real)));
  const Fd folder = TRY(open_at(AT_FDCWD, parent_of(real), O_RDONLY | O_DIRECTORY));
  TRY(sys(flock(folder.get(), LOCK_EX), "lock {}", parent_of(real)));  // Another run may be saving too.
  auto before = read_file(folder.get(), licol::name_of(real));
  if (failed_with(before, ENOENT))
    before = fmt::format("# Your own policy for {}. An answer of \"always\" adds to it.\nversion = 1\n",
                         policy::quote(workspace));
  const std::string text = TRY(std::move(before));
  const std::string after = TRY(policy::amend(text, {path, 0, policy::Author::user}, remedy));
  return replace_file(folder.get(), licol::name_of(real), 0600,
                      [&](const Fd& file) { return write_all(file.get(), after); });
}

}  // namespace licol::approvals
