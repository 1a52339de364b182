#include "policy/load/load.h"

#include <fcntl.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "policy/extensions/extensions.h"
#include "policy/files/name_rules.h"
#include "policy/load/layer_reader.h"
#include "policy/network/agent_network.h"
#include "policy/options/ceiling.h"
#include "policy/options/merge.h"
#include "policy/options/plan.h"
#include "policy/options/widening.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/source_file.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"

namespace licol::policy {
namespace {

// A file that the project or the command line names, and whose it is.
struct NamedFile {
  std::string path;
  std::string real;
  Author author = Author::user;

  [[nodiscard]] bool is_same(const NamedFile& other) const {
    return real == other.real && author == other.author;
  }
};

// The project chooses where a path leads once it has entered the workspace, under whatever name.
bool passes_through_workspace(const Context& context, std::string_view path) {
  for (; path != "/"; path = parent_view_of(path)) {
    const auto real = real_path(std::string(path));
    if (real && is_within(*real, context.workspace)) return true;
  }
  return context.workspace == "/";
}

// `flag` is blamed for an empty path.
Result<NamedFile> locate_file(const Context& context, const std::string& typed,
                              const char* flag = "--policy") {
  if (typed.empty()) return refuse({flag}, "the path is empty", "name a file");
  const bool from_home = typed.starts_with("~/") && !context.home.empty();
  const std::string path =
      absolute_path(context.current_folder, from_home ? context.home + typed.substr(1) : typed);
  const auto real = TRY(real_path(path));
  const bool is_projects = is_within(path, context.workspace) || passes_through_workspace(context, path);
  if (path == absolute_path(context.workspace, "licol.toml") && !is_within(real, context.workspace)) {
    return refuse({path, 0, Author::project}, "is a link that leads out of the workspace",
                  "replace it with a plain file, or pass --no-project");
  }
  return NamedFile{path, real, is_projects ? Author::project : Author::user};
}

// A project's link may lead to a secret, and the parser's messages quote what they read.
bool may_quote_a_secret(const Context& context, const NamedFile& file, const Error& error) {
  return file.author == Author::project && error.line != 0 &&
         (is_link(file.path) || !is_within(file.real, context.workspace));
}

Result<Layer> collect_named(const Context& context, const NamedFile& file, LayerReader& layer_reader) {
  auto layer = layer_reader.collect_file(file.path, file.author);
  if (layer || !may_quote_a_secret(context, file, layer.error())) return layer;
  return refuse({file.path, 0, file.author},
                "leads by a link to " + file.real + ", which is not a valid policy",
                "run `licol policy check` on that file to see why");
}

template <typename Value>
void lift_stock_rules(const std::vector<Setting<std::string>>& lifts, std::vector<Setting<Value>>& rules,
                      std::vector<std::string>& notices) {
  const auto names = [](const Setting<std::string>& lifted, const Setting<Value>& rule) {
    return rule.origin.author == Author::stock &&
           (lifted.value == "*" || lifted.value == text_of_entry(rule));
  };
  for (const auto& lifted : lifts) {
    if (std::ranges::any_of(rules, [&](const auto& rule) { return names(lifted, rule); })) continue;
    notices.push_back(fmt::format("{}: {} lifts nothing; `licol policy show` lists the stock rules",
                                  describe(lifted.origin), excerpt(lifted.value)));
  }
  for (const auto& lifted : lifts)
    std::erase_if(rules, [&](const auto& rule) { return names(lifted, rule); });
}

Result<> hide_key_files(Policy& policy, const Context& context) {
  for (const auto& [name, credential] : all_credentials(policy)) {
    if (!credential.is_in_file() || credential.place.empty()) continue;
    const std::string real = real_path(credential.place).value_or(credential.place);
    auto list =
        TRY(NameList::compile({{literal_pattern(real), credential.origin}}, {"/", context.home, "/"}));
    policy.files.secret.push_back(std::move(list));
  }
  return {};
}

// A workspace's path is free of links. Only root's count, such as /home on some systems, as a user could
// point their own anywhere.
std::string through_roots_links(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::string real = path;
  for (int links = 0; links < kMostLinks; ++links) {
    std::string link = "/";
    const std::vector<std::string_view> names = split(real, "/");
    if (std::ranges::none_of(names, [&](std::string_view name) { return is_link(link = join(link, name)); }))
      break;
    const auto target = read_link(AT_FDCWD, link);
    if (!target || examine(AT_FDCWD, parent_of(link)).value_or(Status{.user = 1}).user != 0 ||
        examine(AT_FDCWD, link).value_or(Status{.user = 1}).user != 0)
      break;
    real = join(absolute_path(parent_of(link), *target), relative_to(real, link));
  }
  return real;
}

// The names at the top of the workspace, in the folders there, and in the current folder.
std::set<std::string> names_near_top(const Context& context) {
  constexpr std::size_t kMostFolders = 32;
  constexpr std::uint64_t kLargestFolderBytes = 16 << 10;
  std::set<std::string> names;
  std::set<std::string> folders;
  for (FolderEntry& entry : entries_in(AT_FDCWD, context.workspace)) {
    if (entry.type == S_IFDIR && !entry.name.starts_with('.') && !contains(kDependencyFolders, entry.name))
      folders.insert(join(context.workspace, entry.name));
    names.insert(std::move(entry.name));
  }
  while (folders.size() > kMostFolders) folders.erase(std::prev(folders.end()));
  if (context.current_folder != context.workspace) folders.insert(context.current_folder);
  for (const std::string& folder : folders) {
    if (examine(AT_FDCWD, folder).value_or(Status{}).size > kLargestFolderBytes) continue;
    for (FolderEntry& entry : entries_in(AT_FDCWD, folder)) names.insert(std::move(entry.name));
  }
  return names;
}

class Loader {
 public:
  Loader(const Context& context, const Flags& flags) : context_(context), flags_(flags) {
    loaded_.policy.workspace = context.workspace;
    if (flags.signing_key) loaded_.policy.signing_key = {*flags.signing_key, {"--sign", 0, Author::user}};
  }

  Result<Loaded> run() {
    for (const auto step :
         {&Loader::locate_policy_files, &Loader::add_stock, &Loader::add_detected, &Loader::add_system,
          &Loader::add_user, &Loader::add_harness, &Loader::add_outer_projects, &Loader::add_project,
          &Loader::add_setup, &Loader::add_profiles, &Loader::add_policy_files, &Loader::add_flags,
          &Loader::add_plan, &Loader::finalize_before_ceiling, &Loader::add_ceiling,
          &Loader::finalize_after_ceiling}) {
      TRY((this->*step)());
    }
    return std::move(loaded_);
  }

 private:
  // A file that is named twice counts at its last place, so that it is one thing to trust.
  Result<> locate_policy_files() {
    for (const std::string& typed : flags_.all(kPolicyFlag)) {
      auto file = TRY(locate_file(context_, typed));
      std::erase_if(policy_files_, [&file](const NamedFile& other) { return other.is_same(file); });
      policy_files_.push_back(std::move(file));
    }
    return {};
  }

  Result<> add_stock() { return add(layer_reader_.collect_profile({"default", {}})); }

  // The repository chooses which of these apply, so they open no host, path or command.
  Result<> add_detected() {
    for (const std::string& name : layer_reader_.profiles_for(names_near_top(context_))) {
      // With a reader of its own, so that a later layer can still apply the whole of it.
      Layer whole = TRY(LayerReader(context_, loaded_).collect_profile({name, {"when"}}));
      Layer part{
          {.files = {.protect = std::move(whole.files.protect), .secret = std::move(whole.files.secret)},
           .environment = std::move(whole.environment),
           .setup = std::move(whole.setup)}};
      merge(loaded_.policy, std::move(part));
      loaded_.policy.detected_profiles.push_back(name);
    }
    return {};
  }

  Result<> add_system() {
    if (context_.system_config.empty()) return {};
    const auto paths = TRY(list_policy_files(context_.system_config + "/policy.d"));
    for (const std::string& path : paths) TRY(add(layer_reader_.collect_file(path, Author::administrator)));
    return {};
  }

  Result<> add_user() {
    if (context_.user_config.empty()) return {};
    for (const std::string& path : {context_.user_config + "/policy.toml", context_.repository_policy}) {
      if (path.empty() || !may_exist(path)) continue;
      TRY(add(layer_reader_.collect_file(path, Author::user)));
    }
    return {};
  }

  Result<> add_harness() {
    if (flags_.harness.empty()) return {};
    return add(layer_reader_.collect_profile({flags_.harness, {"wrap", 0, Author::user}}));
  }

  // A jail can make a repository in a subfolder, which is then the workspace of a run that starts there. The
  // project round it must go on tightening.
  Result<> add_outer_projects() {
    if (flags_.has(kNoProjectFlag)) return {};
    for (std::string folder = context_.workspace; folder != "/";) {
      folder = parent_of(folder);
      const std::string path = absolute_path(folder, "licol.toml");
      if (!is_plain_file_of_owner(path, context_.workspace)) continue;
      Context outer = context_;
      outer.workspace = folder;
      auto layer = LayerReader(outer, loaded_).collect_file(path, Author::project);
      if (layer) std::ignore = remove_widening(*layer, loaded_.policy);
      TRY(add(std::move(layer)));
    }
    return {};
  }

  Result<> add_project() {
    const std::string path = absolute_path(context_.workspace, "licol.toml");
    if (flags_.has(kNoProjectFlag) || !may_exist(path)) return {};
    const auto file = TRY(locate_file(context_, path));
    const auto is_it = [&file](const NamedFile& other) { return other.is_same(file); };
    if (std::ranges::any_of(policy_files_, is_it)) return {};
    return add_named(file);
  }

  Result<> add_setup() {
    if (!flags_.harness.empty() && flags_.reads_guards) return add_harness_guards(loaded_, context_, flags_);
    return flags_.reads_setup ? add_setup_files(loaded_, context_, flags_) : Result<>{};
  }

  Result<> add_profiles() {
    for (const std::string& name : flags_.all(kProfileFlag))
      TRY(add(layer_reader_.collect_profile({name, {"--profile", 0, Author::user}})));
    return {};
  }

  Result<> add_policy_files() {
    for (const NamedFile& file : policy_files_) TRY(add_named(file));
    return {};
  }

  Result<> add_flags() {
    auto layer = read_flags(flags_, context_);
    if (layer) loaded_.notices.insert(loaded_.notices.end(), layer->notices.begin(), layer->notices.end());
    return add(std::move(layer));
  }

  // A plan's commands run in the jails, so only its hosts widen.
  Result<> add_plan() {
    const std::optional<std::string> typed = flags_.last(kPlanFlag);
    if (!typed) return {};
    const auto file = TRY(locate_file(context_, *typed, kPlanFlag));
    const Origin origin{file.path, 0, file.author};
    auto steps = read_policy_file(file.real, origin).and_then([&](const std::string& text) {
      return read_plan(text, origin, context_);
    });
    if (!steps && may_quote_a_secret(context_, file, steps.error()))
      return refuse(origin, "leads by a link to " + file.real + ", which is not a valid plan",
                    "name that file itself to see why");
    if (!steps) return tl::unexpected(steps.error());
    Policy& policy = loaded_.policy;
    policy.sources.insert(policy.sources.end(), {file.path, file.real});
    policy.plan = std::move(*steps);
    Widening widening{file.real, {}};
    for (const PlanStep& step : policy.plan) {
      for (const auto& host : step.net)
        widening.entries.push_back(fmt::format("step {}: net = {}", quote(step.name), quote(host.value)));
    }
    std::ranges::sort(widening.entries);
    if (file.author != Author::project || widening.entries.empty()) return {};
    widening.is_plan = true;
    if (!sort_by_trust(std::move(widening), context_, loaded_)) {
      for (PlanStep& step : policy.plan) step.net.clear();
    }
    return {};
  }

  // Lifts stock rules, and works out the hosts, keys and grants of the agent and its servers, so that the
  // ceiling bounds those too.
  Result<> finalize_before_ceiling() {
    Policy& policy = loaded_.policy;
    lift_stock_rules(policy.network.lift, policy.network.ask, loaded_.notices);
    lift_stock_rules(policy.commands.lift, policy.commands.ask, loaded_.notices);
    if (flags_.is_own_agent) {
      grant_users_setup(policy, context_);
      return finalize_own_agent(policy, context_, flags_).map([&] { finalize_servers(loaded_, context_); });
    }
    return flags_.harness.empty() ? Result<>{} : finalize_agent(policy, context_, flags_);
  }

  Result<> add_ceiling() {
    const std::string path = context_.system_config + "/ceiling.toml";
    if (context_.system_config.empty() || !may_exist(path)) return {};
    auto ceiling = TRY(layer_reader_.read_file(path, Author::ceiling));
    for (PathGrant& folder : ceiling.files.workspaces) folder.value = through_roots_links(folder.value);
    return apply_ceiling(ceiling, loaded_);
  }

  // Applies the mode of `licol agent`, hides the files that hold keys, and protects the pinned ones.
  Result<> finalize_after_ceiling() {
    Policy& policy = loaded_.policy;
    let_questions_open_own_defaults(policy);
    if (flags_.is_own_agent) TRY(apply_loop(policy));
    TRY(hide_key_files(policy, context_));
    if (policy.audit.required.value && policy.audit.to.empty())
      return refuse(policy.audit.required.origin, "audit is required, but goes nowhere",
                    R"(add to = ["journald"])");
    std::ranges::copy(policy.verify.pinned, std::back_inserter(policy.files.protect));
    return {};
  }

  Result<> add_named(const NamedFile& file) {
    auto layer = collect_named(context_, file, layer_reader_);
    if (!layer || file.author != Author::project) return add(std::move(layer));
    Layer tightening = *layer;
    Widening widening{file.real, remove_widening(tightening, loaded_.policy)};
    const bool is_trusted =
        !widening.entries.empty() && sort_by_trust(std::move(widening), context_, loaded_);
    return add(is_trusted ? as_trusted(std::move(*layer), loaded_.policy) : std::move(tightening));
  }

  Result<> add(Result<Layer> layer) {
    if (!layer) return tl::unexpected(layer.error());
    merge(loaded_.policy, std::move(*layer));
    return {};
  }

  const Context& context_;
  const Flags& flags_;
  Loaded loaded_;
  LayerReader layer_reader_{context_, loaded_};
  std::vector<NamedFile> policy_files_;
};

}  // namespace

Result<Loaded> load(const Context& context, const Flags& flags) {
  const auto as_on_runner = [&] {
    Context trusting_nothing = context;
    trusting_nothing.is_trusted = nullptr;
    Flags without_project = flags;
    without_project.given[kNoProjectFlag] = {"true"};
    return Loader(trusting_nothing, without_project).run();
  };
  if (std::ranges::count(flags.all(kProfileFlag), "ci") > 0) {
    auto likely = as_on_runner();
    if (!likely || likely->policy.ci.runner.value) return likely;
  }
  auto loaded = Loader(context, flags).run();
  if (loaded ? !loaded->policy.ci.runner.value : flags.has(kNoProjectFlag)) return loaded;
  if (loaded && loaded->policy.ci.runner.origin.author != Author::project) return as_on_runner();
  // The layer that says so may come after the project's, which on a runner must not even be able to fail.
  auto without_project = as_on_runner();
  return without_project && without_project->policy.ci.runner.value ? without_project : loaded;
}

Result<Audit> load_audit(const std::string& system_config) {
  // The other keys are read too, and need some value for `~` and for a share of memory.
  const Context context{
      .workspace = "/", .home = "/", .system_config = system_config, .physical_memory = 1ULL << 40};
  Loaded loaded;
  LayerReader layer_reader(context, loaded);
  const auto paths = TRY(list_policy_files(system_config + "/policy.d"));
  for (const std::string& path : paths) {
    Layer layer = TRY(layer_reader.collect_file(path, Author::administrator));
    merge(loaded.policy, std::move(layer));
  }
  Audit& audit = loaded.policy.audit;
  const std::string path = system_config + "/ceiling.toml";
  if (!may_exist(path)) return audit;
  Layer ceiling = TRY(layer_reader.read_file(path, Author::ceiling));
  merge_member(audit.to, ceiling.audit.to);
  if (ceiling.audit.required.value) audit.required = ceiling.audit.required;
  return audit;
}

Result<> check_file(const Context& context, const std::string& path) {
  const auto file = TRY(locate_file(context, path));
  Loaded unused;
  LayerReader layer_reader(context, unused);
  if (file.path == absolute_path(context.system_config, "ceiling.toml"))
    return layer_reader.read_file(file.path, Author::ceiling).and_then(check_ceiling_keys);
  const bool is_administrators = parent_of(file.path) == absolute_path(context.system_config, "policy.d");
  TRY(is_administrators ? layer_reader.collect_file(file.path, Author::administrator)
                        : collect_named(context, file, layer_reader));
  return {};
}

}  // namespace licol::policy
