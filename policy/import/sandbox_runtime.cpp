// sandbox-runtime's settings.
#include <algorithm>

#include "policy/import/file_rules.h"
#include "policy/import/formats.h"
#include "policy/import/host_rules.h"

namespace licol::policy::importing {
namespace {

void read_sandbox_network(PolicyDraft& draft, Section& network) {
  for (const Item& item : network.strings("allowedDomains")) add_host(draft, Verdict::allow, item.text, item);
  if (network.peek("allowedDomains") != nullptr) note_web_ports(draft, network.item_of("allowedDomains"));
  for (const Item& item : network.strings("deniedDomains")) add_host(draft, Verdict::deny, item.text, item);
  for (const char* key : {"strictAllowlist", "allowManagedDomainsOnly"}) {
    if (network.flag(key) == true) draft.network.fallback = Verdict::deny;
  }
  network.leave_out("allowUnixSockets", "it grants nothing on Linux; see files.sockets");
  network.leave_out("allowLocalBinding", "a jail binds ports on a loopback of its own; see network.publish");
  network.leave_out("parentProxy", "see network.proxy");
}

void deny_path(PolicyDraft& draft, Protection kind, const Item& item, const std::string& folder) {
  const Context& context = draft.context;
  const Place place = locate(item.text, folder, context);
  guard(draft, kind, place, item);
  // Which folder a relative path starts from has changed between versions.
  const Place from_workspace = locate(item.text, context.workspace, context);
  if (from_workspace.path == place.path) return;
  draft.report.changed(item, "is taken both from the file's folder and from the workspace");
  guard(draft, kind, from_workspace, item);
}

void read_sandbox_files(PolicyDraft& draft, Section& files, const std::string& folder) {
  const Context& context = draft.context;
  std::vector<Place> reopened;
  for (const Item& item : files.strings("allowRead"))
    grant(draft, Access::read, reopened.emplace_back(locate(item.text, folder, context)), item);
  const auto is_reopened = [&reopened](const std::string& denied, const std::string& path) {
    return std::ranges::any_of(reopened, [&](const Place& place) {
      return is_within(place.path, denied) && is_within(path, place.path);
    });
  };
  std::string hidden;  // The highest folder that is denied but for the workspace.
  for (const Item& item : files.strings("denyRead")) {
    const Place place = locate(item.text, folder, context);
    if (holds_workspace(place, context) && is_reopened(place.path, context.workspace)) {
      note_hidden_surroundings(draft, item);
      if (hidden.empty() || place.path.size() < hidden.size()) hidden = place.path;
    } else {
      deny_path(draft, Protection::secret, item, folder);
    }
  }
  for (const Item& item : files.strings("denyWrite")) deny_path(draft, Protection::protect, item, folder);
  for (const Item& item : files.strings("allowWrite")) {
    const Place place = locate(item.text, folder, context);
    if (!hidden.empty() && (is_within(place.path, hidden) || is_within(hidden, place.path)) &&
        !is_reopened(hidden, place.path)) {
      draft.report.left_out(item, "it would let a jail read what denyRead hides");
    } else {
      grant(draft, Access::write, place, item);
    }
  }
}

std::set<std::string> read_sandbox_credentials(PolicyDraft& draft, Section& credentials,
                                               const std::string& folder) {
  const auto subject_of = [&draft](Section& entry, const char* key) {
    std::optional<Item> subject = entry.string(key);
    if (subject && subject->text.empty()) subject.reset();
    if (!subject) draft.report.fail(entry.item_of(key), "is missing", "add it, or remove the entry");
    const std::optional<Item> mode = entry.choice("mode", {"deny", "mask"});
    if (subject && mode && mode->text == "mask")
      draft.report.changed(*subject, "is withheld, not masked; see [credentials] for a stand-in");
    return subject;
  };
  for (Section* entry : credentials.tables("files")) {
    if (const auto path = subject_of(*entry, "path")) deny_path(draft, Protection::secret, *path, folder);
  }
  std::set<std::string> withheld;
  for (Section* entry : credentials.tables("envVars")) {
    const auto name = subject_of(*entry, "name");
    if (!name) continue;
    withheld.insert(name->text);
    draft.report.changed(*name, "gets no rule: a jail has it only if some environment.pass names it");
  }
  return withheld;
}

}  // namespace

std::set<std::string> read_sandbox_tables(PolicyDraft& draft, Section& sandbox, const std::string& folder) {
  read_sandbox_network(draft, sandbox.table("network"));
  read_sandbox_files(draft, sandbox.table("filesystem"), folder);
  return read_sandbox_credentials(draft, sandbox.table("credentials"), folder);
}

void read_sandbox_runtime(PolicyDraft& draft, Section& root, const std::string& /*path*/) {
  const Context& context = draft.context;
  root.set_unrelated({"$schema", "ripgrep", "bwrapPath", "socatPath", "seccomp", "windows"});
  draft.network.fallback = Verdict::deny;
  const std::vector<Item> writable = root.table("filesystem").strings("allowWrite");
  draft.is_workspace_read_only = std::ranges::none_of(writable, [&context](const Item& item) {
    return holds_workspace(locate(item.text, context.workspace, context), context);
  });
  read_sandbox_tables(draft, root, context.workspace);
  draft.report.note(0,
                    "licol's stock rules take the place of the names that sandbox-runtime always protects");
}

}  // namespace licol::policy::importing
