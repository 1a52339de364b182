// Writes that licol makes from a whole version of a file: to a protected one, and to a jail's own secret.
#include <fcntl.h>
#include <sys/stat.h>

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/enforce/write_check.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::enforce {

Result<> WriteCheck::admit(const std::string& path, const Denial& denial, const git::Version& version) {
  if (!rules_.judges_contents(path, denial)) return refuse(path, denial);
  return protected_files_.admit(rules_, writer_, path, denial, version);
}

// By the host's path, since the jail may be gone by now.
Result<> WriteCheck::write_version(const std::string& path, git::Version version,
                                   const std::optional<Denial>& earlier) {
  const bool is_secret = rules_.own_secrets.has_or_takes(path);
  std::optional<Denial> denial = rules_.decide({FileOperation::create, path, {S_IFREG}, true, is_secret});
  if (!denial) denial = earlier;
  const Status status = view::status_on_host(path);
  if (status.type() == S_IFDIR) return sandbox::answer(EISDIR);
  if (denial) {
    TRY(admit(path, *denial, version));
    // Nobody has been asked about further writers.
    version.mode &= status.mode | ~mode_t{S_IWGRP | S_IWOTH};
    const auto before = view::version_on_host(path);
    if (before && before->contents == version.contents &&
        ((before->mode ^ version.mode) & (S_IFMT | S_IXUSR)) == 0)
      return {};
  }
  const bool is_made = !status.exists() || made().has(status);
  if (is_secret) {
    TRY(rules_.own_secrets.put(recorder_, path, version));
  } else {
    const Fd folder = TRY(open_without_links(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY));
    TRY(replace({path, status}, [&] {
      return replace_file(folder.get(), name_of(path), version.mode & ACCESSPERMS, version.contents);
    }));
  }
  if (denial && is_made) adopt(path);
  return {};
}

Result<> WriteCheck::remove_on_host(const std::string& path) {
  if (rules_.own_secrets.has(path)) return rules_.own_secrets.remove(recorder_, path);
  const Fd folder = TRY(open_without_links(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY));
  const Status status = TRY(examine(folder.get(), name_of(path)));
  if (!status.exists()) return {};
  TRY(recorder_.remove(
      path, status, [&] { return sandbox::outcome_of(unlinkat(folder.get(), name_of(path).c_str(), 0)); }));
  made().remove(status);
  return {};
}

Result<> WriteCheck::finish(const Draft& draft) {
  const auto version = draft.finish();
  if (!version) return refuse(draft.path, draft.denial, "protected, and larger than 16 MiB");
  if (draft.denial.part != GitPart::none)
    return install(draft.path, version->contents, version->mode & ACCESSPERMS);
  if (draft.file) return write_version(draft.path, *version, draft.denial);
  TRY(check_may_go({draft.path, view::status_on_host(draft.path)}));
  return remove_on_host(draft.path);
}

// The jail may hold `from` open, so that file itself must not get the name.
Result<> WriteCheck::move_by_copy(const Entry& from, const Entry& to) {
  TRY(check_may_go(from));
  const Fd file = TRY(root_.open(from.path, O_RDONLY | O_NONBLOCK));
  auto contents = read_all(file.get(), view::kLargestVersion);
  if (!contents)
    return refuse(to.path, {"licol judges or copies such a file as a whole"}, "larger than 16 MiB");
  TRY(write_version(to.path, {from.status.mode & (S_IFMT | ACCESSPERMS), std::move(*contents)}));
  return remove_on_host(from.path);
}

Result<> WriteCheck::change_protected(const Entry& entry, const Denial& denial, sandbox::Aspect aspect,
                                      mode_t mode) {
  auto version = view::version_on_host(entry.path);
  const mode_t changed = mode ^ entry.status.permissions();
  if (aspect != sandbox::Aspect::mode || !version || (changed & ~mode_t{0111}) != 0 ||
      (changed != 0 && !S_ISREG(version->mode)))
    return refuse(entry.path, denial);
  version->mode = entry.status.type() | mode;
  return admit(entry.path, denial, *version);
}

}  // namespace licol::enforce
