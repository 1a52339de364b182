#include "supervisor/conductor/commission.h"

#include "policy/harness.h"
#include "policy/keys.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/view/system.h"

namespace licol::conductor {
namespace {

constexpr const char* kLoopProgram = "/run/licol/licol-agent";

Result<> show_helper(std::string_view name, const char* place, view::Layout& layout) {
  const Fd helper = TRY(daemon::open_helper(name));
  const std::string path = TRY(read_link(AT_FDCWD, proc_path(helper.get())));
  layout.put(view::MountKind::read_only, place, path);
  return {};
}

Variables variables_for_loop(const Variables& host) {
  // The jail has only the system's descriptions of terminals, and a line editor needs little.
  const bool is_dumb = contains(std::array{"", "dumb"}, value_of(host, "TERM"));
  Variables variables{{"TERM", is_dumb ? "dumb" : "xterm"}};
  if (!value_of(host, "NO_COLOR").empty()) variables["NO_COLOR"] = "1";
  return variables;
}

// In case one of them lies among the system's libraries.
std::vector<std::string> masks_for_loop(const view::Plan& plan, const std::string& workspace,
                                        const view::Layout& layout) {
  std::set<std::string> hidden = plan.findings.unsafe;
  hidden.insert(plan.findings.secrets.begin(), plan.findings.secrets.end());
  hidden.insert(workspace);
  std::vector<std::string> masks;
  for (const std::string& path : hidden) {
    const auto covers_it = [&](const std::string& mask) { return is_within(path, mask); };
    if (layout.is_visible(path) && std::ranges::none_of(masks, covers_it)) masks.push_back(path);
  }
  return masks;
}

}  // namespace

Result<> Commission::take_keys(policy::Policy& policy, const Variables& host, Variables& variables) {
  keys = TRY(network::load_keys(policy.agent.credentials, host));
  for (auto& [name, value] : variables) network::put_stand_ins(value, keys);
  for (auto& [line, origin] : policy.verify.commands) network::put_stand_ins(line, keys);
  for (const auto& [name, key] : keys) variables.erase(name);
  return {};
}

std::string Commission::stand_in(const policy::Policy& policy) const {
  const std::string name = policy::Harness(policy.harness).list("url_keys").at(0);
  return keys.contains(name) ? keys.at(name).stand_in : value_of(policy.agent.plain_keys, name);
}

Json Commission::describe(const policy::Loop& loop) const {
  Json fields{{"provider", loop.provider.value().value},
              {"model", loop.model.value().value},
              {"mode", name_of(loop.mode.value)}};
  if (!brief.resumes.empty()) fields["resumes"] = brief.resumes;
  return fields;
}

Result<> Commission::open_transcript(const policy::Loop& loop, journal::Record& record,
                                     network::Keys other_keys) {
  Json fields = describe(loop);
  fields["task"] = brief.state.progress.task;
  record.note("agent", fields);
  if (!brief.task.empty()) record.note("prompt", {{"by", "user"}, {"text", brief.task}});
  // Or a later run's model could choose another provider, and send its key to this server.
  if (brief.occasion.flags.base_url) brief.occasion.flags.provider = loop.provider.value().value;
  other_keys.insert(keys.begin(), keys.end());
  Transcript created =
      TRY(Transcript::create(record.run(), brief.occasion, std::exchange(brief.state, {}), other_keys));
  transcript.emplace(std::move(created));
  brief.earlier_lock.reset();
  return {};
}

Result<> Commission::furnish(Cells& cells, const Furnisher& furnisher, Furniture tools) const {
  TRY(show_helper("licol-tool", kToolProgram, tools.layout));
  TRY(furnisher.furnish(*cells.tools, std::move(tools), sandbox::Duty::calls));

  view::Layout layout;
  view::add_bare_system(layout, account);
  TRY(show_helper("licol-agent", kLoopProgram, layout));
  TRY(furnisher.furnish(cells.main,
                        {layout, variables_for_loop(furnisher.host), agent_network(furnisher.policy), keys},
                        sandbox::Duty::harness));
  sandbox::JailSpec& spec = cells.main.spec;
  spec.view.masked = masks_for_loop(furnisher.plan, furnisher.policy.workspace, layout);
  spec.view.substitutes.clear();
  spec.view.runs_what_it_writes = false;
  spec.command.arguments = {kLoopProgram};
  spec.command.folder = "/";
  cells.main.sees_trees = false;
  return {};
}

}  // namespace licol::conductor
