// The guards in a wrapped harness's own settings. The harness ignores a project's until they are trusted, and
// licol turns its sandbox off, so licol enforces them itself.
#include <algorithm>
#include <filesystem>

#include "policy/harness.h"
#include "policy/import/import.h"
#include "policy/import/json.h"
#include "policy/merge.h"
#include "policy/paths.h"
#include "policy/setup/setup.h"
#include "policy/source_file.h"
#include "policy/text.h"

namespace licol::policy {
namespace {

const Node& child_of(const Node& table, std::string_view key) {
  static const Node absent;
  const auto found = std::ranges::find(table.children, key, &Node::key);
  return found == table.children.end() ? absent : *found;
}

// A folder stands for its `.rules` files.
std::vector<Origin> files_at(const Origin& place) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(place.file, error)) return {place};
  std::vector<Origin> files;
  for (fs::directory_iterator entry(place.file, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().extension() == ".rules") files.push_back({entry->path(), 0, place.author});
  }
  std::ranges::sort(files, {}, &Origin::file);
  return files;
}

// The user's, and the project's from the current folder up.
std::vector<Origin> files_named(const std::string& name, const Context& context, const Flags& flags) {
  std::vector<std::string> projects{name};
  for (std::string_view folder = context.current_folder; !path_below(context.workspace, folder).empty();
       folder = parent_of(folder))
    projects.push_back(absolute_path(folder, name));
  std::vector<Origin> files;
  for (const Origin& place : setup_files(context, flags, absolute_path(context.home, name), projects))
    std::ranges::copy(files_at(place), std::back_inserter(files));
  return files;
}

Result<Node> parse_settings(const std::string& text, const Origin& file) {
  if (text.find('\0') != std::string::npos)
    return refuse(file, "the file is not UTF-8 text", "save it as UTF-8");
  return is_blank(text) ? Node{.type = Node::Type::table} : importing::parse_json(text, file);
}

// licol sees commands, files and hosts. A rule on another tool is left to the harness.
void pass_on_other_rules(const Node& root, Agent& agent) {
  for (const char* verdict : {"deny", "ask"}) {
    for (const Node& rule : child_of(child_of(root, "permissions"), verdict).children) {
      if (!is_listed("Bash Read Edit Write", rule.text.substr(0, rule.text.find('('))))
        agent.harness_rules[verdict].push_back(rule.text);
    }
  }
}

Result<Layer> read_rules(const std::string& text, const Origin& file, const Context& context, Agent& agent) {
  Settings settings;
  if (file.file.ends_with(".rules")) {
    return read_prefix_rules(text, file).map([&](Commands commands) {
      settings.layer.commands = std::move(commands);
      return std::move(settings.layer);
    });
  }
  if (file.file.ends_with(".toml")) {
    // Only a profile of permissions can deny a path or a host there.
    if (text.find("default_permissions") == std::string::npos) return Layer{};
    return import_policy(text, file.file, context).and_then([&](const Imported& imported) {
      return read_layer(imported.policy, file, context);
    });
  }
  auto root = parse_settings(text, file);
  if (!root) return tl::unexpected(root.error());
  if (file.author == Author::project) pass_on_other_rules(*root, agent);
  // What allows is the harness's business, and a fault in it must not stop the start.
  std::erase_if(root->children,
                [](const Node& member) { return !is_listed("permissions sandbox", member.key); });
  for (Node& table : root->children) {
    if (table.key == "permissions")
      std::erase_if(table.children, [](const Node& member) { return !is_listed("deny ask", member.key); });
  }
  return read_permissions(*root, file, context, settings).map([&] { return std::move(settings.layer); });
}

// Not modes and defaults, which the user changes in the harness as the work goes on.
Layer refusals_of(Layer all) {
  Layer kept;
  kept.files.secret = std::move(all.files.secret);
  kept.files.protect = std::move(all.files.protect);
  kept.network.deny = std::move(all.network.deny);
  kept.network.ask = std::move(all.network.ask);
  kept.commands.deny = std::move(all.commands.deny);
  kept.commands.ask = std::move(all.commands.ask);
  // Such a question opens nothing that a default denies.
  for (auto& rule : kept.network.ask) rule.origin.author = Author::stranger;
  for (auto& rule : kept.commands.ask) rule.origin.author = Author::stranger;
  return kept;
}

// Leniently, as it is the harness that runs them.
void add_hooks(const Node& root, const Origin& file, const Context& context, Agent& agent) {
  if (child_of(root, "disableAllHooks").text == "true") return;
  for (const Node& event : child_of(root, "hooks").children) {
    for (const Node& group : event.children) {
      for (const Node& entry : child_of(group, "hooks").children) {
        Hook hook{.event = event.key,
                  .command = child_of(entry, "command").text,
                  .is_async = child_of(entry, "async").text == "true",
                  .url = child_of(entry, "url").text,
                  .origin = {file.file, entry.line, file.author}};
        if (const Node& arguments = child_of(entry, "args"); arguments.type == Node::Type::list) {
          hook.arguments = {hook.command};
          for (const Node& word : arguments.children) hook.arguments->push_back(word.text);
        }
        hook.scripts = scripts_in(hook.arguments ? as_typed(*hook.arguments) : hook.command, context).paths;
        agent.harness_hooks.push_back(std::move(hook));
      }
    }
  }
}

}  // namespace

Result<void> add_harness_guards(Loaded& loaded, const Context& context, const Flags& flags) {
  Policy& policy = loaded.policy;
  for (const std::string& name : Harness(policy.harness).list("rules")) {
    for (const Origin& file : files_named(name, context, flags)) {
      auto layer = read_setup_file(file, context, policy).and_then([&](const std::string& text) {
        return read_rules(text, file, context, policy.agent);
      });
      if (!layer) return tl::unexpected(layer.error());
      merge(policy, refusals_of(std::move(*layer)));
    }
  }
  for (const std::string& name : Harness(policy.harness).list("hooks")) {
    for (const Origin& file : setup_files(context, flags, absolute_path(context.home, name), {})) {
      const auto root = read_setup_file(file, context, policy).and_then([&](const std::string& text) {
        return parse_settings(text, file);
      });
      if (!root) return tl::unexpected(root.error());
      add_hooks(*root, file, context, policy.agent);
    }
  }
  return {};
}

}  // namespace licol::policy
