#include "policy/import/import.h"

#include <algorithm>

#include "policy/import/file_rules.h"
#include "policy/import/formats.h"
#include "policy/options/layer.h"
#include "policy/syntax/json.h"

namespace licol::policy::importing {
namespace {

constexpr std::size_t kLargestSource = 1 << 20;
constexpr const char* kFormats =
    "give Claude Code's settings.json, Codex's config.toml, sandbox-runtime's settings, or JSON with "
    "allowCommands, askCommands, denyCommands or protectedPaths";

using Reader = void (*)(PolicyDraft&, Section&, const std::string&);

// The first byte past the spaces and the # comments, or a space.
char first_sign(std::string_view text) {
  take_start(text, "\xEF\xBB\xBF");
  for (const std::string_view line : split(text, "\n")) {
    if (const std::string_view rest = trimmed(line); !rest.empty() && rest.front() != '#')
      return rest.front();
  }
  return ' ';
}

// A misspelt key counts, so that the reader can say what was meant.
bool has_any_key(const Node& root, Names keys) {
  return std::ranges::any_of(root.children, [keys](const Node& node) {
    return std::ranges::any_of(keys, [&node](auto key) { return resembles(node.key, key); });
  });
}

Reader json_reader_for(const Node& root) {
  if (has_any_key(root, {"allowCommands", "askCommands", "denyCommands", "protectedPaths"}))
    return read_common_form;
  if (has_any_key(root, {"permissions", "sandbox"})) return read_claude;
  if (has_any_key(root, {"network", "filesystem", "credentials"})) return read_sandbox_runtime;
  return has_any_key(root, {"env", "hooks", "model"}) ? read_claude : nullptr;
}

Reader toml_reader_for(const Node& root) {
  const bool is_codex =
      has_any_key(root, {"sandbox_mode", "sandbox_workspace_write", "approval_policy",
                         "shell_environment_policy", "default_permissions", "permissions", "profile",
                         "profiles", "projects", "features", "model", "model_provider", "mcp_servers"});
  return is_codex ? read_codex : nullptr;
}

struct Source {
  Node root;
  Reader reader = nullptr;
};

Result<Source> parse_source(std::string_view text, const Origin& file) {
  // The TOML reader's screen explains a NUL, and with it UTF-16.
  if (text.find('\0') == kAbsent) {
    Result<Node> json = parse_json(text, file);
    if (json) {
      const Reader reader = json_reader_for(*json);
      return Source{std::move(*json), reader};
    }
    if (const char sign = first_sign(text); sign == '{' || sign == '/') return tl::unexpected(json.error());
  }
  Node toml = TRY(parse_document(text, file));
  const Reader reader = toml_reader_for(toml);
  return Source{std::move(toml), reader};
}

Result<Imported> carry_over(const Node& root, Reader reader, const Origin& file, const Context& context,
                            bool is_for_agent) {
  ImportReport report(file);
  PolicyDraft draft{context, report, is_for_agent};
  Section section(&root, "", report);
  reader(draft, section, file.file);
  section.report_the_rest();
  note_beaten_grants(draft);
  if (report.error()) return tl::unexpected(*report.error());

  const std::string access = write_access(draft);
  if (const Result<Layer> layer = read_layer(access, {.author = file.author}, context); !layer)
    return refuse(file, "licol would refuse the result: " + layer.error().message, "");
  return Imported{access + write_commands(draft), report.losses()};
}

}  // namespace
}  // namespace licol::policy::importing

namespace licol::policy {

Result<Imported> import_for_agent(const Node& root, const Origin& file, const Context& context) {
  return importing::carry_over(root, importing::read_claude, file, context, true);
}

Result<Imported> import_policy(std::string_view text, const std::string& path, const Context& context) {
  const Origin file{path, 0, Author::user};
  if (text.size() > importing::kLargestSource)
    return refuse(file, "the file is over 1 MiB", importing::kFormats);
  const auto source = TRY(importing::parse_source(text, file));
  const Node& root = source.root;
  if (source.reader == nullptr) {
    const char* problem = root.children.empty() ? "the file holds no settings" : "no key here is a known one";
    if (root.type != Node::Type::table) problem = "the file is not one JSON object";
    return refuse({path, std::max(root.line, 1), file.author}, problem, importing::kFormats);
  }

  return importing::carry_over(root, source.reader, file, context, false);
}

}  // namespace licol::policy
