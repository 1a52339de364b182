// `licol allow`: what a run does with a grant that comes while it goes on. The sender has held it against the
// ceiling.
#include <nlohmann/json.hpp>

#include "supervisor/run/enforcement.h"
#include "supervisor/run/run.h"
#include "supervisor/run/runner_isolation.h"

namespace licol {

Result<std::vector<ssh::Host>> Run::find_ssh_hosts(
    const std::vector<policy::Setting<std::string>>& entries) const {
  const IsWritable is_writable = [&](const std::string& real) {
    return is_within(real, spec_.policy.workspace) || plan_.layout.is_writable(real) ||
           (enforcement_ && enforcement_->was_granted_for_writing(real));
  };
  std::vector<ssh::Host> hosts;
  for (const auto& entry : entries) {
    ssh::Host host = TRY(ssh::find_host(entry, spec_.account, spec_.host_variables, is_writable));
    hosts.push_back(std::move(host));
  }
  return hosts;
}

Result<> Run::grant_network(const policy::Network& added) {
  for (JailHandle* jail : jails_.all()) {
    policy::Network own = added;
    if (!jail->late_grants.publishes) own.publish.clear();
    if (!jail->late_grants.hosts || own.allow.size() + own.host_ports.size() + own.publish.size() == 0)
      continue;
    TRY(jail->gateway->widen(own, jail->confinement.init, *jail->network_events, *jail->ns_helper));
  }
  enforcement_->note_published(added.publish);
  return {};
}

Result<std::string> Run::grant(const policy::Setting<std::string>& entry) {
  const std::string& flag = entry.origin.file;
  if (phase_ != Phase::command) return fail("run {} is ending", journal().run().id);
  policy::Network added;
  std::string remark;
  if (flag == "--read" || flag == "--write" || flag == "--socket") {
    const auto kind = flag == "--read"    ? policy::GrantKind::read
                      : flag == "--write" ? policy::GrantKind::write
                                          : policy::GrantKind::socket;
    const auto vet = [&](const view::ViewPlan& later) -> Result<> {
      if (spec_.policy.ci.runner.value)
        TRY(check_runner_is_out_of_reach(spec_.policy, later, jails_, spec_.host_variables));
      return approvals::vet_reviewer(spec_.policy, later.layout, spec_.host_variables)
          .map([](const auto& /*reviewer*/) {});
    };
    remark = TRY(enforcement_->grant_path(kind, entry, spec_.context, vet, notify_));
  } else if (flag == "--ssh") {
    if (!filters_ssh())
      return fail("run {} has no filter for ssh; start it again with --ssh", journal().run().id);
    const std::vector<ssh::Host> hosts = TRY(find_ssh_hosts({entry}));
    TRY(ssh::add_to_network(hosts.front(), spec_.policy, added));
    TRY(grant_network(added));
    TRY(ssh_agent_->add_hosts(hosts));
  } else {
    (flag == "--net" ? added.allow : flag == "--publish" ? added.publish : added.host_ports).push_back(entry);
    TRY(grant_network(added));
  }
  journal().note("grant", {{"option", flag}, {"target", entry.value}});
  return remark;
}

}  // namespace licol
