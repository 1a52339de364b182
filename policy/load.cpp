#include "policy/load.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "policy/ceiling.h"
#include "policy/collector.h"
#include "policy/harness.h"
#include "policy/merge.h"
#include "policy/paths.h"
#include "policy/plan.h"
#include "policy/setup/setup.h"
#include "policy/source_file.h"
#include "policy/text.h"
#include "policy/widening.h"
#include "policy/wildcard.h"

namespace licol::policy {
namespace {

// A file that the project or the command line names.
struct NamedFile {
  std::string path;
  std::string real;
  Author author = Author::user;
};

// The project chooses where a path leads once it has entered the workspace, under whatever name.
bool passes_through_workspace(const Context& context, std::string_view path) {
  for (; path != "/"; path = parent_of(path)) {
    const auto real = real_path(std::string(path));
    if (real && is_within(context.workspace, *real)) return true;
  }
  return context.workspace == "/";
}

Result<NamedFile> locate(const Context& context, const std::string& typed, const char* flag = "--policy") {
  if (typed.empty()) return refuse({flag}, "the path is empty", "name a file");
  const bool from_home = typed.starts_with("~/") && !context.home.empty();
  const std::string path =
      absolute_path(context.current_folder, from_home ? context.home + typed.substr(1) : typed);
  const auto real = real_path(path);
  if (!real) return tl::unexpected(real.error());
  const bool is_projects = is_within(context.workspace, path) || passes_through_workspace(context, path);
  if (path == absolute_path(context.workspace, "licol.toml") && !is_within(context.workspace, *real)) {
    return refuse({path, 0, Author::project}, "is a link that leads out of the workspace",
                  "replace it with a plain file, or pass --no-project");
  }
  return NamedFile{path, *real, is_projects ? Author::project : Author::user};
}

// A project's link may lead to a secret, and the parser's messages quote what they read.
bool may_quote_a_secret(const Context& context, const NamedFile& file, const Error& error) {
  return file.author == Author::project && error.origin.line != 0 &&
         (is_link(file.path) || !is_within(context.workspace, file.real));
}

Result<Layer> collect_named(const Context& context, const NamedFile& file, Collector& collector) {
  auto layer = collector.collect_file(file.path, file.author);
  if (layer || !may_quote_a_secret(context, file, layer.error())) return layer;
  return refuse({file.path, 0, file.author},
                "leads by a link to " + file.real + ", which is not a valid policy",
                "run `licol policy check` on that file to see why");
}

class Loader {
 public:
  Loader(const Context& context, const Flags& flags) : context_(context), flags_(flags) {
    loaded_.policy.workspace = context.workspace;
  }

  Result<Loaded> run() {
    for (const auto step :
         {&Loader::locate_policy_files, &Loader::add_stock, &Loader::add_system, &Loader::add_user,
          &Loader::add_harness, &Loader::add_outer_projects, &Loader::add_project, &Loader::add_settings,
          &Loader::add_servers, &Loader::add_profiles, &Loader::add_policy_files, &Loader::add_flags,
          &Loader::add_plan, &Loader::lift_stock_rules, &Loader::add_harness_hosts, &Loader::add_ceiling,
          &Loader::apply_own_agent, &Loader::hide_key_files, &Loader::protect_pinned}) {
      if (auto done = (this->*step)(); !done) return tl::unexpected(done.error());
    }
    return std::move(loaded_);
  }

 private:
  // A file that is named twice counts at its last place, so that it is one thing to trust.
  Result<void> locate_policy_files() {
    for (const std::string& typed : flags_.policy_files) {
      auto file = locate(context_, typed);
      if (!file) return tl::unexpected(file.error());
      std::erase_if(policy_files_, [&file](const NamedFile& other) { return is_same(other, *file); });
      policy_files_.push_back(std::move(*file));
    }
    return {};
  }

  Result<void> add_stock() { return add(collector_.collect_profile({"default", {}})); }

  Result<void> add_system() {
    if (context_.system_config.empty()) return {};
    const auto paths = list_policy_files(context_.system_config + "/policy.d");
    if (!paths) return tl::unexpected(paths.error());
    for (const std::string& path : *paths) {
      if (auto added = add(collector_.collect_file(path, Author::administrator)); !added) return added;
    }
    return {};
  }

  Result<void> add_user() {
    if (context_.user_config.empty()) return {};
    for (const std::string& path : {context_.user_config + "/policy.toml", context_.repository_policy}) {
      if (path.empty() || !may_exist(path)) continue;
      if (auto added = add(collector_.collect_file(path, Author::user)); !added) return added;
    }
    return {};
  }

  // A jail can make a repository in a subfolder, which is then the workspace of a run that starts there. The
  // project round it must go on tightening.
  Result<void> add_outer_projects() {
    if (flags_.no_project) return {};
    for (std::string folder = context_.workspace; folder != "/";) {
      folder = std::string(parent_of(folder));
      const std::string path = absolute_path(folder, "licol.toml");
      if (!is_plain_file_of_owner(path, context_.workspace)) continue;
      Context outer = context_;
      outer.workspace = folder;
      auto layer = Collector(outer, loaded_).collect_file(path, Author::project);
      if (layer) std::ignore = remove_widening(*layer, loaded_.policy);
      if (auto added = add(std::move(layer)); !added) return added;
    }
    return {};
  }

  Result<void> add_project() {
    const std::string path = absolute_path(context_.workspace, "licol.toml");
    if (flags_.no_project || !may_exist(path)) return {};
    const auto file = locate(context_, path);
    if (!file) return tl::unexpected(file.error());
    const auto is_it = [&file](const NamedFile& other) { return is_same(other, *file); };
    if (std::any_of(policy_files_.begin(), policy_files_.end(), is_it)) return {};
    return add_named(*file);
  }

  // The user's, and then the project's.
  std::vector<Origin> setup_files(const std::string& users,
                                  std::initializer_list<const char*> projects) const {
    if (!flags_.reads_setup) return {};
    std::vector<Origin> files;
    if (!is_within(context_.workspace, users)) files.push_back({users, 0, Author::user});
    for (const char* name : projects) {
      if (!flags_.no_project) files.push_back({absolute_path(context_.workspace, name), 0, Author::project});
    }
    std::erase_if(files, [](const Origin& file) { return !may_exist(file.file); });
    return files;
  }

  Result<std::string> read_setup_file(const Origin& file) {
    const auto real = real_path(file.file);
    if (!real) return tl::unexpected(real.error());
    // It could lead to a secret, and messages quote what they read.
    if (file.author == Author::project &&
        (!is_within(context_.workspace, *real) || !real->ends_with(".json")))
      return refuse(file, "is a link to " + *real, "replace it with a plain file, or pass --no-project");
    loaded_.policy.sources.insert(loaded_.policy.sources.end(), {file.file, *real});
    return read_policy_file(*real, file);
  }

  Result<void> add_settings() {
    for (const Origin& file : setup_files(context_.home + "/.claude/settings.json",
                                          {".claude/settings.json", ".claude/settings.local.json"})) {
      auto settings = read_setup_file(file).and_then(
          [&](const std::string& text) { return read_settings(text, file, context_); });
      if (!settings) return tl::unexpected(settings.error());
      std::ranges::move(settings->notices, std::back_inserter(loaded_.notices));
      Layer tightening = settings->layer;
      Widening widening{file.file, remove_widening(tightening, loaded_.policy)};
      for (const Hook& hook : settings->hooks) widening.entries.push_back(describe(hook));
      std::ranges::sort(widening.entries);
      // What the user has granted to another program is not granted to this one.
      const bool is_users = file.author == Author::user;
      const bool is_trusted = !is_users && (widening.entries.empty() || sort_by_trust(std::move(widening)));
      merge(loaded_.policy, is_trusted ? std::move(settings->layer) : std::move(tightening));
      if (is_users || is_trusted)
        std::ranges::move(settings->hooks, std::back_inserter(loaded_.policy.agent.hooks));
    }
    return {};
  }

  Result<void> add_servers() {
    std::vector<Server>& taken = loaded_.policy.agent.servers;
    for (const Origin& file : setup_files(context_.user_config + "/mcp.json", {".mcp.json"})) {
      const auto text = read_setup_file(file);
      if (!text) loaded_.notices.push_back("no MCP server is taken from " + describe(text.error()));
      std::vector<Server> servers = text ? read_servers(*text, file, loaded_.notices) : std::vector<Server>{};
      Widening widening{file.file};
      for (const Server& server : servers) widening.entries.push_back(describe(server, loaded_.policy));
      std::ranges::sort(widening.entries);
      if (servers.empty() || (file.author == Author::project && !sort_by_trust(std::move(widening))))
        continue;
      for (Server& server : servers) {
        std::erase_if(taken, [&](const Server& earlier) { return earlier.name == server.name; });
        taken.push_back(std::move(server));
      }
    }
    return {};
  }

  Result<void> add_harness() {
    if (flags_.harness.empty()) return {};
    return add(collector_.collect_profile({flags_.harness, {"wrap", 0, Author::user}}));
  }

  Result<void> add_harness_hosts() {
    if (flags_.is_own_agent) {
      grant_users_setup(loaded_.policy, context_);
      return settle_own_agent(loaded_.policy, context_, flags_).map([&] {
        settle_servers(loaded_, context_);
      });
    }
    return flags_.harness.empty() ? Result<void>{} : settle_agent(loaded_.policy, context_, flags_);
  }

  // A plan's commands run in the jails, so only its hosts widen.
  Result<void> add_plan() {
    if (!flags_.plan) return {};
    const auto file = locate(context_, *flags_.plan, "--plan");
    if (!file) return tl::unexpected(file.error());
    const Origin origin{file->path, 0, file->author};
    auto steps = read_policy_file(file->real, origin).and_then([&](const std::string& text) {
      return read_plan(text, origin, context_);
    });
    if (!steps && may_quote_a_secret(context_, *file, steps.error()))
      return refuse(origin, "leads by a link to " + file->real + ", which is not a valid plan",
                    "name that file itself to see why");
    if (!steps) return tl::unexpected(steps.error());
    Policy& policy = loaded_.policy;
    policy.sources.insert(policy.sources.end(), {file->path, file->real});
    policy.plan = std::move(*steps);
    Widening widening{file->real, {}};
    for (const PlanStep& step : policy.plan) {
      for (const auto& host : step.net)
        widening.entries.push_back(fmt::format("step {}: net = {}", quote(step.name), quote(host.value)));
    }
    std::ranges::sort(widening.entries);
    if (file->author != Author::project || widening.entries.empty()) return {};
    widening.is_plan = true;
    if (!sort_by_trust(std::move(widening))) {
      for (PlanStep& step : policy.plan) step.net.clear();
    }
    return {};
  }

  Result<void> apply_own_agent() { return flags_.is_own_agent ? apply_loop(loaded_.policy) : Result<void>{}; }

  Result<void> protect_pinned() {
    Policy& policy = loaded_.policy;
    policy.files.protect.insert(policy.files.protect.end(), policy.verify.pinned.begin(),
                                policy.verify.pinned.end());
    return {};
  }

  Result<void> add_profiles() {
    for (const std::string& name : flags_.profiles) {
      if (auto added = add(collector_.collect_profile({name, {"--profile", 0, Author::user}})); !added)
        return added;
    }
    return {};
  }

  Result<void> add_policy_files() {
    for (const NamedFile& file : policy_files_) {
      if (auto added = add_named(file); !added) return added;
    }
    return {};
  }

  Result<void> add_flags() {
    auto layer = read_flags(flags_, context_);
    if (layer) loaded_.notices.insert(loaded_.notices.end(), layer->notices.begin(), layer->notices.end());
    return add(std::move(layer));
  }

  Result<void> lift_stock_rules() {
    Policy& policy = loaded_.policy;
    lift(policy.network.lift, policy.network.ask, [](const std::string& rule) { return rule; });
    lift(policy.commands.lift, policy.commands.ask, [](const CommandEntry& entry) { return entry.rule; });
    return {};
  }

  template <typename Entry, typename Text>
  void lift(const std::vector<Setting<std::string>>& lifts, std::vector<Setting<Entry>>& rules,
            const Text& text_of) {
    const auto names = [&](const Setting<std::string>& lifted, const Setting<Entry>& rule) {
      return rule.origin.author == Author::stock &&
             (lifted.value == "*" || lifted.value == text_of(rule.value));
    };
    for (const auto& lifted : lifts) {
      if (std::any_of(rules.begin(), rules.end(), [&](const auto& rule) { return names(lifted, rule); }))
        continue;
      loaded_.notices.push_back(fmt::format("{}: {} lifts nothing; `licol policy show` lists the stock rules",
                                            describe(lifted.origin), excerpt(lifted.value)));
    }
    for (const auto& lifted : lifts)
      std::erase_if(rules, [&](const auto& rule) { return names(lifted, rule); });
  }

  Result<void> add_ceiling() {
    const std::string path = context_.system_config + "/ceiling.toml";
    if (context_.system_config.empty() || !may_exist(path)) return {};
    const auto ceiling = collector_.read_file(path, Author::ceiling);
    if (!ceiling) return tl::unexpected(ceiling.error());
    return apply_ceiling(*ceiling, loaded_);
  }

  Result<void> hide_key_files() {
    for (const auto& [name, credential] : all_credentials(loaded_.policy)) {
      if (credential.file.empty()) continue;
      const std::string real = real_path(credential.file).value_or(credential.file);
      auto list = NameList::compile({{literal_pattern(real), credential.origin}}, {"/", context_.home, "/"});
      if (!list) return tl::unexpected(list.error());
      loaded_.policy.files.secret.push_back(std::move(*list));
    }
    return {};
  }

  Result<void> add_named(const NamedFile& file) {
    auto layer = collect_named(context_, file, collector_);
    if (!layer || file.author != Author::project) return add(std::move(layer));
    Layer tightening = *layer;
    Widening widening{file.real, remove_widening(tightening, loaded_.policy)};
    if (widening.entries.empty()) return add(std::move(layer));
    return add(sort_by_trust(std::move(widening)) ? std::move(*layer) : std::move(tightening));
  }

  // Returns whether it is trusted.
  bool sort_by_trust(Widening widening) {
    const bool trusted = context_.is_trusted && context_.is_trusted(widening);
    (trusted ? loaded_.trusted : loaded_.untrusted).push_back(std::move(widening));
    return trusted;
  }

  Result<void> add(Result<Layer> layer) {
    if (!layer) return tl::unexpected(layer.error());
    merge(loaded_.policy, std::move(*layer));
    return {};
  }

  static bool is_same(const NamedFile& one, const NamedFile& other) {
    return one.real == other.real && one.author == other.author;
  }

  const Context& context_;
  const Flags& flags_;
  Loaded loaded_;
  Collector collector_{context_, loaded_};
  std::vector<NamedFile> policy_files_;
};

}  // namespace

Result<Loaded> load(const Context& context, const Flags& flags) {
  auto loaded = Loader(context, flags).run();
  if (flags.no_project || (loaded && !loaded->policy.ci.runner.value)) return loaded;
  // The layer that says so may come after the project's, which on a runner must not even be able to fail.
  Flags on_runner = flags;
  on_runner.no_project = true;
  auto without_project = Loader(context, on_runner).run();
  return without_project && without_project->policy.ci.runner.value ? without_project : loaded;
}

Result<void> check_file(const Context& context, const std::string& path) {
  const auto file = locate(context, path);
  if (!file) return tl::unexpected(file.error());
  Loaded unused;
  Collector collector(context, unused);
  if (file->path == absolute_path(context.system_config, "ceiling.toml")) {
    return collector.read_file(file->path, Author::ceiling).and_then(check_ceiling_keys);
  }
  const auto layer = collect_named(context, *file, collector);
  if (!layer) return tl::unexpected(layer.error());
  return {};
}

}  // namespace licol::policy
