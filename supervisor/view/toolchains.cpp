#include "supervisor/view/toolchains.h"

#include <set>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/view/grants.h"

namespace licol::view {
namespace {

// What marks the folder above `bin` or `shims` as an installation.
constexpr std::array kInstallationMarks{
    "conda-meta",    // conda
    "pyvenv.cfg",    // A virtualenv
    "shims",         // pyenv, rbenv, asdf, mise
    "include/node",  // Node, as nvm and fnm unpack it
    "tools/image",   // Volta
    "lib/modules",   // A JDK
    "bin/m2.conf",   // Maven
    "pkg/tool",      // Go
    "Cellar",        // Homebrew
};
constexpr std::array kProgramFolders{"bin", "sbin", "shims", "condabin"};
constexpr std::array kSupportFolders{"lib", "lib64", "libexec", "include", "share"};
constexpr std::array kSharedPlaces{"/tmp", "/var", "/var/tmp", "/run", "/etc", "/opt", "/mnt", "/home"};

// Under WSL, PATH holds Windows's folders, which are slow to list and hold nothing that a jail can run.
bool is_on_windows_drive(std::string_view path) {
  return path.starts_with("/mnt/") && path.size() > 6 && path[6] == '/';
}

class ToolchainFinder {
 public:
  ToolchainFinder(Layout& layout, const std::string& home, const std::string& workspace,
                  const std::vector<std::string>& caches)
      : layout_(layout), home_(home), workspace_(workspace), caches_(caches) {}

  void add_path_entry(const std::string& entry) {
    if (!entry.starts_with('/') || is_on_windows_drive(entry) || !seen_.insert(entry).second) return;
    // The distribution's own programs are too many to look at, and link to nothing outside the system
    // folders.
    if (contains(std::array{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, entry)) return;
    const std::optional<Resolved> folder = follow(entry);
    if (!folder || folder->type != S_IFDIR) return;
    // The jail of another workspace may have put a link to any folder in place of its .venv/bin.
    const std::string name = name_of(folder->path);
    if (!folder->links.empty() && !contains(kProgramFolders, name) && !entry.ends_with('/' + name)) return;
    if (contains(split(entry, "/"), "..")) real_entries_[entry] = folder->path;
    add_program_folder(folder->path);
    if (!is_within(folder->path, workspace_) && !layout_.is_writable(folder->path))
      linked_from_.push_back(folder->path);
  }

  void add_installation(const std::string& path) {
    const std::optional<Resolved> folder = follow(path);
    if (!folder || !show(folder->path)) return;
    found_.installations.push_back(folder->path);
    // A virtualenv has only a link to its interpreter.
    if (exists(join(folder->path, "pyvenv.cfg"))) add_linked_program(join(folder->path, "bin/python"));
  }

  // An entry with ".." in it steps out of a folder that the jail may not have.
  [[nodiscard]] std::string path_inside(const std::string& path) const {
    std::string enclosed = ':' + path + ':';
    for (const auto& [entry, real] : real_entries_)
      replace_all(enclosed, ':' + entry + ':', ':' + real + ':');
    return enclosed.substr(1, enclosed.size() - 2);
  }

  // pipx, uv and many installers leave only a link on PATH.
  Toolchains finish() {
    for (const std::string& folder : linked_from_) {
      if (!layout_.is_visible(folder)) continue;
      for (const FolderEntry& entry : entries_in(AT_FDCWD, folder)) {
        if (entry.type != S_IFLNK) continue;
        const std::string target = read_link(AT_FDCWD, join(folder, entry.name)).value_or("");
        if (contains(target, '/')) add_linked_program(join(folder, entry.name));
      }
    }
    return std::move(found_);
  }

 private:
  std::optional<Resolved> follow(const std::string& path) {
    auto resolved = resolve(path);
    if (!resolved || link_made_by_a_jail(*resolved, layout_, workspace_) != nullptr) return std::nullopt;
    layout_.add_links(resolved->links);
    return std::move(*resolved);
  }

  [[nodiscard]] bool is_too_wide(const std::string& path) const {
    return is_within(home_, path) || contains(kSharedPlaces, path) || is_within(path, "/proc") ||
           is_within(path, "/sys") || (is_within(path, "/dev") && !path.starts_with("/dev/shm/"));
  }

  bool show(const std::string& path) {
    if (is_too_wide(path) || layout_.is_visible(path)) return false;
    if (std::ranges::any_of(caches_, [&](const std::string& cache) {
          return cache != path && is_within(cache, path) && exists(cache);
        })) {
      for (const FolderEntry& entry : entries_in(AT_FDCWD, path)) {
        const std::string inner = join(path, entry.name);
        if (entry.type == S_IFLNK) add_linked_program(inner);
        if ((entry.type == S_IFDIR || entry.type == S_IFREG) && !contains(caches_, inner)) show(inner);
      }
      return false;
    }
    layout_.show(MountKind::read_only, path);
    found_.folders.push_back(path);
    return true;
  }

  [[nodiscard]] bool is_installation(const std::string& prefix) const {
    if (is_too_wide(prefix) || prefix == join(home_, ".local") || is_within(workspace_, prefix)) return false;
    const auto has = [&](const char* name) { return exists(join(prefix, name)); };
    return std::ranges::any_of(kInstallationMarks, has) || (is_within(prefix, "/opt") && has("lib"));
  }

  void add_program_folder(const std::string& folder) {
    if (layout_.is_visible(folder) || is_within(workspace_, folder)) return;
    const std::string prefix = parent_of(folder);
    const bool has_prefix = contains(kProgramFolders, name_of(folder));
    if (has_prefix && is_installation(prefix)) return add_installation(prefix);
    if (show(folder)) found_.plain_folders.push_back(folder);
    if (!has_prefix || is_too_wide(prefix)) return;
    for (const char* name : kSupportFolders) {
      const std::string support = join(prefix, name);
      // ~/.local/share holds keyrings and every application's data.
      if (support == join(home_, ".local/share") || !exists(support)) continue;
      if (const std::optional<Resolved> real = follow(support)) show(real->path);
    }
  }

  void add_linked_program(const std::string& link) {
    const std::optional<Resolved> program = follow(link);
    if (!program || program->type != S_IFREG || access(program->path.c_str(), X_OK) != 0) return;
    const std::string folder = parent_of(program->path);
    if (name_of(folder) == "bin") add_program_folder(folder);
    show(program->path);
  }

  Layout& layout_;
  const std::string& home_;
  const std::string& workspace_;
  const std::vector<std::string>& caches_;
  std::set<std::string> seen_;
  std::map<std::string, std::string> real_entries_;
  std::vector<std::string> linked_from_;
  Toolchains found_;
};

}  // namespace

Toolchains add_toolchains(Layout& layout, const Variables& variables, const std::string& home,
                          const std::string& workspace, const OtherToolchains& others) {
  ToolchainFinder finder(layout, home, workspace, others.caches);
  const std::string path = value_of(variables, "PATH");
  const std::vector<std::string_view> entries = split(path, ":");
  // Shortest first, so that an installation comes before the plug-ins inside it.
  std::vector<std::string> ordered(entries.begin(), entries.end());
  std::ranges::stable_sort(ordered, {}, &std::string::size);
  for (const std::string& entry : ordered) finder.add_path_entry(entry);

  for (const std::string& installation : others.installations) finder.add_installation(installation);
  for (const std::string& folder : others.program_folders) finder.add_path_entry(folder);
  Toolchains found = finder.finish();
  found.path = finder.path_inside(path);
  return found;
}

}  // namespace licol::view
