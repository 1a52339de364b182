#include "supervisor/conductor/commission.h"

#include "policy/agent.h"
#include "policy/keys.h"
#include "policy/setup/setup.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/conductor/servers.h"
#include "supervisor/host/state.h"
#include "supervisor/view/home.h"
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

// Through a socket, a jail can have the host do what it may not.
view::Layout without_sockets(const view::Layout& layout, view::MountKind kind_of_guarded) {
  view::Layout kept;
  for (const auto& [kind, path, source] : layout.mounts()) {
    if (kind != view::MountKind::socket)
      kept.put(kind == view::MountKind::guarded ? kind_of_guarded : kind, path, source);
  }
  return kept;
}

// A fresh home, so that no tool can have left anything there that it runs.
Result<> furnish_beside_tools(Cell& cell, const Furnisher& furnisher, Furniture furniture,
                              const Account& account) {
  std::vector<std::string> linked = furnisher.plan.installations;
  std::ranges::copy(furnisher.policy.agent.shown_of_home, std::back_inserter(linked));
  view::add_fresh_home(furniture.layout, account, linked);
  furniture.network.publish.clear();
  furniture.variables["CLAUDE_PROJECT_DIR"] = furnisher.policy.workspace;
  TRY(furnisher.furnish(cell, std::move(furniture), sandbox::Duty::calls));
  return {};
}

Json settings_of(const policy::Server& server, const network::Keys& keys) {
  network::Keys named = keys;
  for (auto& [name, key] : named) key.real = "${" + name + '}';
  Json settings{{"command", server.command},
                {"environment", server.environment},
                {"url", server.url},
                {"headers", server.headers}};
  hide_keys(settings, keys);
  hide_keys(settings, named);
  return settings;
}

Result<> furnish_server(Cell& cell, const policy::Server& server, const Furnisher& furnisher,
                        Furniture furniture, const Account& account) {
  furniture.layout = without_sockets(furniture.layout, view::MountKind::guarded);
  TRY(show_helper("licol-mcp", kBridgeProgram, furniture.layout));
  const std::string home = TRY(
      view::prepare_home(account, join("servers", key_for(furnisher.policy.workspace + '\0' + server.name)),
                         furnisher.plan.installations));
  furniture.layout.put(view::MountKind::writable, view::kJailHome, home);
  furniture.network = server_network(furnisher.policy, server);
  furniture.named_server = named_server_of(server);
  furniture.variables["CLAUDE_PROJECT_DIR"] = furnisher.policy.workspace;
  for (const auto& [name, key] : furniture.keys) furniture.variables[name] = key.stand_in;
  TRY(furnisher.furnish(cell, std::move(furniture), sandbox::Duty::calls));
  return {};
}

}  // namespace

network::Keys Commission::all_keys() const {
  network::Keys all = keys;
  for (const network::Keys& own : server_keys) all.insert(own.begin(), own.end());
  return all;
}

Result<> Commission::take_keys(policy::Policy& policy, const Variables& host, Variables& variables) {
  keys = TRY(network::load_keys(policy.agent.credentials, policy, host));
  for (const policy::Server& server : policy.agent.servers) {
    network::Keys own = TRY(network::load_keys(server.credentials, policy, host));
    server_keys.push_back(std::move(own));
  }
  const network::Keys all = all_keys();
  for (auto& [name, value] : variables) network::put_stand_ins(value, all);
  for (auto& [line, origin] : policy.verify.commands) network::put_stand_ins(line, all);
  for (const auto& [name, key] : all) {
    if (!policy.credentials.contains(name)) variables.erase(name);
  }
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
  const Progress& progress = brief.state.progress;
  fields["task"] = progress.task.empty() ? progress.pending_prompt : progress.task;
  record.note("agent", fields);
  // Or a later run's model could choose another provider, and send its key to this server.
  if (brief.occasion.flags.base_url) brief.occasion.flags.provider = loop.provider.value().value;
  other_keys.merge(all_keys());
  Transcript created =
      TRY(Transcript::create(record.run(), brief.occasion, std::exchange(brief.state, {}), other_keys));
  transcript.emplace(std::move(created));
  brief.earlier_lock.reset();
  return {};
}

Result<> Commission::furnish(Cells& cells, const Furnisher& furnisher, Furniture tools) {
  for (std::size_t index = 0; const policy::Server& server : furnisher.policy.agent.servers) {
    Furniture own = tools;
    for (const auto& [name, key] : tools.keys) own.variables.erase(name);
    own.keys = server_keys.at(index);
    network::Keys known = own.keys;
    known.merge(all_keys());
    known.insert(tools.keys.begin(), tools.keys.end());
    server_settings.push_back(settings_of(server, known));
    TRY(furnish_server(*cells.servers.at(index++), server, furnisher, std::move(own), account));
  }
  if (cells.hooks) TRY(furnish_beside_tools(*cells.hooks, furnisher, tools, account));
  TRY(show_helper("licol-tool", kToolProgram, tools.layout));
  if (cells.readers) {
    Furniture reading = tools;
    reading.layout = without_sockets(tools.layout, view::MountKind::read_only);
    TRY(furnish_beside_tools(*cells.readers, furnisher, std::move(reading), account));
  }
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
