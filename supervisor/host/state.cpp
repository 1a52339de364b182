#include "supervisor/host/state.h"

#include <filesystem>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "sandbox/os/unlock.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/resolve.h"

namespace licol {
namespace {

constexpr std::string_view kTrustFolder = "trust";

std::string trust_name(const std::string& workspace, const policy::Widening& widening) {
  return key_for(workspace + '\0' + widening.file);
}

// Lengths come first, so that no two widenings have the same record.
std::string trust_record(const std::string& workspace, const policy::Widening& widening) {
  std::string record = "licol-trust 1\n";
  const auto add = [&](std::string_view kind, const std::string& text) {
    record += fmt::format("{} {} {}\n", kind, text.size(), text);
  };
  add("workspace", workspace);
  add("file", widening.file);
  for (const std::string& entry : widening.entries) add("entry", entry);
  return record;
}

}  // namespace

Result<> make_private_folders(const std::string& path) {
  if (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  if (errno != ENOENT) return fail_with(errno, "make {}", path);
  TRY(make_private_folders(parent_of(path)));
  if (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  return fail_with(errno, "make {}", path);
}

Result<> settle_state_folder(Account& account) {
  std::string nearest = account.state_folder;
  while (access(nearest.c_str(), F_OK) != 0 && errno == ENOENT) nearest = parent_of(nearest);
  if (access(nearest.c_str(), W_OK) == 0) return {};
  const std::string wanted = std::exchange(account.state_folder, fmt::format("/var/tmp/licol-{}", geteuid()));
  account.is_homeless = true;
  mkdir(account.state_folder.c_str(), 0700);
  struct stat status {};
  if (lstat(account.state_folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
      status.st_uid == geteuid())
    return {};
  return fail("cannot write to {} or {}; set XDG_STATE_HOME to a folder of yours", wanted,
              account.state_folder);
}

Result<std::string> state_subfolder(const Account& account, const std::string& relative) {
  const std::string path = join(account.state_folder, relative);
  TRY(make_private_folders(path));
  struct stat status {};
  TRY(sys(stat(account.state_folder.c_str(), &status), "examine {}", account.state_folder));
  if (status.st_uid != geteuid()) return fail("{} belongs to another user", account.state_folder);
  if ((status.st_mode & ACCESSPERMS) != 0700)
    TRY(sys(chmod(account.state_folder.c_str(), 0700), "restrict {}", account.state_folder));
  const Resolved resolved = TRY(resolve(path));
  return resolved.path;
}

Result<> remove_what_jails_left(const std::string& folder) {
  // They are gone, so nothing swaps a folder for a link meanwhile.
  std::ignore = walk_below(AT_FDCWD, folder, folder, [](const std::string& path, const Status& status) {
    if (S_ISDIR(status.mode)) chmod(path.c_str(), S_IRWXU);
    return Result<>();
  });
  std::error_code error;
  std::filesystem::remove_all(folder, error);
  if (error) return fail_with(error.value(), "remove {}", folder);
  return {};
}

std::string folder_of_stages(const Account& account, const std::string& workspace) {
  return join(join(account.state_folder, "stages"), key_for(workspace));
}

Result<Fd> open_lock_of_trees(const Account& account) {
  return open_at(AT_FDCWD, join(account.state_folder, "trees.lock"), O_RDWR | O_CREAT, 0600);
}

bool is_news(const Account& account, const std::string& topic) {
  return !failed_with(create_file(AT_FDCWD, join(account.state_folder, "told-" + topic), "", 0600), EEXIST);
}

std::string key_for(const std::string& path) {
  return sha256_of(path).substr(0, 32);
}

bool is_trusted(const Account& account, const std::string& workspace, const policy::Widening& widening) {
  const auto file =
      open_at(AT_FDCWD, join(join(account.state_folder, kTrustFolder), trust_name(workspace, widening)),
              O_RDONLY | O_NONBLOCK);
  if (!file) return false;
  const auto status = status_of(file->get());
  const std::string expected = trust_record(workspace, widening);
  return status && status->st_uid == geteuid() &&
         read_all(file->get(), expected.size()).value_or("") == expected;
}

Result<> record_trust(const Account& account, const std::string& workspace,
                      const policy::Widening& widening) {
  const std::string folder = TRY(state_subfolder(account, std::string(kTrustFolder)));
  // A torn record trusts nothing, so it can be written in place.
  const Fd file = TRY(
      open_at(AT_FDCWD, join(folder, trust_name(workspace, widening)), O_WRONLY | O_CREAT | O_TRUNC, 0600));
  return write_all(file.get(), trust_record(workspace, widening));
}

}  // namespace licol
