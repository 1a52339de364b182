#include "supervisor/journal/history/run_later.h"

#include <fnmatch.h>

#include <array>

#include "sandbox/os/text.h"

namespace licol::journal {
namespace {

// Each pattern is for the end of a path, and its * also takes slashes.
constexpr std::array<std::pair<std::string_view, std::string_view>, kKindsRunLater> kRunLater{{
    {"CI workflow",
     ".github/workflows/* .github/actions/* .forgejo/workflows/* .gitea/workflows/* action.yml action.yaml "
     "*.gitlab-ci.yml .gitlab/ci/* .circleci/* .buildkite/* .ci/* .woodpecker* .drone.yml .travis.yml "
     "Jenkinsfile* azure-pipelines*.yml bitbucket-pipelines.yml"},
    {"package scripts",
     "package.json .npmrc .yarnrc* .yarn/releases/* .yarn/plugins/* .pnpmfile.cjs binding.gyp deno.json* "
     "setup.py setup.cfg "
     "pyproject.toml *.pth sitecustomize.py Cargo.toml build.rs .cargo/config* Gemfile *.gemspec "
     "composer.json mix.exs"},
    {"build script",
     "Makefile* makefile GNUmakefile *.mk CMakeLists.txt *.cmake CMakePresets.json meson.build configure "
     "configure.ac "
     "justfile Justfile Taskfile.y*ml Rakefile *.gradle *.gradle.kts gradle/wrapper/* pom.xml .mvn/* BUILD "
     "*.bazel "
     "*.bzl .bazelrc *.csproj *.targets *.nix conftest.py tox.ini noxfile.py *.config.js *.config.?js "
     "*.config.ts *.config.?ts"},
    {"hook or tool setting",
     ".husky/* .githooks/* .pre-commit-config.yaml *lefthook.y*ml .gitmodules .gitattributes .envrc "
     "*mise.toml "
     ".devcontainer* .vscode/* .idea/* .claude/* .codex/* .pi/* .mcp.json AGENTS.md CLAUDE.md"},
    {"deployment", "Dockerfile* Containerfile* *compose*.y*ml *.tf Vagrantfile Procfile"},
    {"dependencies",
     "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml *.lock requirements*.txt go.mod go.work"},
    {"script", "*.sh *.bash *.ps1"},
}};

}  // namespace

std::optional<RunLater> kind_run_later(const std::string& path) {
  const std::string name = name_of(path);
  for (std::size_t rank = 0; rank < kRunLater.size(); ++rank) {
    for (const std::string_view pattern : split(kRunLater.at(rank).second, " ")) {
      const bool has_folder = contains(pattern, '/') || pattern.starts_with('.');
      const std::string whole = (has_folder ? "*/" : "") + std::string(pattern);
      if (fnmatch(whole.c_str(), (has_folder ? '/' + path : name).c_str(), 0) == 0)
        return RunLater{rank, kRunLater.at(rank).first};
    }
  }
  return std::nullopt;
}

}  // namespace licol::journal
