#include "supervisor/cli_common/registries.h"

#include <glob.h>

#include <fmt/format.h>

#include "policy/network/host_name.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/json.h"
#include "supervisor/host/host_program.h"
#include "supervisor/host/resolve.h"

namespace licol {
namespace {

// pip's own idea of the public index, and then whatever its settings put in that place.
constexpr const char* kPipQuestion = R"(
import json
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
print(json.dumps({"index": options.index_url, "extra": options.extra_index_urls, "public": PyPI.simple_url,
                  "files": "https://" + PyPI.file_storage_domain}))
)";

protocol::Json object_in(std::string_view text) {
  std::optional<protocol::Json> parsed = protocol::parse_hostile(text);
  return parsed && parsed->is_object() ? std::move(*parsed) : protocol::Json::object();
}

// Returns the URL without its login, or nothing if it is none.
std::string add_address(std::string url, Registries& found) {
  if (!policy::server_of_url(url)) return "";
  const std::size_t start = url.find("//") + 2;
  if (const std::size_t at = url.rfind('@', url.find_first_of("/?#", start)); at != std::string::npos)
    url.erase(start, at + 1 - start);
  found.addresses.push_back(url);
  return url;
}

Registries npm_registries(const protocol::Json& settings) {
  Registries found{.lacks_main = !settings.contains("registry")};
  for (const auto& [key, value] : settings.items()) {
    if (key != "registry" && !(key.starts_with('@') && key.ends_with(":registry"))) continue;
    const std::string url = add_address(value.is_string() ? value.get<std::string>() : "", found);
    const auto server = policy::server_of_url(url);
    if (!server) continue;
    if (key == "registry") found.variables["npm_config_registry"] = url;
    found.uploads.push_back("PUT " + server->text());
  }
  return found;
}

Registries pip_registries(const protocol::Json& settings) {
  Registries found;
  const std::string index = add_address(protocol::text_at(settings, "index"), found);
  if (index.empty()) return found;
  if (index == protocol::text_at(settings, "public")) {
    add_address(protocol::text_at(settings, "files"), found);
  } else {
    found.variables["PIP_INDEX_URL"] = found.variables["UV_DEFAULT_INDEX"] = index;
  }
  std::vector<std::string> extra;
  for (const protocol::Json& url : protocol::member(settings, "extra")) {
    if (url.is_string()) extra.push_back(add_address(url.get<std::string>(), found));
  }
  if (!extra.empty()) found.variables["PIP_EXTRA_INDEX_URL"] = fmt::format("{}", fmt::join(extra, " "));
  return found;
}

Registries cargo_registries(const protocol::Json& settings) {
  Registries found;
  for (const auto& [table, key] : {std::pair("source", "registry"), std::pair("registries", "index")}) {
    for (const protocol::Json& entry : protocol::member(settings, table)) {
      const std::string url = protocol::text_at(entry, key);
      add_address(url.substr(url.find('+') + 1), found);
    }
  }
  return found;
}

Registries go_registries(const protocol::Json& settings) {
  Registries found;
  const std::string listed = protocol::text_at(settings, "GOPROXY");
  std::vector<std::string> proxies;
  for (const std::string_view proxy : split(listed, ",|")) {
    if (std::string url = add_address(std::string(proxy), found); !url.empty())
      proxies.push_back(std::move(url));
  }
  if (!proxies.empty()) found.variables["GOPROXY"] = fmt::format("{}", fmt::join(proxies, ","));
  const std::string sums = protocol::text_at(settings, "GOSUMDB");  // off, or NAME[+KEY][ URL]
  if (!sums.empty()) found.variables["GOSUMDB"] = sums;
  if (contains(sums, '.'))
    add_address(
        contains(sums, ' ') ? sums.substr(sums.find(' ') + 1) : "https://" + sums.substr(0, sums.find('+')),
        found);
  return found;
}

class ToolQuery {
 public:
  ToolQuery(const Account& account, const std::string& workspace, Variables variables)
      : variables_(std::move(variables)) {
    const auto is_inside = [&](std::string_view path) {
      return !path.starts_with('/') ||
             is_within(resolve_as_far_as_possible(std::string(path)).path, workspace);
    };
    const std::string path = value_of(variables_, "PATH");
    std::vector<std::string_view> folders = split(path, ":");
    std::erase_if(folders, is_inside);
    variables_["PATH"] = fmt::format("{}", fmt::join(folders, ":"));
    variables_["HOME"] = account.home;
    std::erase_if(variables_, [&](const auto& variable) {
      return variable.first != "PATH" && contains(variable.second, workspace);
    });
  }

  Registries ask_cargo() {
    variables_["RUSTC_BOOTSTRAP"] = "1";
    Registries found =
        read_registries("rust", ask({"cargo", "-Zunstable-options", "config", "get", "--format", "json"}));
    // cargo does not tell its built-in registry, but keeps the settings of each that it has used.
    const std::string home =
        variables_.contains("CARGO_HOME") ? variables_["CARGO_HOME"] : join(variables_["HOME"], ".cargo");
    glob_t used{};
    glob(join(home, "registry/index/*/config.json").c_str(), 0, nullptr, &used);
    for (const char* path : std::span(used.gl_pathv, used.gl_pathc)) {
      const std::string folder = name_of(parent_of(path));  // HOST-HASH
      add_address("https://" + folder.substr(0, folder.rfind('-')), found);
      add_address(protocol::text_at(object_in(read_file(AT_FDCWD, path).value_or("")), "dl"), found);
    }
    globfree(&used);
    return found;
  }

  // The tool's output, if any.
  [[nodiscard]] std::string ask(std::vector<std::string> words) const {
    std::vector<std::string> variables;
    for (const auto& [name, value] : variables_) variables.push_back(name + '=' + value);
    return output_of(std::move(words), variables);
  }

 private:
  Variables variables_;
};

}  // namespace

Registries read_registries(std::string_view ecosystem, std::string_view answer) {
  const protocol::Json settings = object_in(answer);
  if (ecosystem == "node") return npm_registries(settings);
  if (ecosystem == "python") return pip_registries(settings);
  return ecosystem == "rust" ? cargo_registries(settings) : go_registries(settings);
}

Registries registries_of(std::string_view ecosystem, const Account& account, const std::string& workspace,
                         Variables variables) {
  ToolQuery query(account, workspace, std::move(variables));
  if (ecosystem == "node") return read_registries(ecosystem, query.ask({"npm", "config", "list", "--json"}));
  if (ecosystem == "python") return read_registries(ecosystem, query.ask({"python3", "-c", kPipQuestion}));
  if (ecosystem == "go")
    return read_registries(ecosystem, query.ask({"go", "env", "-json", "GOPROXY", "GOSUMDB"}));
  return ecosystem == "rust" ? query.ask_cargo() : Registries{};
}

}  // namespace licol
