#include "agent/session/system_prompt.h"

#include "agent/session/imports.h"
#include "policy/files/name_rules.h"
#include "policy/syntax/paths.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/json.h"
#include "supervisor/encoding/printable.h"

namespace licol::session {
namespace {

constexpr int kMostImportHops = 4;
constexpr std::size_t kMostImports = 32;  // Of one file.
constexpr std::size_t kMostInstructionFiles = 100;
constexpr std::size_t kMostInstructionBytes = 128 << 10;
constexpr std::size_t kMostStatusLines = 30;

constexpr std::array kUsersFiles{".config/licol/AGENTS.md", ".agents/AGENTS.md", ".codex/AGENTS.md",
                                 ".claude/CLAUDE.md",       "AGENTS.md",         "CLAUDE.md"};
constexpr std::array kProjectsFiles{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"};

constexpr const char* kWayOfWorking =
    "You are a coding agent. Do the user's task with your tools, then say briefly what you did. Read a file "
    "before you change it, and keep changes small.\n";
constexpr const char* kAboutSandbox =
    "Your tools run in a sandbox, licol, which also writes the messages that start with [licol]. What it "
    "refuses stays refused: do not work round it, but go on without it or tell the user.";

// To compare files, git would run the repository's own filters.
constexpr const char* kStatusScript = R"(
if git config --show-scope --get-regexp '^filter[.]' | grep -qv ^system; then
  git symbolic-ref --short HEAD
else
  git -c color.status=false status --short --branch --ignore-submodules
fi)";

class Gatherer {
 public:
  // Without a `tool_runner` it only fills `users_files`.
  Gatherer(const policy::Policy& policy, const std::string& home, UsersFiles& users_files,
           ToolRunner* tool_runner)
      : policy_(policy), home_(home), users_files_(users_files), tool_runner_(tool_runner) {}

  void add_all_users(const Account& account) {
    for (const std::string_view name : kUsersFiles)
      add_users(name.starts_with(".config/") ? join(account.config_folder, name_of(name))
                                             : join(account.home, name),
                0);
  }

  void add_users(const std::string& path, int hops) {
    const auto real = resolve(path);
    if (!real || real->type != S_IFREG) return;
    // A jail may have chosen where such a path leads, and what it holds.
    if (may_be_a_jails(real->path) ||
        std::ranges::any_of(real->links, [&](const Link& link) { return may_be_a_jails(link.path); }))
      return add_projects({path}, hops);
    if (judge_path(policy_, {real->path, "/"}).protection == policy::Protection::secret ||
        judge_path(policy_, {path, "/"}).protection == policy::Protection::secret)
      return leave_out(path, "it is a secret");
    if (hops > 0 && !real->path.ends_with(".md"))
      return leave_out(path, "outside the jail, only files that end in .md are imported");
    if (tool_runner_ == nullptr) {
      users_files_[real->path] =
          open_without_links(AT_FDCWD, real->path, O_RDONLY | O_NONBLOCK).and_then([](const Fd& file) {
            return read_all(file.get(), kSmallFileBytes);
          });
    }
    if (!users_files_.contains(real->path)) return;
    const Result<std::string> text = users_files_.at(real->path);
    if (!text) return leave_out(path, text.error().message);
    for (const std::string& import : add(path, *text, hops)) add_users(import, hops + 1);
  }

  void add_projects(const std::vector<std::string>& paths, int hops) {
    if (paths.empty() || tool_runner_ == nullptr) return;
    const JobResult outcome = tool_runner_->run(
        tool_runner_->tool_job("fetch", {{"paths", paths}, {"most_bytes", kMostInstructionBytes + 1}}));
    const std::optional<protocol::Json> found = protocol::parse_hostile(outcome.output);
    if (!found) return leave_out(paths.front() + " with the like", outcome.report(true).substr(0, 200));
    for (const std::string& path : paths) {
      const protocol::Json& file = protocol::member(*found, path.c_str());
      if (file.contains("error")) leave_out(path, protocol::text_at(file, "error"));
      if (file.contains("text")) add_projects(add(path, protocol::text_at(file, "text"), hops), hops + 1);
    }
  }

  Instructions gathered;

 private:
  [[nodiscard]] bool may_be_a_jails(const std::string& path) const {
    const auto holds_it = [&](const policy::PathGrant& grant) {
      return is_within(path, resolve_as_far_as_possible(grant.value).path);
    };
    return is_within(path, policy_.workspace) || std::ranges::any_of(policy_.files.write, holds_it) ||
           std::ranges::any_of(policy_.files.read, holds_it);
  }

  void leave_out(const std::string& path, const std::string& why) {
    gathered.notices.push_back(fmt::format("the instructions in {} are left out: {}", path, why));
  }

  // Returns its imports.
  std::vector<std::string> add(const std::string& path, const std::string& bytes, int hops) {
    const std::string text(trim(plain_text(bytes)));
    // By their text, as CLAUDE.md is often a link to AGENTS.md.
    if (text.empty() || contains(gathered.files, path) || !seen_.insert(parent_of(path) + '\0' + text).second)
      return {};
    if (contains(text, '\0')) {
      leave_out(path, "it is not UTF-8 text");
      return {};
    }
    if (gathered.text.size() + text.size() > kMostInstructionBytes ||
        gathered.files.size() == kMostInstructionFiles) {
      leave_out(path, fmt::format("all instructions together may take 128 KiB, in {} files",
                                  kMostInstructionFiles));
      return {};
    }
    gathered.files.push_back(path);
    gathered.text += valid_utf8(fmt::format("\n\n# From {}\n{}", path, text));
    std::vector<std::string> imports = hops < kMostImportHops ? imports_in(text) : std::vector<std::string>{};
    imports.resize(std::min(imports.size(), kMostImports));
    for (std::string& import : imports)
      import = policy::absolute_path(parent_of(path),
                                     import.starts_with("~/") ? home_ + import.substr(1) : import);
    return imports;
  }

  const policy::Policy& policy_;
  const std::string& home_;
  UsersFiles& users_files_;
  ToolRunner* tool_runner_;
  std::set<std::string> seen_;
};

}  // namespace

UsersFiles read_users_files(const policy::Policy& policy, const Account& account) {
  UsersFiles files;
  Gatherer(policy, account.home, files, nullptr).add_all_users(account);
  return files;
}

Instructions gather_instructions(const policy::Policy& policy, const Account& account, UsersFiles users_files,
                                 ToolRunner& tool_runner) {
  Gatherer gatherer(policy, account.home, users_files, &tool_runner);
  gatherer.add_all_users(account);
  std::vector<std::string> folders{policy.workspace};
  if (is_within(tool_runner.start_folder(), policy.workspace)) {
    const std::string below = relative_to(tool_runner.start_folder(), policy.workspace);
    for (const std::string_view part : split(below, "/")) folders.push_back(join(folders.back(), part));
  }
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (const char* name : kProjectsFiles) paths.push_back(join(folder, name));
  }
  gatherer.add_projects(paths, 0);
  return std::move(gatherer.gathered);
}

std::string subagent_prompt(const std::string& folder, const Instructions& instructions) {
  return valid_utf8(fmt::format("{}\nThe current folder is {}.", kAboutSandbox, folder)) + instructions.text;
}

std::string system_prompt(const policy::Policy& policy, const std::string& folder,
                          const Instructions& instructions) {
  std::string text = valid_utf8(kWayOfWorking + subagent_prompt(folder, {}));
  if (policy.files.workspace.value == policy::Access::read) text += " The workspace is read-only.";
  if (!policy.verify.commands.empty())
    text += "\nWhen you stop, licol runs these checks, and only they decide whether you are done:";
  for (const auto& [line, origin] : policy.verify.commands) text += "\n- " + valid_utf8(line);
  return text + instructions.text;
}

std::string describe_surroundings(ToolRunner& tool_runner) {
  const JobResult status =
      tool_runner.run({.start = {.folder = tool_runner.start_folder()},
                       .words = {"/bin/sh", "-c", std::string(kInertGit) + kStatusScript},
                       .excerpt = {Excerpt::End::first, kMostStatusLines, tool_runner.most_bytes(), 200},
                       .time_limit = policy::Setting<std::chrono::milliseconds>{std::chrono::seconds(5)}});
  return fmt::format("Today is {} (UTC).{}", journal::format_time(wall_clock_now()).substr(0, 10),
                     status.ending.exit_code == 0 ? " git status:\n" + status.output : "");
}

}  // namespace licol::session
