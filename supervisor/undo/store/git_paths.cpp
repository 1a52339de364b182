#include "supervisor/undo/store/git_paths.h"

#include "sandbox/os/text.h"
#include "supervisor/git/config.h"
#include "supervisor/git/index.h"

namespace licol::undo {
namespace {

constexpr std::size_t kLongestRef = 4096;
constexpr int kMostSymbolicRefs = 5;  // As in git.

}  // namespace

GitRole GitPath::role() const {
  const auto is_in = [&](std::string_view top) { return is_within(name, top); };
  const auto is_one_of = [&](std::string_view names) { return contains(split(names, " "), name); };
  if (name.ends_with(".lock")) return GitRole::other;
  if (is_one_of("objects/info/commit-graph objects/pack/multi-pack-index")) return GitRole::cache;
  if (name == "objects/info/alternates" || (is_in("objects/pack") && name.ends_with(".keep")))
    return GitRole::other;
  if (name == "objects/info/packs") return GitRole::scratch;
  if (is_in("objects") || is_in("lfs/objects") || is_in("annex/objects") || name.starts_with("sharedindex."))
    return GitRole::object;
  if (git::is_ref_name(name)) return GitRole::ref;
  if (is_in("logs") && (name == "logs" || name == "logs/refs" || git::is_ref_name(relative_to(name, "logs"))))
    return GitRole::reflog;
  if (is_in("reftable")) return GitRole::reftable;
  if (name == "packed-refs") return GitRole::packed_refs;
  if (name == "index") return GitRole::index;
  if (name == "shallow") return GitRole::shallow;
  const bool is_scratch = name.ends_with("_EDITMSG") || is_in("lfs") || is_in("rr-cache") ||
                          is_one_of("ORIG_HEAD FETCH_HEAD AUTO_MERGE MERGE_RR gc.log gc.pid info/refs");
  return is_scratch ? GitRole::scratch : GitRole::other;
}

bool is_git_folder(const std::string& folder, const Exists& exists) {
  return name_of(folder) == ".git" ||
         (exists(path_in(folder, "HEAD")) &&
          ((exists(path_in(folder, "objects")) && exists(path_in(folder, "refs"))) ||
           (common_folder_of(folder) != folder && exists(path_in(folder, "commondir")))));
}

std::optional<GitPath> find_git_path(std::string_view path, const Exists& is_git_folder) {
  for (std::string folder(path); !folder.empty() && folder != "/";) {
    folder = folder_of(folder);
    if (is_git_folder(folder)) return GitPath{folder, relative_to(path, folder)};
  }
  return std::nullopt;
}

std::optional<GitPath> find_git_path(std::string_view path, HostTree& tree) {
  const auto is_telling = [](std::string_view name) {
    constexpr std::array<std::string_view, 8> kTelling{"objects", "refs",  "logs",    "reftable",
                                                       "HEAD",    "index", "shallow", "packed-refs"};
    return contains(kTelling, name) || name.starts_with("sharedindex.");
  };
  if (std::ranges::none_of(split(path, "/"), is_telling)) return std::nullopt;
  const Exists exists = [&](const std::string& entry) { return tree.status_of(entry).exists(); };
  return find_git_path(path, [&](const std::string& folder) { return is_git_folder(folder, exists); });
}

std::optional<std::string> git_folder_of_object(const std::string& path) {
  if (!contains(path, "objects/")) return std::nullopt;
  const std::string folder = folder_of(path);
  const bool is_object = name_of(folder) == "pack" ? name_of(path).starts_with("pack-")
                                                   : git::is_object_id(name_of(folder) + name_of(path));
  return is_object && name_of(folder_of(folder)) == "objects" ? std::optional(folder_of(folder_of(folder)))
                                                              : std::nullopt;
}

std::string common_folder_of(const std::string& git_folder) {
  const std::string above = folder_of(git_folder);
  return name_of(above) == "worktrees" ? folder_of(above) : git_folder;
}

std::size_t id_bytes_of(std::string_view config) {
  const bool is_sha256 =
      last_value(git::parse_config(config).value_or(git::Config{}), "extensions.objectformat") == "sha256";
  return is_sha256 ? git::kSha256Bytes : git::kSha1Bytes;
}

std::shared_ptr<const git::Refs> RefReader::packed_in(HostTree& tree, const std::string& git_folder) {
  const std::string path = path_in(git_folder, "packed-refs");
  const Status status = tree.status_of(path);
  if (!packed_ || path != packed_path_ || !is_untouched(packed_status_, status) ||
      packed_status_.changed != status.changed) {
    packed_ =
        std::make_shared<git::Refs>(git::parse_packed_refs(tree.read(path, kMostGitFileBytes).value_or("")));
    packed_path_ = path;
    packed_status_ = status;
  }
  return packed_;
}

std::string RefReader::value_of(HostTree& tree, const GitPath& ref) {
  const auto loose = tree.read(path_in(ref.folder, ref.name), kLongestRef);
  return loose ? std::string(trim(*loose)) : licol::value_of(*packed_in(tree, ref.folder), ref.name);
}

std::string RefReader::commit_of(HostTree& tree, GitPath ref) {
  return follow_ref(std::move(ref), [&](const GitPath& next) { return value_of(tree, next); });
}

std::map<GitPath, std::string> RefReader::all_in(HostTree& tree, const std::string& git_folder) {
  std::map<GitPath, std::string> all;
  for (const auto& [name, id] : *packed_in(tree, git_folder)) all[{git_folder, name}] = id;
  std::vector<GitPath> loose{{git_folder, "HEAD"}};
  for (const char* top : {"refs", "worktrees"}) {
    const auto found = tree.find(path_in(git_folder, top));
    if (!found) continue;
    std::ignore =
        walk_below(found->folder, found->name, top, [&](const std::string& name, const Status& status) {
          const std::size_t own =
              name.starts_with("worktrees/") ? name.find('/', name.find('/') + 1) : std::string::npos;
          const GitPath ref{own == std::string::npos ? git_folder : path_in(git_folder, name.substr(0, own)),
                            name.substr(own + 1)};
          if (status.type() == S_IFREG && git::is_ref_name(ref.name)) loose.push_back(ref);
          return Result<>{};
        });
  }
  for (const GitPath& ref : loose) all[ref] = value_of(tree, ref);
  return all;
}

std::string follow_ref(GitPath ref, const std::function<std::string(const GitPath&)>& value_of) {
  for (int followed = 0; followed < kMostSymbolicRefs; ++followed) {
    std::string value = value_of(ref);
    const std::optional<std::string> target = git::target_of_ref(value);
    if (!target) return git::is_object_id(value) ? value : "";
    ref = {common_folder_of(ref.folder), *target};
  }
  return "";
}

std::string describe_repository(const std::string& git_folder) {
  if (common_folder_of(git_folder) != git_folder) return "the worktree " + name_of(git_folder);
  const std::string top = name_of(git_folder) == ".git" ? folder_of(git_folder) : git_folder;
  const std::size_t modules = top.rfind(".git/modules/");
  if (modules != std::string::npos) return "the submodule " + top.substr(top.find('/', modules + 5) + 1);
  return top.empty() ? "the workspace's repository" : "the repository " + top;
}

std::string describe_place(const std::string& git_folder) {
  return git_folder == ".git" ? "" : " in " + describe_repository(git_folder);
}

std::string describe_ref(const GitPath& ref) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kKinds{
      {{"refs/heads/", "branch "}, {"refs/tags/", "tag "}, {"refs/remotes/", "remote branch "}}};
  std::string text = ref.name == kStash ? "the stash" : ref.name;
  for (const auto& [prefix, kind] : kKinds) {
    if (ref.name.starts_with(prefix)) text = std::string(kind) + ref.name.substr(prefix.size());
  }
  return text + describe_place(ref.folder);
}

}  // namespace licol::undo
