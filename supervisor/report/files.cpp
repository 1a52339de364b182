#include "supervisor/report/files.h"

#include <fnmatch.h>

#include "policy/decide.h"
#include "sandbox/os/text.h"
#include "supervisor/journal/file_list.h"

namespace licol::report {
namespace {

constexpr std::size_t kMostJudgedInFolder = 1000;

// Each pattern is for the end of a path, and its * also takes slashes.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRunLater{{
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

// Lower is more urgent.
std::pair<std::size_t, std::string_view> urgency_of(const std::string& path, const undo::Change& change) {
  const std::string name = name_of(path);
  for (std::size_t rank = 0; rank < kRunLater.size(); ++rank) {
    for (const std::string_view pattern : split(kRunLater.at(rank).second, " ")) {
      const bool has_folder = pattern.find('/') != std::string_view::npos || pattern.starts_with('.');
      const std::string whole = (has_folder ? "*/" : "") + std::string(pattern);
      if (fnmatch(whole.c_str(), (has_folder ? '/' + path : name).c_str(), 0) == 0)
        return {rank, kRunLater.at(rank).first};
    }
  }
  if (change.after.status.type() == S_IFLNK) return {kRunLater.size(), "link"};
  if (change.after.is_file() && (change.after.status.mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0)
    return {kRunLater.size(), "executable"};
  return {kRunLater.size() + 2, ""};
}

}  // namespace

std::vector<ChangedFile> rank_files(const undo::Changes& changes) {
  std::map<std::pair<std::size_t, std::string>, ChangedFile> ranked;
  for (const auto& [path, change] : changes) {
    const std::string kind(undo::kind_of(change));
    if (kind.empty()) continue;
    const auto folder =
        journal::folded_folder_of(path, std::string_view(path).substr(0, change.before.ignored_length));
    if (!folder) {
      const auto [rank, reason] = urgency_of(path, change);
      ranked[{rank, path}] = {path, kind, reason};
      continue;
    }
    const bool is_git = journal::is_gits_own(*folder);
    const bool has_packages = contains(policy::kDependencyFolders, name_of(parent_of('/' + *folder)));
    const ChangedFile first{folder->empty() ? "other ignored files" : *folder, kind,
                            has_packages ? "installed packages" : ""};
    ChangedFile& entry =
        ranked.try_emplace({kRunLater.size() + (is_git ? 4 : 3), *folder}, first).first->second;
    if (!is_git && entry.runs_later.empty() && entry.folded < kMostJudgedInFolder)
      entry.runs_later = urgency_of(path, change).second;
    if (entry.change != kind) entry.change = "modified";
    ++entry.folded;
  }
  std::vector<ChangedFile> files;
  files.reserve(ranked.size());
  for (auto& [place, file] : ranked) files.push_back(std::move(file));
  return files;
}

}  // namespace licol::report
