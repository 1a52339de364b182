#include "supervisor/view/made_files.h"

#include <fcntl.h>
#include <sys/file.h>

#include "sandbox/os/text.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/resolve.h"
#include "supervisor/host/state.h"
#include "supervisor/view/stored_value.h"

namespace licol::view {
namespace {

constexpr const char* kMadeFormat = "licol-made 1";
constexpr std::size_t kMostMadeFiles = 50'000;

std::int64_t time_of_writing(const Status& status) {
  return status.type() == S_IFREG ? status.modified : 0;
}

}  // namespace

MadeFiles::MadeFiles(std::string file)
    : file_(std::move(file)), known_(load_value<Record>(file_, kMadeFormat).value_or(Record{})) {}

bool MadeFiles::has(const Status& status) const {
  const std::scoped_lock lock(mutex_);
  const auto found = known_.files.find(status.inode);
  return status.exists() && found != known_.files.end() && found->second == time_of_writing(status);
}

void MadeFiles::add(const Status& status) {
  const std::scoped_lock lock(mutex_);
  if (status.exists()) news_.files[status.inode] = known_.files[status.inode] = time_of_writing(status);
}

void MadeFiles::remove(const Status& status) {
  const std::scoped_lock lock(mutex_);
  if (known_.files.erase(status.inode) > 0) news_.files[status.inode] = -1;
}

std::vector<std::string> MadeFiles::secrets() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> paths;
  for (const auto& [path, digest] : known_.secrets) paths.push_back(path);
  return paths;
}

bool MadeFiles::has_secret(const std::string& path, const std::string& contents) const {
  const std::scoped_lock lock(mutex_);
  return value_of(known_.secrets, path) == sha256_of(contents);
}

void MadeFiles::note_secret(const std::string& path, const std::string& contents) {
  const std::scoped_lock lock(mutex_);
  news_.secrets[path] = known_.secrets[path] = sha256_of(contents);
}

void MadeFiles::move_secret(const std::string& from, const std::string& to) {
  const std::scoped_lock lock(mutex_);
  news_.secrets[to] = known_.secrets[to] = value_of(known_.secrets, from);
}

void MadeFiles::save() {
  const std::scoped_lock lock(mutex_);
  if ((news_.files.empty() && news_.secrets.empty()) || !make_private_folders(parent_of(file_))) return;
  const auto others_wait = lock_folder(parent_of(file_), LOCK_EX);
  Record record = std::exchange(news_, {});
  Record earlier = load_value<Record>(file_, kMadeFormat).value_or(Record{});
  if (record.files.size() + earlier.files.size() <= kMostMadeFiles) record.files.merge(earlier.files);
  record.secrets.merge(earlier.secrets);
  // Without the time of its birth, it could not be told from the next file to get its number.
  std::erase_if(record.files, [](const auto& file) { return file.second < 0 || file.first.born == 0; });
  std::erase_if(record.secrets, [](const auto& secret) { return !exists(secret.first); });
  std::ignore = store_value(file_, kMadeFormat, record);
}

}  // namespace licol::view
