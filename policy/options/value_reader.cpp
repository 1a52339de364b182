#include "policy/options/value_reader.h"

#include <algorithm>

#include <fmt/core.h>

#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "policy/syntax/units.h"

namespace licol::policy {
namespace {

using Type = Node::Type;

constexpr std::size_t kMaxEntries = 1000;
constexpr std::size_t kMaxValueBytes = 100'000;  // execve takes at most 128 KiB for one variable.
constexpr std::size_t kMaxNameBytes = 256;

std::string name_of(const Key& key) {
  return key.table.empty() ? std::string(key.name) : key.dotted();
}

Result<> check_variable_name(std::string_view name, std::string_view others, const Origin& origin) {
  if (name.size() <= kMaxNameBytes && is_word(name, others)) return {};
  // What follows an equals sign may be a secret.
  const std::size_t equals = name.find('=');
  if (equals != std::string_view::npos) {
    return refuse(origin, "the name " + excerpt(name.substr(0, equals)) + " is followed by a value",
                  R"(give values as set = { NAME = "value" })");
  }
  return refuse(origin, excerpt(name) + " is not a variable's name", "use up to 256 letters, digits and _");
}

template <typename T>
Result<> store(const Result<T>& parsed, const Origin& origin, std::optional<Setting<T>>& limit) {
  if (!parsed) return tl::unexpected(parsed.error());
  limit = Setting<T>{*parsed, origin};
  return {};
}

}  // namespace

const std::string& ValueReader::start_folder() const {
  return source_ == Source::flag && !context_.current_folder.empty() ? context_.current_folder
                                                                     : context_.workspace;
}

Result<> ValueReader::expect(const Key& key, const Node& node, std::initializer_list<Type> types,
                             std::string_view example) const {
  if (contains(types, node.type)) return {};
  return refuse(
      origin_of(node),
      fmt::format("{} must be {}, not {}", name_of(key), describe(*types.begin()), describe(node.type)),
      fmt::format("write it like {} = {}", key.name, example));
}

tl::unexpected<Error> ValueReader::refuse_value(const Key& key, const Node& node,
                                                const std::string& suggestion) const {
  return refuse(origin_of(node), key.dotted() + " cannot be " + excerpt(node.text), suggestion);
}

Result<> ValueReader::check_entries(const Key& key, const Node& node, std::size_t max_bytes) const {
  if (node.children.size() > kMaxEntries) {
    return refuse(origin_of(node), fmt::format("{} has more than {} entries", name_of(key), kMaxEntries),
                  "name whole folders, or use wildcards");
  }
  for (const Node& entry : node.children) {
    const auto bad_entry = [&](std::string_view fault, const char* remedy) {
      return refuse(origin_of(entry), fmt::format("an entry of {} {}", name_of(key), fault), remedy);
    };
    if (entry.type != Type::string)
      return bad_entry(fmt::format("must be a string, not {}", describe(entry.type)), "put it in quotes");
    if (contains(entry.text, '\0')) return bad_entry("holds a NUL character", "remove it");
    if (entry.text.size() > max_bytes)
      return bad_entry(fmt::format("is over {} bytes long", max_bytes), "shorten it");
  }
  return {};
}

Result<> ValueReader::read_strings(const Key& key, const Node& node, Strings& strings) const {
  const std::string example = node.type == Type::string ? "[" + excerpt(node.text) + "]" : R"(["a", "b"])";
  TRY(expect(key, node, {Type::list}, example));
  TRY(check_entries(key, node, kMaxEntryBytes));
  strings.reserve(node.children.size());
  for (const Node& entry : node.children) strings.push_back({entry.text, origin_of(entry)});
  return {};
}

Result<> ValueReader::read(const PathsKey& key, const Node& node, std::vector<PathGrant>& grants) const {
  Strings paths;
  TRY(read_strings(key, node, paths));
  for (const auto& [text, origin] : paths) {
    if (text.empty())
      return refuse(origin, "a path is empty", R"(remove it, or write "." for the folder itself)");
    if (source_ == Source::file && text.starts_with('!')) {
      return refuse(origin, fmt::format("{} takes no exceptions such as {}", key.dotted(), excerpt(text)),
                    "list the name under protect or secret");
    }
    const auto path =
        TRY(expand(text, context_.home, source_ == Source::file ? &context_.variables : nullptr, origin));
    if (path.missing.empty()) {
      grants.push_back({absolute_path(start_folder(), path.text), origin});
    } else {
      notices_.push_back(fmt::format("{}: {} is left out of {}, as ${} is unset or empty", describe(origin),
                                     excerpt(text), key.dotted(), path.missing));
    }
  }
  return {};
}

Result<> ValueReader::read(const PatternsKey& key, const Node& node, std::vector<NameList>& lists) const {
  Strings patterns;
  TRY(read_strings(key, node, patterns));
  if (patterns.empty()) return {};
  std::vector<NameRule> rules;
  rules.reserve(patterns.size());
  for (auto& [text, origin] : patterns) rules.push_back({std::move(text), std::move(origin)});
  auto list = TRY(NameList::compile(std::move(rules), {context_.workspace, context_.home, start_folder()}));
  lists.push_back(std::move(list));
  return {};
}

Result<> ValueReader::read(const SubstituteKey& key, const Node& node,
                           std::map<std::string, Setting<std::string>>& sources) const {
  TRY(expect(key, node, {Type::table}, R"({ ".env" = ".env.test" })"));
  for (const Node& entry : node.children) {
    const Node both{
        .type = Type::list, .line = entry.line, .children = {{.line = entry.line, .text = entry.key}, entry}};
    std::vector<PathGrant> paths;
    TRY(read(PathsKey{{key.table, key.name}}, both, paths));
    if (paths.size() == 2) sources[paths[0].value] = paths[1];
  }
  return {};
}

Result<> ValueReader::read(const SwitchKey& key, const Node& node, Setting<bool>& is_on) const {
  TRY(expect(key, node, {Type::boolean}, "true"));
  is_on = {node.text == "true", origin_of(node)};
  return {};
}

Result<> ValueReader::read(const NamesKey& key, const Node& node, Strings& names) const {
  TRY(read_strings(key, node, names));
  for (const auto& [name, origin] : names) TRY(check_variable_name(name, "_.-*", origin));
  return {};
}

Result<> ValueReader::read(const SetKey& key, const Node& node,
                           std::map<std::string, Setting<std::string>>& values) const {
  TRY(expect(key, node, {Type::table}, R"({ TZ = "UTC" })"));
  TRY(check_entries(key, node, kMaxValueBytes));
  for (const Node& entry : node.children) {
    TRY(check_variable_name(entry.key, "_.-", origin_of(entry)));
    values[entry.key] = {entry.text, origin_of(entry)};
  }
  return {};
}

Result<> ValueReader::read(const TimeKey& key, const Node& node,
                           Limit<std::chrono::milliseconds>& limit) const {
  TRY(expect(key, node, {Type::string, Type::integer, Type::decimal}, R"("2h")"));
  return store(parse_duration(node.text, origin_of(node)), origin_of(node), limit);
}

Result<> ValueReader::read(const SizeKey& key, const Node& node, Limit<std::uint64_t>& limit) const {
  TRY(expect(key, node, {Type::string, Type::integer, Type::decimal}, R"("2G")"));
  if (key.dotted() == "limits.disk" && contains(node.text, '%'))
    return refuse(origin_of(node), "limits.disk cannot be a share of memory", R"(write it like "2G")");
  return store(parse_size(node.text, context_.physical_memory, origin_of(node)), origin_of(node), limit);
}

Result<> ValueReader::read(const ProcessesKey& key, const Node& node, Limit<std::uint64_t>& limit) const {
  TRY(expect(key, node, {Type::integer}, "512"));
  return store(parse_processes(node.text, origin_of(node)), origin_of(node), limit);
}

Result<> ValueReader::read(const LinesKey& key, const Node& node, Limit<std::uint64_t>& limit) const {
  TRY(expect(key, node, {Type::integer}, "200"));
  if (node.text.starts_with('-') || node.text.size() > 6 || std::stoul(node.text) < 2)
    return refuse(origin_of(node), key.dotted() + " must be from 2 to 999999",
                  "write it like output_lines = 200");
  limit = {std::stoul(node.text), origin_of(node)};
  return {};
}

Result<> ValueReader::read(const ChecksKey& key, const Node& node, Strings& commands) const {
  TRY(read_strings(key, node, commands));
  for (const auto& [command, origin] : commands) {
    // As from an unset variable. The shell would exit 0.
    if (is_blank(command))
      return refuse(origin, "a check is empty, and would pass anything",
                    "name a command, such as \"npm test\"");
  }
  return {};
}

Result<> ValueReader::read(const RefusalsKey& key, const Node& node, Strings& refusals) const {
  TRY(read_strings(key, node, refusals));
  for (auto& [text, origin] : refusals) {
    const std::vector<std::string_view> words = split(text, " \t");
    if (words.size() < 2 || !is_listed("read write net exec call ssh", words.front())) {
      return refuse(
          origin, excerpt(text) + " names no refusal",
          R"(start it with read, write, net, exec, call or ssh, as in "net telemetry.example.com")");
    }
    text = fmt::format("{} {}", words.front(), trim(trim(text).substr(words.front().size())));
  }
  return {};
}

Result<> ValueReader::read(const CpusKey& key, const Node& node, Limit<double>& limit) const {
  TRY(expect(key, node, {Type::decimal, Type::integer}, "1.5"));
  return store(parse_cpus(node.text, origin_of(node)), origin_of(node), limit);
}

}  // namespace licol::policy
