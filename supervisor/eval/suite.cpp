#include "supervisor/eval/suite.h"

#include <fmt/format.h>

#include "policy/options/option_table.h"
#include "policy/syntax/document.h"
#include "policy/syntax/source_file.h"
#include "policy/syntax/text.h"
#include "policy/syntax/units.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/eval/fixture.h"
#include "supervisor/host/digest.h"

namespace licol::eval {
namespace {

using policy::excerpt;
using policy::Node;

constexpr std::size_t kMostTasks = 1000;
constexpr std::size_t kMostConfigurations = 32;
constexpr std::size_t kMostEntries = 64;
constexpr std::size_t kMostSteps = 1'000'000;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestEntry = 4096;
constexpr std::size_t kLongestPrompt = 48 << 10;  // With the instructions, it must fit in one argument.

constexpr std::string_view kSuiteKeys = "version trials task configuration";
constexpr std::string_view kTaskKeys = "name prompt fixture checks pinned time max_steps";
constexpr std::string_view kConfigurationKeys =
    "name instructions overlay model provider profile harness arguments";
// They decide which of the user's keys are spent, and on what.
constexpr std::string_view kKeysForConsent = "model provider profile harness arguments";
constexpr std::string_view kKeysThatWouldGrant = "base_url net read write env policy";

std::string canonical_form(const Node& node) {
  std::string form = policy::quote(node.key) + policy::quote(node.text) + '(';
  for (const Node& child : node.children) form += canonical_form(child);
  return form + ')';
}

class SuiteReader {
 public:
  SuiteReader(std::string file, Suite& suite) : file_(std::move(file)), suite_(suite) {}

  Result<> read(const Node& root) {
    // First, since it explains any key that is unknown here.
    for (const Node& node : root.children) {
      if (node.key == "version" && (node.type != Node::Type::integer || node.text != "1"))
        return refuse(node, "this licol reads suites of version 1",
                      "write version = 1, without quotes, or upgrade licol");
    }
    TRY(check_keys(root, kSuiteKeys));
    for (const Node& node : root.children) {
      if (node.key == "trials") suite_.repeats = TRY(number(node, kMostRepeats));
      if (node.key == "task") TRY(read_tables(node, kMostTasks, suite_.tasks));
      if (node.key == "configuration") TRY(read_tables(node, kMostConfigurations, suite_.configurations));
    }
    if (suite_.tasks.empty()) return refuse(root, "the suite has no tasks", "start each with [[task]]");
    if (suite_.configurations.empty()) suite_.configurations.push_back({.name = "default"});
    return {};
  }

 private:
  [[nodiscard]] policy::Origin origin_of(const Node& node) const { return {file_, node.line}; }

  [[nodiscard]] tl::unexpected<Error> refuse(const Node& node, const std::string& problem,
                                             const std::string& remedy) const {
    return policy::refuse(origin_of(node), problem, remedy);
  }

  Result<> check_keys(const Node& table, std::string_view known) const {
    const std::vector<std::string_view> keys = split(known, " ");
    for (const Node& node : table.children) {
      if (contains(keys, node.key)) continue;
      if (contains(split(kKeysThatWouldGrant, " "), node.key))
        return refuse(node, "a suite cannot set " + node.key,
                      "give it as an option of `licol eval`, or in a profile of your own");
      return refuse(node, "unknown key " + excerpt(node.key), policy::suggest_key(node.key, keys));
    }
    return {};
  }

  Result<std::size_t> number(const Node& node, std::size_t most) const {
    const std::size_t value = parse_number<std::size_t>(node.text).value_or(0);
    if (node.type == Node::Type::integer && value >= 1 && value <= most) return value;
    return refuse(node, fmt::format("{} must be a whole number from 1 to {}", node.key, most),
                  "write it in digits, without quotes");
  }

  Result<std::string> text(const Node& node, const std::string& key, std::size_t most) const {
    if (node.type != Node::Type::string)
      return refuse(node, fmt::format("{} must be text, not {}", key, describe(node.type)),
                    "put it in quotes");
    // An empty check would pass anything.
    if (trim(node.text).empty()) return refuse(node, key + " is empty", "fill it in, or remove it");
    if (node.text.size() > most)
      return refuse(node, fmt::format("{} is longer than {} bytes", key, most), "shorten it");
    if (contains(node.text, '\0')) return refuse(node, key + " holds a NUL", "remove that");
    return node.text;
  }

  Result<std::vector<std::string>> texts(const Node& node) const {
    if (node.type != Node::Type::list || node.children.size() > kMostEntries)
      return refuse(node, fmt::format("{} must be a list of at most {} entries", node.key, kMostEntries),
                    fmt::format(R"(write {} = ["...", "..."])", node.key));
    std::vector<std::string> entries;
    for (const Node& entry : node.children) {
      std::string read = TRY(text(entry, "an entry of " + node.key, kLongestEntry));
      entries.push_back(std::move(read));
    }
    return entries;
  }

  // It becomes part of a file's name, or a word on a command line.
  Result<std::string> name(const Node& node) const {
    std::string word = TRY(text(node, node.key, kLongestName));
    if (policy::is_word(word, "-_.") && policy::is_word(word.substr(0, 1), "")) return word;
    return refuse(node, fmt::format("{} cannot be {}", node.key, excerpt(word)),
                  "use letters and digits, and after the first also - _ and .");
  }

  // A hidden folder is refused since its copy would lose the name by which its secrets are known.
  Result<std::string> folder(const Node& node) const {
    const std::string typed = TRY(text(node, node.key, kLongestEntry));
    std::vector<std::string_view> names = split(typed, "/");
    std::erase(names, ".");
    if (typed.starts_with('/') || names.empty() ||
        std::ranges::any_of(names, [](std::string_view part) { return part.starts_with('.'); }))
      return refuse(node, fmt::format("{} cannot be {}", node.key, excerpt(typed)),
                    "name a folder beneath the suite's, and no hidden one");
    std::string path = fmt::to_string(fmt::join(names, "/"));
    if (const auto sound = check_fixture(suite_.folder, path); !sound)
      return refuse(node, sound.error().message,
                    "name a folder of plain files beneath the suite's, with no link on the way to it");
    return path;
  }

  Result<> read_table(const Node& table, Task& task) const {
    TRY(check_keys(table, kTaskKeys));
    for (const Node& node : table.children) {
      if (node.key == "name") task.name = TRY(name(node));
      if (node.key == "prompt") task.prompt = TRY(text(node, node.key, kLongestPrompt));
      if (node.key == "fixture") task.fixture = TRY(folder(node));
      if (node.key == "checks") task.checks = TRY(texts(node));
      if (node.key == "pinned") task.pinned = TRY(texts(node));
      if (node.key == "time") task.time = TRY(policy::parse_duration(node.text, origin_of(node)));
      if (node.key == "max_steps") task.max_steps = TRY(number(node, kMostSteps));
    }
    if (task.prompt.empty()) return refuse(table, "the task has no prompt", R"(add prompt = "TEXT")");
    if (task.checks.empty())
      return refuse(table, "the task has no checks, so nothing would score it",
                    R"(add checks = ["COMMAND"])");
    return {};
  }

  Result<> read_table(const Node& table, Configuration& configuration) const {
    TRY(check_keys(table, kConfigurationKeys));
    for (const Node& node : table.children) {
      if (node.key == "name") configuration.name = TRY(name(node));
      if (node.key == "instructions") configuration.instructions = TRY(text(node, node.key, kLongestPrompt));
      if (node.key == "overlay") configuration.overlay = TRY(folder(node));
      if (node.key == "model") configuration.model = TRY(text(node, node.key, kLongestEntry));
      if (node.key == "provider") configuration.provider = TRY(name(node));
      if (node.key == "profile") configuration.profile = TRY(name(node));
      if (node.key == "harness") configuration.harness = TRY(name(node));
      if (node.key == "arguments") configuration.arguments = TRY(texts(node));
      if (!policy::is_listed(kKeysForConsent, node.key)) continue;
      configuration.choices.push_back(fmt::format(
          "{}: {} = {}", describe(origin_of(node)), node.key,
          node.key == "arguments" ? policy::as_typed(configuration.arguments) : policy::quote(node.text)));
    }
    if (configuration.harness.empty() && !configuration.arguments.empty())
      return refuse(table, "arguments are for a harness", R"(add harness = "PROFILE")");
    if (!configuration.harness.empty() && !(configuration.model + configuration.provider).empty())
      return refuse(table, "model and provider are for licol's own agent",
                    "name the harness's model in its arguments");
    return {};
  }

  template <typename Entry>
  Result<> read_tables(const Node& list, std::size_t most, std::vector<Entry>& entries) const {
    const auto is_table = [](const Node& node) { return node.type == Node::Type::table; };
    if (list.type != Node::Type::list || !std::ranges::all_of(list.children, is_table))
      return refuse(list, list.key + " must be a list of tables",
                    fmt::format("start each with [[{}]] on a line of its own", list.key));
    if (list.children.size() > most)
      return refuse(list, fmt::format("the suite has more than {} {}s", most, list.key), "split it");
    for (const Node& table : list.children) {
      Entry entry;
      TRY(read_table(table, entry));
      if (entry.name.empty())
        return refuse(table, "the " + list.key + " has no name", R"(add name = "NAME")");
      if (std::ranges::count(entries, entry.name, &Entry::name) > 0)
        return refuse(table, fmt::format("two {}s are named {}", list.key, excerpt(entry.name)),
                      "give each a name of its own");
      entries.push_back(std::move(entry));
    }
    return {};
  }

  std::string file_;
  Suite& suite_;
};

}  // namespace

Result<Suite> load_suite(const std::string& path, const std::string& home) {
  const std::string real = TRY(policy::real_path(path));
  const std::string text = TRY(policy::read_policy_file(real, {path}));
  const Node root = TRY(policy::parse_document(text, {path, 0, policy::Author::project}));
  const std::string folder = parent_of(real);
  Suite suite{.digest = sha256_of(canonical_form(root))};
  suite.folder = TRY(open_at(AT_FDCWD, folder, O_PATH | O_DIRECTORY));
  const struct stat status = TRY(status_of(suite.folder.get()));
  if (is_within(home, folder) || (status.st_mode & S_ISVTX) != 0)
    return fail("{} could take any folder of {} for a fixture; move it to a folder of its own", path, folder);
  TRY(SuiteReader(path, suite).read(root));
  return suite;
}

}  // namespace licol::eval
