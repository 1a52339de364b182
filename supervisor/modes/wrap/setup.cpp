#include "supervisor/modes/wrap/setup.h"

#include "policy/files/name_rules.h"
#include "policy/options/ceiling.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/json.h"
#include "supervisor/modes/wrap/guard_hooks.h"
#include "supervisor/view/home.h"

namespace licol::wrap {
namespace {

constexpr std::size_t kLargestSetupFile = 256 << 20;
constexpr std::string_view kCopiedFolder = ".licol-copied";  // Has an empty file for each copy.

// FOLDER/* stands for each thing in there but the hidden ones, so that the harness can add its own.
std::vector<std::string> expand(const std::vector<std::string>& written, const std::string& home) {
  std::vector<std::string> paths;
  for (const std::string& path : written) {
    if (!path.ends_with("/*")) {
      paths.push_back(path);
      continue;
    }
    const std::string folder = path.substr(0, path.size() - 2);
    for (const FolderEntry& entry : entries_in(AT_FDCWD, join(home, folder))) {
      if (!entry.name.starts_with('.')) paths.push_back(join(folder, entry.name));
    }
  }
  return paths;
}

// A link that a jail could have made must not choose what the next one reads.
std::optional<Resolved> find_usable(const policy::Policy& policy, const std::string& path,
                                    const std::string& home, const policy::Origin& origin) {
  auto found = resolve(path);
  if (!found || (found->type != S_IFREG && found->type != S_IFDIR) || is_within(home, found->path) ||
      !check_ceiling(policy, policy::GrantKind::read, {found->path, origin}))
    return std::nullopt;
  for (const Link& link : found->links) {
    const auto holds_it = [&](const policy::PathGrant& grant) {
      return is_within(link.path, resolve_as_far_as_possible(grant.value).path);
    };
    if (is_within(link.path, policy.workspace) || std::ranges::any_of(policy.files.write, holds_it))
      return std::nullopt;
  }
  return std::move(*found);
}

// Each entry of `setup_lists` is FILE:KEY, for a JSON object whose members each name a folder under that key.
void add_named_folders(policy::Policy& policy, const std::string& users_home) {
  const policy::Harness harness(policy.harness);
  policy::Origin origin = harness.origin("setup_lists");
  origin.author = policy::Author::user;
  for (const std::string& entry : harness.list("setup_lists")) {
    const std::size_t colon = entry.rfind(':');
    const std::optional<Resolved> file =
        find_usable(policy, join(users_home, entry.substr(0, colon)), users_home, origin);
    if (!file || colon == std::string::npos || is_within(file->path, policy.workspace)) continue;
    for (const protocol::Json& member :
         protocol::parse_hostile(read_file(AT_FDCWD, file->path).value_or("")).value_or(protocol::Json())) {
      const std::string path = protocol::text_at(member, entry.substr(colon + 1).c_str());
      const auto folder =
          path.starts_with('/') ? find_usable(policy, path, users_home, origin) : std::nullopt;
      if (folder && !is_within(folder->path, policy.workspace)) policy.files.read.push_back({path, origin});
    }
  }
}

// Skills are often links into a repository of them. Any other link may be a stranger's, or an earlier jail's.
bool is_skill(const Resolved& target) {
  return target.type == S_IFDIR && exists(join(target.path, "SKILL.md"));
}

}  // namespace

Setup::Setup(policy::Policy& policy, const std::string& users_home) {
  const policy::Harness harness(policy.harness);
  for (const std::string key : {"setup", "seed"}) {
    policy::Origin origin = harness.origin(key);
    origin.author = policy::Author::user;  // So that what the folders hold is judged by its contents too.
    for (const std::string& relative : expand(harness.list(key), users_home)) {
      const std::optional<Resolved> found =
          find_usable(policy, join(users_home, relative), users_home, origin);
      if (!found) continue;
      const bool is_folder = found->type == S_IFDIR;
      const bool is_inner_link =
          !contains(harness.list(key), relative) && read_link(AT_FDCWD, join(users_home, relative));
      if (is_inner_link && !is_skill(*found)) continue;
      if (!is_folder && judge_path(policy, {found->path, "/"}).protection == policy::Protection::secret)
        continue;
      items_.push_back({relative, found->path, is_folder, key == "seed"});
      if (!is_folder) continue;
      policy.files.read.push_back({found->path, origin});
      for (const FolderEntry& entry : entries_in(AT_FDCWD, found->path)) {
        const auto linked = entry.type == S_IFLNK
                                ? find_usable(policy, join(found->path, entry.name), users_home, origin)
                                : std::nullopt;
        if (linked && is_skill(*linked)) policy.files.read.push_back({linked->path, origin});
      }
    }
  }
  add_named_folders(policy, users_home);
  add_hooks(policy, users_home);
  for (const auto& name : policy.files.reveal) revealed_.insert(name.value);
}

// A hook finds its script both by the real path and by `~`.
void Setup::add_hooks(policy::Policy& policy, const std::string& users_home) {
  for (const policy::Hook& hook : policy.agent.harness_hooks)
    policy.sources.insert(policy.sources.end(), hook.scripts.begin(), hook.scripts.end());
  const policy::Origin origin = policy::Harness(policy.harness).origin("hooks");
  const HookNeeds needs = needs_of_hooks(policy, users_home);
  guards_files_ = needs.of_guards;
  for (const std::string& folder : needs.folders) hooks_folders_.push_back(relative_to(folder, users_home));
  for (const std::string& path : needs.files) {
    const std::optional<Resolved> found = find_usable(policy, path, users_home, origin);
    if (!found || found->type != S_IFREG || is_within(found->path, "/usr") ||
        judge_path(policy, {found->path, "/"}).protection == policy::Protection::secret)
      continue;
    policy.sources.push_back(path);
    policy.files.read.push_back({path, origin});
    if (!is_within(path, users_home)) continue;
    const std::string relative = relative_to(path, users_home);
    if (std::ranges::none_of(items_, [&](const Item& item) { return is_within(relative, item.relative); }))
      items_.push_back({relative, found->path, true});
  }
  for (const std::string& path : needs.named_in_home) {
    const std::string relative = relative_to(path, users_home);
    const auto grants_it = [&](const policy::PathGrant& grant) { return is_within(path, grant.value); };
    const auto covers_it = [&](const Item& item) {
      return is_within(relative, item.relative) || is_within(item.relative, relative);
    };
    if (exists(path) && std::ranges::any_of(policy.files.read, grants_it) &&
        std::ranges::none_of(items_, covers_it))
      items_.push_back({relative, path, true});
  }
}

void Setup::add_seeds_of(const std::string& shared_home, const std::set<std::string>& files) {
  for (const std::string& relative : files) {
    const auto file = open_without_links(AT_FDCWD, join(shared_home, relative), O_RDONLY | O_NONBLOCK);
    if (file && examine(file->get()).value_or(Status{}).type() == S_IFREG)
      items_.insert(items_.begin(), {relative, join(shared_home, relative), false, true});
  }
}

std::set<std::string> Setup::files() const {
  std::set<std::string> copied;
  for (const Item& item : items_) {
    if (!item.is_linked) copied.insert(item.relative);
  }
  return copied;
}

Result<> Setup::link_folders(const policy::Harness& harness, const std::string& harness_home,
                             const view::ViewPlan& plan, view::Layout& harness_layout,
                             view::Layout& tools_layout) const {
  const Fd own = TRY(open_without_links(AT_FDCWD, harness_home, O_PATH | O_DIRECTORY));
  const Fd tools = TRY(open_without_links(AT_FDCWD, plan.home, O_PATH | O_DIRECTORY));
  for (const std::string& relative : hooks_folders_) view::add_folder(tools, relative);
  const std::vector<std::string> shown = harness.list("shown");
  for (const std::string& relative : shown) {
    TRY(view::force_folder(own, relative));
    tools_layout.put(view::MountKind::read_only, join(plan.jail_home, relative),
                     join(harness_home, relative));
  }
  for (const std::string& relative : harness.list("shared")) {
    for (const Fd* home : {&own, &tools})
      TRY(view::force_link(*home, relative, join(kSharedFolder, relative)));
  }
  for (const Item& item : items_) {
    const std::string place = join(plan.jail_home, item.relative);
    if (!item.is_linked || place == item.real) continue;
    for (view::Layout* layout : {&harness_layout, &tools_layout}) layout->add_links({{place, item.real}});
  }
  return {};
}

Result<> Setup::copy_files(const policy::Harness& harness, const std::string& harness_home,
                           const Rewrite& rewrite, const Notify& notify) const {
  const Fd own = TRY(open_without_links(AT_FDCWD, harness_home, O_PATH | O_DIRECTORY));
  const auto has = [&](const std::string& relative) {
    return open_without_links(own.get(), relative, O_PATH).has_value();
  };
  for (const std::string& relative : expand(harness.list("setup"), join(harness_home, kCopiedFolder))) {
    const std::string mark = join(kCopiedFolder, relative);
    if (std::ranges::count(items_, relative, &Item::relative) > 0 || !has(mark)) continue;
    for (const std::string& stale : {relative, mark})
      view::remove_from_home(own, stale);  // The user has deleted it.
  }
  std::set<std::string> seeded;
  for (const Item& item : items_) {
    if (item.is_linked) continue;
    const Fd source = TRY(open_without_links(AT_FDCWD, item.real, O_RDONLY | O_NONBLOCK));
    auto contents = read_all(source.get(), kLargestSetupFile);
    if (!contents) return fail_with(contents.error().code, "copy {}", item.real);
    // Also a seed that is there already, since the gateway needs its keys.
    const Result<std::string> copy = rewrite(item.relative, item.real, std::move(*contents));
    if (!copy) notify(fmt::format("{} is left out, since {}", item.real, copy.error().message));
    if (!copy) continue;
    if (item.is_seed) {
      // It is copied anew when the user reveals more or less of it.
      const std::string mark = join(kCopiedFolder, item.relative) + ".revealed";
      std::string revealed;
      for (const std::string& pattern : revealed_) {
        const auto is_in_it = [&](std::string_view part) { return contains(*copy, part); };
        if (std::ranges::all_of(split(pattern, "*"), is_in_it)) revealed += pattern + '\n';
      }
      const bool is_first = seeded.insert(item.relative).second;
      if (!is_first || (has(item.relative) && view::read_in_home(own, mark).value_or("") == revealed))
        continue;
      TRY(view::force_file(own, mark, revealed));
    }
    TRY(view::force_file(own, item.relative, *copy));
    if (!item.is_seed) TRY(view::force_file(own, join(kCopiedFolder, item.relative), ""));
  }
  return {};
}

}  // namespace licol::wrap
