#include "supervisor/git/objects.h"

#include <sha1.h>
#include <sha2.h>
#include <zlib.h>

#include "policy/syntax/paths.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/config.h"
#include "supervisor/git/index.h"
#include "supervisor/git/refs.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/resolve.h"

namespace licol::git {
namespace {

constexpr std::size_t kMostObjectFolders = 16;

// $1 names the borrowing repository, $2 is the hash and $3 the real objects.
constexpr const char* kBorrowObjects = R"(
export GIT_DIR="/tmp/$1"
[ -d "$GIT_DIR" ] || git init -q --bare --template= --object-format="$2"
[ ! -d "$3" ] || export GIT_OBJECT_DIRECTORY="$3"
shift 3
)";

std::string one_a_line(const Ids& ids, std::string_view prefix = "") {
  std::string text;
  for (const std::string& id : ids) {
    if (is_object_id(id)) text.append(prefix).append(id).append("\n");
  }
  return text;
}

}  // namespace

Ids ids_in(std::string_view lines) {
  Ids ids;
  for (const std::string_view line : split(lines, "\n")) {
    if (is_object_id(line)) ids.emplace(line);
  }
  return ids;
}

TreeEntries parse_tree_listing(const std::string& listed) {
  TreeEntries files;
  // "MODE TYPE ID", a tab and the path.
  for (const std::string_view line : split(listed, {"\0", 1})) {
    const std::size_t tab = line.find('\t');
    const std::vector<std::string_view> words = split(line.substr(0, tab), " ");
    if (tab == std::string_view::npos || words.size() != 3) continue;
    files[std::string(line.substr(tab + 1))] = {parse_number<std::uint32_t>(words[0], 8).value_or(0),
                                                std::string(words[2])};
  }
  return files;
}

std::vector<std::string> object_folders(const std::string& git_folder) {
  std::vector<std::string> all{join(git_folder, "objects")};
  for (std::size_t next = 0; next < all.size(); ++next) {
    const std::string listed = read_file(AT_FDCWD, join(all[next], "info/alternates")).value_or("");
    for (const std::string_view line : split(listed, "\n")) {
      // A jail can write that list, so it can name only what looks like git's.
      const auto other = resolve(policy::absolute_path(all[next], line));
      if (other && name_of(other->path) == "objects" && exists(join(parent_of(other->path), "HEAD")) &&
          all.size() < kMostObjectFolders && !contains(all, other->path)) {
        all.push_back(other->path);
      }
    }
  }
  // The run may have removed the first, which an undo is about to restore.
  all.front() = git_folder;
  return all;
}

Result<std::string> Objects::run(const std::string& script, const std::string& argument,
                                 std::string_view input) {
  return shell_.run(kBorrowObjects + script,
                    {sha256_of(folder_), sha256_ ? "sha256" : "sha1", join(folder_, "objects"), argument},
                    input);
}

Result<> Objects::set_shallow(const Ids& commits) {
  TRY(run(R"(cat >"$GIT_DIR/shallow")", "", one_a_line(commits)));
  return {};
}

bool Objects::is_partial_clone() const {
  return std::ranges::any_of(read_config(join(folder_, "config")), [](const ConfigEntry& entry) {
    return entry.key == "extensions.partialclone" ||
           (entry.key.starts_with("remote.") && entry.key.ends_with(".promisor"));
  });
}

Result<bool> Objects::is_sound_pack(const std::string& name) {
  const auto verified = run(R"(git verify-pack "$GIT_OBJECT_DIRECTORY/pack/$1.idx")", name, "");
  if (!verified && !failed_with(verified, ECANCELED)) return tl::unexpected(verified.error());
  return verified.has_value();
}

Result<Ids> Objects::present_among(const Ids& ids) {
  if (ids.empty()) return Ids{};
  const std::string answers = TRY(run("git cat-file --batch-check='%(objectname)'", "", one_a_line(ids)));
  return ids_in(answers);
}

Result<Ids> Objects::find_incomplete(const Ids& wanted, const Ids& sound) {
  Ids incomplete;
  // Such a clone fetches what it lacks when it needs it.
  if (wanted.empty() || is_partial_clone()) return incomplete;
  const Ids present = TRY(present_among(wanted));
  std::ranges::set_difference(wanted, present, std::inserter(incomplete, incomplete.end()));
  const Ids bounds = TRY(present_among(sound));
  // One question answers for all as a rule. If it fails, each half is asked about in turn.
  for (std::vector<Ids> groups{present}; !groups.empty();) {
    const Ids group = std::move(groups.back());
    groups.pop_back();
    const auto walked =
        run("git rev-list --objects --quiet --stdin", "", one_a_line(group) + one_a_line(bounds, "^"));
    if (walked || group.empty()) continue;
    if (!failed_with(walked, ECANCELED)) return tl::unexpected(walked.error());
    if (group.size() == 1) {
      incomplete.insert(*group.begin());
      continue;
    }
    const auto middle = std::next(group.begin(), std::ssize(group) / 2);
    groups.emplace_back(group.begin(), middle);
    groups.emplace_back(middle, group.end());
  }
  return incomplete;
}

Result<Ids> Objects::commits_only_in(const std::string& tip, const Ids& others) {
  const std::string listed =
      TRY(run("git rev-list --ignore-missing --stdin", "", one_a_line({tip}) + one_a_line(others, "^")));
  Ids commits;
  for (const std::string_view line : split(listed, "\n")) commits.emplace(line);
  return commits;
}

Result<TreeEntries> Objects::files_of(const std::string& commit) {
  if (!is_object_id(commit)) return TreeEntries{};
  const auto listed = run(R"(git ls-tree -r -z "$1")", commit, "");
  return failed_with(listed, ECANCELED) ? TreeEntries{} : listed.map(parse_tree_listing);
}

std::string Objects::describe(const std::string& commit) {
  const std::string id = short_id(commit);
  const auto subject = is_object_id(commit) ? run(R"(git log -1 --format='%<(60,trunc)%s' "$1")", commit, "")
                                            : fail("it is no commit");
  return subject ? fmt::format("{} \"{}\"", id, trim(*subject)) : id;
}

bool is_loose_object(int file, const std::string& id) {
  const bool is_sha1 = id.size() == 2 * kSha1Bytes;
  SHA1_CTX sha1{};
  SHA2_CTX sha256{};
  SHA1Init(&sha1);
  SHA256Init(&sha256);
  z_stream stream{};
  std::array<Bytef, 16384> input;
  std::array<Bytef, 65536> output;
  int state = inflateInit(&stream);
  while (state == Z_OK) {
    if (stream.avail_in == 0) {
      stream.avail_in = static_cast<uInt>(std::max<ssize_t>(read(file, input.data(), input.size()), 0));
      stream.next_in = input.data();
    }
    stream.avail_out = output.size();
    stream.next_out = output.data();
    state = inflate(&stream, Z_NO_FLUSH);
    const std::size_t size = output.size() - stream.avail_out;
    is_sha1 ? SHA1Update(&sha1, output.data(), size) : SHA256Update(&sha256, output.data(), size);
  }
  inflateEnd(&stream);
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  return state == Z_STREAM_END &&
         id == (is_sha1 ? SHA1End(&sha1, digits.data()) : SHA256End(&sha256, digits.data()));
}

}  // namespace licol::git
