// `licol allow`: widens a run while it goes on.
#include <fcntl.h>

#include <algorithm>

#include "policy/load/load.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/approvals/approval_queue.h"
#include "supervisor/cli/commands.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/host/state.h"
#include "supervisor/run/host_access.h"

namespace licol {
namespace {

Result<journal::StoredRun> find_running(const Account& account, const std::string& workspace,
                                        const std::string& name) {
  if (!name.empty()) return journal::find_run(account, workspace, name);
  std::vector<journal::StoredRun> runs = journal::list_runs(account, workspace);
  std::erase_if(runs, [](const journal::StoredRun& run) { return !journal::supervisor_of(run); });
  if (runs.empty()) return fail("nothing is running in {}; give these options to the next run", workspace);
  if (runs.size() > 1)
    return fail("{} runs are going on in {}; name one, as `licol runs` lists them", runs.size(), workspace);
  return runs.front();
}

struct Grant {
  std::string key;
  policy::Setting<std::string> entry;
};

// Loading a policy with them has checked each, expanded it, and held it against the ceiling.
std::vector<Grant> grants_in(const policy::Policy& policy) {
  std::vector<Grant> grants;
  for (const auto& [key, entries] :
       {std::pair("files.write", &policy.files.write), std::pair("files.read", &policy.files.read),
        std::pair("files.sockets", &policy.files.sockets), std::pair("network.allow", &policy.network.allow),
        std::pair("network.publish", &policy.network.publish),
        std::pair("network.host_ports", &policy.network.host_ports),
        std::pair("ssh.allow", &policy.ssh.allow)}) {
    for (const auto& entry : *entries) {
      if (entry.origin.file.starts_with("--")) grants.push_back({key, entry});
    }
  }
  return grants;
}

}  // namespace

Result<int> widen_run(UserSession& session, const Invocation& invocation) {
  const policy::Context here = TRY(enter_project(invocation.project, session.account, session.variables));
  const journal::StoredRun run = TRY(find_running(session.account, here.workspace, invocation.history.run));
  const std::string workspace = TRY(read_link(AT_FDCWD, run.workspace_link()));
  const policy::Context context =
      TRY(enter_project({.workspace = workspace}, session.account, session.variables));
  policy::Flags flags = invocation.project.flags;
  flags.given[policy::kNoProjectFlag] = {"true"};
  const policy::Loaded loaded = TRY(policy::load(context, flags));
  for (const std::string& notice : loaded.notices) say_line(notice);
  const std::vector<Grant> grants = grants_in(loaded.policy);
  if (grants.empty())
    return fail("name a grant, such as `licol allow --read ~/notes`; see `licol allow --help`");

  for (const auto& [key, entry] : grants) {
    approvals::ApprovalMessage message{.flag = MessageText(entry.origin.file)};
    if (entry.value.copy(message.granted.data(), message.granted.size()) == message.granted.size())
      return fail("{} is too long", entry.value);
    const std::string ticket = ticket_for(session.account, workspace, entry.origin.file, entry.value);
    TRY(make_private_folders(parent_of(ticket)));
    TRY(open_at(AT_FDCWD, ticket, O_WRONLY | O_CREAT, 0600));
    auto reply = approvals::send_message(run, message);
    unlink(ticket.c_str());
    if (failed_with(reply, ENOENT)) return fail("run {} has ended", run.id);
    const std::string remark = TRY(std::move(reply));
    say("run {} has {} {}{}", run.id, entry.origin.file, entry.value, remark.empty() ? "" : "; " + remark);
    if (!invocation.always) continue;
    std::string written = entry.value;
    if (key.starts_with("files.")) replace_all(written, "$", "$$");
    TRY(approvals::save_always(context.repository_policy, workspace, {key, written}));
  }
  if (invocation.always) say("saved in {}", context.repository_policy);
  return 0;
}

}  // namespace licol
