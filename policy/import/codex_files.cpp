// What a Codex sandbox may read and write. There the deepest entry wins, whatever it says.
#include <map>

#include "policy/import/codex.h"
#include "policy/import/file_rules.h"
#include "policy/syntax/paths.h"

namespace licol::policy::importing {
namespace {

constexpr std::size_t kMostPathEntries = 2000;

enum class Reach : std::uint8_t { none, read, write };

struct PathEntry {
  Place place;
  Reach reach = Reach::none;
  Item item;
};

class PathEntries {
 public:
  PathEntries(PolicyDraft& draft, const CodexSandbox& sandbox, const std::string& folder)
      : draft_(draft), folder_(folder), roots_{"."} {
    for (const Item& root : sandbox.extra_roots) {
      const Place place = locate(root.text, folder, draft.context);
      if (!place.unexpanded.empty()) {
        draft.report.left_out(root, "its start is not expanded");
        continue;
      }
      roots_.push_back(place.spelled);
      root_items_[place.spelled] = root;
    }
  }

  void add_base(const CodexSandbox& sandbox) {
    const bool is_workspace = sandbox.base == CodexSandbox::Base::workspace;
    if (sandbox.base == CodexSandbox::Base::none) return;
    const Reach reach = sandbox.base == CodexSandbox::Base::read_only ? Reach::read : Reach::write;
    for (const std::string& root : roots_) {
      const Item& item = root == "." ? sandbox.selected_by : root_items_[root];
      add(root, ".", reach, item);
      if (!is_workspace || is_among(root, {"/", "/tmp", "/var/tmp"})) continue;
      const Item own{.key = "Codex's guard on .git and its like in a writable root", .line = item.line};
      for (const char* name : {".git", ".agents", ".codex", ".aws"}) add(root, name, Reach::read, own);
    }
    if (is_workspace) draft_.report.changed(sandbox.selected_by, "protects .git, so a jail cannot commit");
  }

  void add_table(Section& files) {
    files.leave_out("glob_scan_max_depth", "name rules hold at any depth");
    for (const Node& node : files.members()) {
      if (node.key == "glob_scan_max_depth") continue;
      if (node.type != Node::Type::table) {
        add_key(files, node.key, node.key, ".");
        continue;
      }
      Section& below = files.table(node.key);
      for (const Node& inner : node.children) add_key(below, inner.key, node.key, inner.key);
    }
  }

  void write_out() {
    const Context& context = draft_.context;
    const Reach workspace = reach_at(context.workspace);
    draft_.is_workspace_read_only = workspace != Reach::write;
    if (workspace == Reach::none)
      draft_.report.note(0, "a jail reads the workspace, though no entry grants it");
    for (const auto& [path, entry] : entries_) {
      const auto& [place, reach, item] = entry;
      const bool is_above_open_workspace = holds_workspace(place, context) && workspace != Reach::none;
      if (reach == Reach::none && is_above_open_workspace) {
        note_hidden_surroundings(draft_, item);
      } else if (reach == Reach::none) {
        guard(draft_, Protection::secret, place, item);
      } else if (reach == Reach::read && path != "/" && reach_at(parent_view_of(path)) == Reach::write) {
        guard(draft_, Protection::protect, place, item);
      } else if (reach == Reach::write || !place.has_wildcards()) {
        grant(draft_, reach == Reach::write ? Access::write : Access::read, place, item);
      } else {
        // It may match below some writable path.
        draft_.report.changed(item, "protects what it matches, and grants nothing");
        guard(draft_, Protection::protect, place, item);
      }
    }
  }

 private:
  void add_key(Section& table, const std::string& key, std::string_view start, std::string_view rest) {
    const std::optional<Item> value = table.choice(key, {"read", "write", "deny", "none"});
    if (!value) return;
    Reach reach = Reach::none;
    if (value->text == "read") reach = Reach::read;
    if (value->text == "write") reach = Reach::write;
    start = trimmed(start);
    rest = trimmed(rest);
    if (reach != Reach::write) draft_.report.check_restriction({key, value->key, value->line});
    if (is_among(start, {":workspace_roots", ":project_roots"})) {
      for (const std::string& root : roots_) add(root, rest, reach, *value);
    } else if (start == ":root") {
      add("/", rest, reach, *value);
    } else if (is_among(start, {":minimal", ":tmpdir", ":slash_tmp"})) {
      draft_.report.left_out(*value, "a jail always reads system folders, and has a private /tmp");
    } else if (!start.starts_with(':') && !start.empty()) {
      const bool is_relative = start.find_first_of("/~$") != 0;
      add(start, rest, reach, *value, is_relative ? folder_ : draft_.context.workspace);
      // Codex wants these in full or below :workspace_roots, so the writer may have meant either.
      if (is_relative && reach == Reach::none) add(start, rest, reach, *value);
    } else if (reach == Reach::none) {
      draft_.report.fail(*value, "names no known place", "write :workspace_roots, :root or a full path");
    } else {
      draft_.report.left_out(*value, "it names no known place");
    }
  }

  void add(std::string_view start, std::string_view rest, Reach reach, const Item& item) {
    add(start, rest, reach, item, draft_.context.workspace);
  }

  void add(std::string_view start, std::string_view rest, Reach reach, const Item& item,
           const std::string& folder) {
    if (draft_.report.error()) return;
    if (entries_.size() == kMostPathEntries)
      return draft_.report.fail(item, "makes more than 2000 paths", "name whole folders");
    const std::string text = rest == "." ? std::string(start) : std::string(start) + "/" + std::string(rest);
    const Place place = locate(text, folder, draft_.context);
    // A later profile overrides an entry that is spelled the same, unless that is a deny.
    const auto [known, is_new] = entries_.try_emplace(place.path, PathEntry{place, reach, item});
    const bool is_override =
        known->second.place.spelled == place.spelled && known->second.reach != Reach::none;
    if (is_new || reach == known->second.reach) return;
    if (reach < known->second.reach || is_override) {
      known->second = {place, reach, item};
    } else {
      draft_.report.changed(item, "does not undo " + known->second.item.shown());
    }
  }

  [[nodiscard]] Reach reach_at(std::string_view path) const {
    for (;; path = parent_view_of(path)) {
      if (const auto found = entries_.find(path); found != entries_.end()) return found->second.reach;
      if (path.size() <= 1) return Reach::none;
    }
  }

  PolicyDraft& draft_;
  const std::string& folder_;
  std::vector<std::string> roots_;
  std::map<std::string, Item> root_items_;
  std::map<std::string, PathEntry, std::less<>> entries_;
};

}  // namespace

void read_codex_files(PolicyDraft& draft, const CodexSandbox& sandbox, const std::string& folder) {
  PathEntries entries(draft, sandbox, folder);
  entries.add_base(sandbox);
  for (Section* profile : sandbox.profiles) entries.add_table(profile->table("filesystem"));
  entries.write_out();
  if (sandbox.base == CodexSandbox::Base::full_access)
    draft.report.changed(sandbox.selected_by, "opens only the workspace and the public web");
}

}  // namespace licol::policy::importing
