#include "supervisor/host/registries.h"

#include <glob.h>
#include <poll.h>

#include <csignal>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "policy/host_name.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol {
namespace {

using nlohmann::json;

constexpr int kToolPatienceMs = 20'000;

// pip's own idea of the public index, and then whatever its settings put in that place.
constexpr const char* kPipQuestion = R"(
import json
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
print(json.dumps({"index": options.index_url, "extra": options.extra_index_urls, "public": PyPI.simple_url,
                  "files": "https://" + PyPI.file_storage_domain}))
)";

std::string text_at(const json& object, const std::string& key) {
  return object.is_object() && object.contains(key) && object[key].is_string()
             ? object[key].get<std::string>()
             : "";
}

class Inquiry {
 public:
  Inquiry(const Account& account, const std::string& workspace, Variables variables)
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
      return variable.first != "PATH" && variable.second.find(workspace) != std::string::npos;
    });
  }

  Registries ask_npm() {
    const json settings = ask({"npm", "config", "list", "--json"});
    found_.lacks_main = !settings.contains("registry");
    for (const auto& [key, value] : settings.items()) {
      if (key != "registry" && !(key.starts_with('@') && key.ends_with(":registry"))) continue;
      const std::string url = add(text_at(settings, key));
      if (url.empty()) continue;
      if (key == "registry") found_.variables["npm_config_registry"] = url;
      found_.uploads.push_back("PUT " + policy::server_of_url(url)->text());
    }
    return found_;
  }

  Registries ask_pip() {
    const json settings = ask({"python3", "-c", kPipQuestion});
    const std::string index = add(text_at(settings, "index"));
    if (index.empty()) return found_;
    if (index == text_at(settings, "public")) {
      add(text_at(settings, "files"));
    } else {
      found_.variables["PIP_INDEX_URL"] = found_.variables["UV_DEFAULT_INDEX"] = index;
    }
    std::vector<std::string> extra;
    for (const json& url : settings.value("extra", json::array()))
      extra.push_back(add(url.get<std::string>()));
    if (!extra.empty()) found_.variables["PIP_EXTRA_INDEX_URL"] = fmt::format("{}", fmt::join(extra, " "));
    return found_;
  }

  // cargo does not tell its built-in registry, but keeps the settings of each that it has used.
  Registries ask_cargo() {
    variables_["RUSTC_BOOTSTRAP"] = "1";
    const json settings = ask({"cargo", "-Zunstable-options", "config", "get", "--format", "json"});
    for (const auto& [table, key] : {std::pair("source", "registry"), std::pair("registries", "index")}) {
      for (const json& entry : settings.value(table, json::object())) {
        const std::string url = text_at(entry, key);
        add(url.substr(url.find('+') + 1));
      }
    }
    const std::string home =
        variables_.contains("CARGO_HOME") ? variables_["CARGO_HOME"] : join(variables_["HOME"], ".cargo");
    glob_t used{};
    glob(join(home, "registry/index/*/config.json").c_str(), 0, nullptr, &used);
    for (const char* path : std::span(used.gl_pathv, used.gl_pathc)) {
      const std::string folder = name_of(parent_of(path));  // HOST-HASH
      add("https://" + folder.substr(0, folder.rfind('-')));
      add(text_at(json::parse(read_file(AT_FDCWD, path).value_or(""), nullptr, false), "dl"));
    }
    globfree(&used);
    return found_;
  }

  Registries ask_go() {
    const json settings = ask({"go", "env", "-json", "GOPROXY", "GOSUMDB"});
    const std::string listed = text_at(settings, "GOPROXY");
    std::vector<std::string> proxies;
    for (const std::string_view proxy : split(listed, ",|")) {
      if (std::string url = add(std::string(proxy)); !url.empty()) proxies.push_back(std::move(url));
    }
    if (!proxies.empty()) found_.variables["GOPROXY"] = fmt::format("{}", fmt::join(proxies, ","));
    const std::string sums = text_at(settings, "GOSUMDB");  // off, or NAME[+KEY][ URL]
    if (!sums.empty()) found_.variables["GOSUMDB"] = sums;
    if (sums.find('.') != std::string::npos)
      add(sums.find(' ') != std::string::npos ? sums.substr(sums.find(' ') + 1)
                                              : "https://" + sums.substr(0, sums.find('+')));
    return found_;
  }

 private:
  // Returns the URL without its login, or nothing if it is none.
  std::string add(std::string url) {
    if (!policy::server_of_url(url)) return "";
    const std::size_t start = url.find("//") + 2;
    if (const std::size_t at = url.rfind('@', url.find('/', start)); at != std::string::npos)
      url.erase(start, at + 1 - start);
    found_.addresses.push_back(url);
    return url;
  }

  // The tool's output, or an empty object.
  [[nodiscard]] json ask(std::vector<std::string> words) const {
    std::vector<std::string> command{"/usr/bin/env", "-C", "/"};
    command.insert(command.end(), words.begin(), words.end());
    std::vector<std::string> variables;
    for (const auto& [name, value] : variables_) variables.push_back(name + '=' + value);
    const std::vector<char*> arguments = c_array(command);
    const std::vector<char*> environment = c_array(variables);
    const Fd output = memory_file("").value_or(Fd());
    const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    const auto tool = spawn(0, words.front(), [&] {
      if (dup2(null.get(), STDIN_FILENO) < 0 || dup2(output.get(), STDOUT_FILENO) < 0 ||
          dup2(null.get(), STDERR_FILENO) < 0)
        return;
      execve(arguments[0], arguments.data(), environment.data());
    });
    if (!tool) return json::object();
    pollfd ended{tool->handle.get(), POLLIN, 0};
    if (poll(&ended, 1, kToolPatienceMs) != 1) send_signal(tool->handle, SIGKILL);
    std::ignore = wait_for(*tool);
    json answer = json::parse(read_file(AT_FDCWD, proc_path(output.get())).value_or(""), nullptr, false);
    return answer.is_object() ? answer : json::object();
  }

  Variables variables_;
  Registries found_;
};

}  // namespace

Registries registries_of(std::string_view ecosystem, const Account& account, const std::string& workspace,
                         Variables variables) {
  Inquiry inquiry(account, workspace, std::move(variables));
  if (ecosystem == "node") return inquiry.ask_npm();
  if (ecosystem == "python") return inquiry.ask_pip();
  if (ecosystem == "rust") return inquiry.ask_cargo();
  return ecosystem == "go" ? inquiry.ask_go() : Registries{};
}

}  // namespace licol
