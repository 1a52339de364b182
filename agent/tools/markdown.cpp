#include "agent/tools/markdown.h"

#include <fcntl.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <set>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/printable.h"

namespace licol::agent {
namespace {

namespace fs = std::filesystem;
using protocol::Json;
using protocol::member;
using protocol::text_at;

constexpr std::size_t kLargestMarkdown = 256 << 10;
constexpr std::size_t kLargestFrontMatter = 16 << 10;
constexpr std::size_t kMostInFolder = 200;
constexpr std::array kKnownFields{
    "name",  "description",     "when_to_use", "disable-model-invocation", "user-invocable",
    "tools", "disallowedTools", "model",       "permissionMode",           "maxTurns",
    "hooks"};
constexpr std::array kOtherFields{"allowed-tools", "argument-hint", "color", "effort",
                                  "license",       "metadata",      "skills"};

bool starts_a_field(std::string_view line) {
  const std::string_view key = line.substr(0, line.find(':'));
  return key.size() < line.size() && (contains(kKnownFields, key) || contains(kOtherFields, key));
}

// People and tools write `description: Use when: ...`, even on over several lines, and other harnesses take
// it.
std::string with_prose_quoted(const std::string& yaml) {
  std::string repaired;
  for (std::size_t start = 0, end = 0; (end = yaml.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::string_view rest = std::string_view(yaml).substr(start);
    const std::string_view key = rest.substr(0, rest.find_first_of(":\n"));
    const auto value = [&] {
      return trim(rest.substr(0, end - start).substr(std::min(key.size() + 1, end - start)));
    };
    const bool is_yaml = value().empty() || contains("\"'{|>", value().front()) ||
                         (value().starts_with('[') && !contains(value(), ']'));
    const bool is_prose = key == "description" && !is_yaml;
    while (is_prose && end + 1 < yaml.size() && !starts_a_field(std::string_view(yaml).substr(end + 1)))
      end = yaml.find('\n', end + 1);
    repaired += is_prose || key == "argument-hint" || value() == "*"
                    ? fmt::format("{}: {}\n", key, protocol::to_text(std::string(value())))
                    : std::string(rest.substr(0, end - start + 1));
  }
  return repaired;
}

YAML::Node load_front_matter(const std::string& yaml) try {
  return YAML::Load(yaml);
} catch (const YAML::ParserException&) {
  return YAML::Load(with_prose_quoted(yaml));
}

Result<Json> fields_in(const std::string& yaml) try {
  const YAML::Node root = load_front_matter(yaml);
  if (!root.IsMap() && !root.IsNull()) return fail("its front matter is not a list of `key: value`");
  Json fields = Json::object();
  for (const auto& entry : root) {
    const std::string& key = entry.first.Scalar();
    if (!contains(kKnownFields, key) || entry.second.IsNull()) continue;
    if (fields.contains(key)) return fail("its front matter has {} twice", key);
    if (entry.second.IsMap() && key != "hooks") return fail("{} must be a text or a list", key);
    std::string text = entry.second.Scalar();
    for (std::size_t index = 0;
         entry.second.IsSequence() && index < entry.second.size() && text.size() < kLargestFrontMatter;
         ++index)
      text += entry.second[index].Scalar() + ',';
    fields[key] = trim(text);
  }
  return fields;
} catch (const YAML::Exception& error) {
  return fail("line {} is not valid YAML: {}", error.mark.line + 1, error.msg);
}

Result<Markdown> read_markdown(const std::string& path) {
  const auto text = read_file(AT_FDCWD, path, kLargestMarkdown);
  if (failed_with(text, EFBIG)) return fail("it is larger than 256 KiB");
  return text.and_then([](const std::string& bytes) { return parse_markdown(bytes); });
}

void survey_folder(const std::string& folder, bool has_skills, Json& found) {
  std::set<std::string> paths;
  std::error_code missing;
  for (fs::directory_iterator entry(folder, missing); !missing && entry != fs::directory_iterator();
       entry.increment(missing)) {
    const fs::path path = has_skills ? entry->path() / "SKILL.md" : entry->path();
    std::error_code unknown;
    if (path.extension() == ".md" && (fs::exists(path, unknown) || entry->is_symlink(unknown)))
      paths.insert(path);
    if (!has_skills && entry->is_directory(unknown) && !entry->is_symlink(unknown) &&
        split(folder, "/").size() < 32)
      survey_folder(path, false, found);
  }
  const char* kind = has_skills ? "skill" : "sub-agent";
  for (std::size_t count = 0; const std::string& path : paths) {
    if (++count > kMostInFolder)
      return found.push_back(
          {{"kind", kind}, {"path", path}, {"error", "with all after it, as a folder may have 200"}});
    const auto file = read_markdown(path);
    found.push_back({{"kind", kind},
                     {"path", path},
                     {file ? "fields" : "error", file ? file->fields : Json(file.error().message)}});
    if (file)
      found.back()["body"] =
          has_skills ? file->body.substr(0, file->body.find("\n\n")).substr(0, 200) : file->body;
  }
}

}  // namespace

Result<Markdown> parse_markdown(std::string_view text) {
  if (contains(text, '\0')) return fail("it is not UTF-8 text");
  const std::string plain = std::string(trim(plain_text(text))) + '\n';
  const auto is_fence = [&](std::size_t start) {
    return trim(std::string_view(plain).substr(start, plain.find('\n', start) - start)) == "---";
  };
  if (!is_fence(0)) return Markdown{.body = std::string(trim(plain))};
  for (std::size_t end = plain.find('\n') + 1; end < std::min(plain.size(), kLargestFrontMatter);
       end = plain.find('\n', end) + 1) {
    if (plain[end] != '-' || !is_fence(end)) continue;
    Json fields = TRY(fields_in(plain.substr(0, end)));
    return Markdown{std::move(fields), std::string(trim(std::string_view(plain).substr(end + 3)))};
  }
  return fail("its front matter does not end with --- within 16 KiB");
}

Result<std::string> survey_tool(const Json& arguments) {
  Json found = Json::array();
  for (const std::string folder : member(arguments, "skills")) survey_folder(folder, true, found);
  for (const std::string folder : member(arguments, "agents")) survey_folder(folder, false, found);
  return protocol::to_text(found);
}

Result<std::string> skill_tool(const Json& arguments) {
  const std::string path = text_at(arguments, "path");
  const std::string given = text_at(arguments, "arguments");
  const Markdown skill = TRY(read_markdown(path));
  std::vector<std::pair<std::string, std::string>> values;
  for (std::size_t place = 0; const std::string_view word : split(given, " \t\n")) {
    if (place < 10)
      values.insert(values.end(), {{fmt::format("$ARGUMENTS[{}]", place), std::string(word)},
                                   {fmt::format("${}", place), std::string(word)}});
    ++place;
  }
  values.insert(values.end(), {{"$ARGUMENTS", given},
                               {"${CLAUDE_SKILL_DIR}", parent_of(path)},
                               {"${CLAUDE_PROJECT_DIR}", text_at(arguments, "workspace")}});
  std::string text = fmt::format("This skill's folder is {}.\n\n", parent_of(path));
  const std::size_t most = protocol::count_at(arguments, "most_bytes");
  for (std::string_view rest = skill.body; !rest.empty();) {
    if (text.size() > most) return text + "\n[cut short; read " + path + " for the rest]";
    const auto value =
        std::ranges::find_if(values, [&](const auto& named) { return rest.starts_with(named.first); });
    text += value != values.end() ? value->second : rest.substr(0, 1);
    rest.remove_prefix(value != values.end() ? value->first.size() : 1);
  }
  return given.empty() || contains(text, given) ? text : text + "\n\nARGUMENTS: " + given;
}

}  // namespace licol::agent
