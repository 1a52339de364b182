#include "supervisor/wrap/wrapping.h"

#include <fnmatch.h>

#include <fmt/format.h>

#include "policy/agent.h"
#include "policy/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/guard/covers.h"
#include "supervisor/host/messages.h"
#include "supervisor/view/home.h"
#include "supervisor/view/system.h"
#include "supervisor/wrap/guard_hooks.h"
#include "supervisor/wrap/project_settings.h"
#include "supervisor/wrap/settings_copy.h"
#include "supervisor/wrap/shared_home.h"

namespace licol::wrap {
namespace {

// Without the folders in which a tool could put a program for the harness to find.
std::string safe_path(const std::string& path, const view::Layout& layout, const std::string& workspace) {
  std::vector<std::string_view> kept = split(path, ":");
  std::erase_if(kept, [&](std::string_view entry) {
    if (!entry.starts_with('/')) return true;
    const Resolved folder = resolve_as_far_as_possible(std::string(entry));
    return !layout.is_visible(folder.path) || layout.is_writable(folder.path) ||
           view::link_made_by_a_jail(folder, layout, workspace) != nullptr;
  });
  return kept.empty() ? "/usr/bin:/bin" : fmt::format("{}", fmt::join(kept, ":"));
}

// Returns its path, once the layout shows it and all that it loads.
Result<std::string> show_program(const std::string& written, const std::string& path,
                                 const policy::Policy& policy, const std::string& home,
                                 view::Layout& layout) {
  std::vector<std::string> places{written.starts_with("~/") ? home + written.substr(1) : written};
  if (!places.front().starts_with('/')) {
    places.clear();
    for (const std::string_view folder : split(path, ":")) places.push_back(join(folder, written));
  }
  const auto found =
      std::ranges::find_if(places, [](const std::string& place) { return access(place.c_str(), X_OK) == 0; });
  if (found == places.end())
    return fail("{} is not on PATH outside the workspace; install it there first", written);
  const Resolved program = TRY(resolve(*found));
  constexpr std::string_view kPackages = "/node_modules";
  const std::size_t packages = program.path.find(std::string(kPackages) + '/');
  const std::string shown =
      packages == std::string::npos ? program.path : program.path.substr(0, packages + kPackages.size());
  if (layout.is_writable(shown) || view::link_made_by_a_jail(program, layout, policy.workspace) != nullptr)
    return fail("a jail can change {}; install the harness outside the workspace and every writable folder",
                *found);
  layout.show(view::MountKind::read_only, shown);
  layout.add_links(program.links);
  return *found;
}

Result<> cover_shells(const Shells& shells, view::Layout& layout) {
  const Fd shim = TRY(daemon::open_helper("licol-shim"));
  const std::string path = TRY(read_link(AT_FDCWD, proc_path(shim.get())));
  layout.put(view::MountKind::read_only, guard::kShimProgram, path);
  for (const std::string& shell : shells.paths) layout.put(view::MountKind::read_only, shell, path);
  return {};
}

}  // namespace

Result<Wrapping> Wrapping::prepare(const std::string& name, policy::Policy& policy,
                                   const policy::Context& context, const Session& session,
                                   Variables& variables) {
  Wrapping wrapping(name, policy, session);
  // A harness remembers which key the user has agreed to.
  wrapping.keys_ = TRY(network::load_keys(policy.agent.credentials, policy, session.variables, name));
  for (auto& [variable, value] : variables) network::put_stand_ins(value, wrapping.keys_);
  for (const auto& [variable, host] : wrapping.harness().pairs("keys")) {
    if (!policy.credentials.contains(variable)) variables.erase(variable);
  }
  for (auto& [line, origin] : policy.verify.commands) network::put_stand_ins(line, wrapping.keys_);
  for (const auto& [variable, key] : wrapping.keys_) variables.erase(variable);

  const auto settings = project_settings(wrapping.harness(), context);
  const bool on_runner = policy.ci.runner.value;
  wrapping.is_trusted_ =
      settings && (settings->entries.empty() || (!on_runner && context.is_trusted(*settings)));
  if (!settings) say("{}, so it is left out", settings.error().message);
  if (settings && !wrapping.is_trusted_)
    say("{} is not trusted{}", settings->file,
        on_runner ? " on a runner, so it is left out" : ", so it is left out; `licol trust` shows it");
  return wrapping;
}

std::string Wrapping::filled_in(std::string text) const {
  const std::array<std::pair<std::string_view, std::string>, 4> values{
      {{"{url}", policy_->agent.base_url ? policy_->agent.base_url->value : ""},
       {"{workspace}", policy_->workspace},
       {"{permissions}", protocol::to_text(policy_->agent.harness_rules)},
       {"{quoted_workspace}", policy::quote(policy_->workspace)}}};
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto* found = std::ranges::find_if(
        values, [&](const auto& value) { return text.compare(at, value.first.size(), value.first) == 0; });
    if (found == values.end()) continue;
    text.replace(at, found->first.size(), found->second);
    at += found->second.size() - 1;
  }
  return text;
}

Variables Wrapping::harness_variables(const Furniture& tools) const {
  Variables variables = tools.variables;
  for (const auto& [name, key] : tools.keys) variables.erase(name);
  variables["PATH"] = safe_path(variables["PATH"], tools.layout, policy_->workspace);
  for (const std::string& pattern : harness().list("pass")) {
    for (auto [name, value] : session_->variables) {
      if (fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
      network::put_stand_ins(value, keys_);
      network::put_stand_ins(value, tools.keys);
      variables[name] = value;
    }
  }
  for (const auto& [name, value] : harness().pairs("set")) variables.emplace(name, filled_in(value));
  if (const std::string name = harness().text("url_variable"); !name.empty() && policy_->agent.base_url)
    variables[name] = policy_->agent.base_url->value;
  for (const auto& [name, value] : policy_->agent.plain_keys) variables[name] = value;
  for (const auto& [name, key] : keys_) variables[name] = key.stand_in;
  return variables;
}

std::vector<std::string> Wrapping::command(const std::string& program,
                                           const std::vector<std::string>& arguments) const {
  std::vector<std::string> words{program};
  if (arguments.empty() || !contains(harness().list("plain_commands"), arguments.front())) {
    for (const char* key : {"arguments", is_trusted_ ? "trusted_arguments" : "untrusted_arguments",
                            policy_->agent.base_url ? "url_arguments" : ""}) {
      for (const std::string& word : harness().list(key)) words.push_back(filled_in(word));
    }
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

Result<std::string> Wrapping::fill_home(const view::Plan& plan, const Account& owner, Furniture& tools) {
  const Account& account = session_->account;
  const std::string home = TRY(view::prepare_harness_home(owner, plan.home, name_, plan.installations));
  const std::string shared_home =
      resolve_as_far_as_possible(
          fmt::format("{}/{}/harnesses/{}", account.state_folder, account.homes_folder, name_))
          .path;
  logins_ = TRY(Logins::open(*policy_, account, name_, shared_home));
  std::set<std::string> seeds = logins_.files();
  for (const std::string& seed : harness().list("seed")) seeds.insert(seed);
  setup_.add_seeds_of(shared_home, seeds);
  if (owner.homes_folder == account.homes_folder) {
    seeds.merge(setup_.files());
    TRY(inherit_shared_home(harness(), {shared_home, home, policy_->workspace, plan.had_home, seeds}));
  }
  TRY(setup_.link_folders(harness(), home, plan.home, tools.layout));

  network::Keys known = tools.keys;
  known.insert(keys_.begin(), keys_.end());
  SettingsCopier copier(*policy_, *plan.replacer, std::move(known), keys_);
  TRY(setup_.copy_files(
      harness(), home, [&](const std::string& relative, const std::string& real, std::string text) {
        // Codex keeps its trust in a hook under the path of the hook's file, and skips one that it has none
        // in.
        for (const std::string& file : harness().list("hooks")) {
          for (const std::string& users : {account.home, value_of(session_->variables, "HOME")})
            replace_all(text, join(users, file) + ':', join(view::kJailHome, file) + ':');
        }
        std::set<std::string> stand_ins =
            is_within(real, shared_home) ? logins_.put_stand_ins(relative, text) : std::set<std::string>{};
        return copier.copy_of(join(is_within(real, shared_home) ? shared_home : account.home, relative),
                              std::move(text), std::move(stand_ins));
      }));
  copier.report();
  if (policy_->agent.base_url) {
    // Each is there already, as a rule.
    for (const auto& [name, text] : harness().pairs("url_seed"))
      std::ignore = create_file(AT_FDCWD, join(home, name), text, 0600);
  }
  TRY(logins_.write_files(home));
  return home;
}

Result<Shells> Wrapping::furnish(Cells& cells, const Furnisher& furnisher, Furniture tools,
                                 const std::vector<std::string>& arguments, const Account& owner_of_home) {
  TRY(check_guard_hooks(*policy_, furnisher.plan, session_->account.home, setup_.guards_files()));
  const Account& account = session_->account;
  Variables variables = harness_variables(tools);
  // Tools see it too, as harnesses run parts of themselves through the shell.
  const std::string program =
      TRY(show_program(harness().text("program"), variables["PATH"], *policy_, account.home, tools.layout));
  Furniture agent{tools.layout, std::move(variables), agent_network(*policy_)};
  Shells shells{find_shells(tools.layout, tools.variables["PATH"]), is_shell_script(program)};
  TRY(cover_shells(shells, agent.layout));
  for (const auto& [name, key] : keys_) shells.stand_ins.push_back(key.stand_in);

  agent.layout.put(view::MountKind::writable, view::kJailHome,
                   TRY(fill_home(furnisher.plan, owner_of_home, tools)));
  agent.keys = keys_;
  agent.logins = logins_.for_gateway();
  if (policy_->agent.base_url) {
    for (const auto& [name, text] : harness().pairs("url_files"))
      agent.layout.put(view::MountKind::text, join("/run/licol/harness", name), filled_in(text));
  }
  const bool shares_scratch = !tools.layout.is_visible("/tmp");  // Or both have the host's.
  if (shares_scratch) agent.layout.put(view::MountKind::lent, "/tmp");

  only_logs_in_ = !arguments.empty() && contains(harness().list("login_commands"), arguments.front());
  std::vector<std::string> words = command(program, arguments);
  for (std::string& word : words) {
    network::put_stand_ins(word, keys_);
    network::put_stand_ins(word, tools.keys);
  }
  shells.of_harness = TRY(furnisher.furnish(cells.main, std::move(agent), sandbox::Duty::harness));
  shells.of_tools = TRY(furnisher.furnish(*cells.tools, std::move(tools), sandbox::Duty::calls));
  cells.main.spec.command.arguments = std::move(words);
  cells.main.spec.view.runs_what_it_writes = false;
  if (shares_scratch) cells.tools->spec.view.lends = "/tmp";
  return shells;
}

Result<> Wrapping::make_shared_folders(const sandbox::JailRoot& tools) const {
  const Fd scratch = TRY(tools.open(parent_of(kSharedFolder), O_PATH | O_DIRECTORY));
  for (const std::string& relative : harness().list("shared"))
    TRY(view::force_folder(scratch, join(name_of(kSharedFolder), relative)));
  return {};
}

}  // namespace licol::wrap
