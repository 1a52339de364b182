#include <random>
#include <set>

#include "policy/files/grants.h"
#include "policy/patterns/ignore_file.h"
#include "sandbox/os/text.h"
#include "support/process.h"
#include "unit/policy/fixture.h"

namespace licol::policy {
namespace {

using Names = PolicyTest;

TEST_F(Names, StockRulesHoldAtAnyDepth) {
  const Policy policy = merged();
  for (const char* name : {".env", "a/b/.env.local", "deploy/.ssh/work", "certs/server.key", "x/.npmrc"}) {
    EXPECT_EQ(protection_of(policy, name), Protection::secret) << name;
  }
  for (const char* name : {".git/hooks/pre-commit", "sub/.git", "sub/.git/config", ".envrc", "a/licol.toml",
                           ".git/modules/vendor/x/hooks/post-merge", ".claude/settings.json", ".mcp.json"}) {
    EXPECT_EQ(protection_of(policy, name), Protection::protect) << name;
  }
}

TEST_F(Names, StockRulesLeaveOrdinaryWorkAlone) {
  const Policy policy = merged();
  for (const char* name : {".env/", ".env/bin/python", ".env.example", "cacert.pem", ".git/", ".git/index",
                           "node_modules/a/.npmrc", "lib/site-packages/b/test.key", "vendor/c/.envrc",
                           ".git/refs/heads/config", ".ssh/id_rsa.pub"}) {
    EXPECT_EQ(protection_of(policy, name), Protection::none) << name;
  }
}

TEST_F(Names, OnlyStockRulesSkipTrackedFilesAndDependencies) {
  flags.given["--secret"] = {"*.token"};
  const Policy policy = merged();
  const auto guard_if_tracked = [&](const std::string& name) {
    const std::string path = context.workspace + "/" + name;
    return judge_path(policy, {path, context.workspace, EntryKind::regular, true}).protection;
  };
  EXPECT_EQ(guard_if_tracked("test.key"), Protection::none);
  EXPECT_EQ(guard_if_tracked("a.token"), Protection::secret);
  EXPECT_EQ(protection_of(policy, "node_modules/a/b.token"), Protection::secret);
}

TEST_F(Names, LiftFreesStockNamesButNeverThePolicy) {
  user("files.lift = ['.vscode/', 'licol.toml']");
  const Policy policy = merged();
  EXPECT_EQ(protection_of(policy, ".vscode/tasks.json"), Protection::none);
  EXPECT_EQ(protection_of(policy, ".envrc"), Protection::protect);
  EXPECT_EQ(protection_of(policy, "licol.toml"), Protection::protect);
}

TEST_F(Names, ADecisionNamesItsRule) {
  const std::string file = user("[files]\nprotect = ['docs/']\nread = ['/srv']");
  const Policy policy = merged();
  const std::string page = context.workspace + "/docs/a.md";
  EXPECT_EQ(grant_for(policy, Access::write, page).value().value, "workspace");
  const NameVerdict verdict = judge_path(policy, {page, context.workspace});
  ASSERT_EQ(verdict.protection, Protection::protect);
  EXPECT_EQ(verdict.rule->text, "docs/");
  EXPECT_EQ(describe(verdict.rule->origin), file + ":2");
  EXPECT_TRUE(grant_for(policy, Access::read, "/srv/a"));
  EXPECT_FALSE(grant_for(policy, Access::write, "/srv/a"));
  EXPECT_FALSE(grant_for(policy, Access::read, "/srv2/a"));
}

// Not `a**`: Debian 12's git lets those stars cross a slash, against its own manual.
std::string random_pattern(std::mt19937& random) {
  const test::Words parts{"a",    "b",    "ab",     "c.x", "*",   "**",           "?", "a*", "*.x", "*b",
                          "[ab]", "[!a]", "[a-c]*", "\\a", "?.?", "[[:alpha:]]b", "A"};
  const auto one_in = [&](unsigned chances) { return random() % chances == 0; };
  std::string pattern = std::string(one_in(4) ? "!" : "") + (one_in(4) ? "/" : "");
  pattern += parts[random() % parts.size()];
  while (one_in(2)) pattern += "/" + parts[random() % parts.size()];
  return pattern + (one_in(4) ? "/" : "");
}

TEST_F(Names, PatternsAgreeWithGitCheckIgnore) {
  const auto git = [&](const test::Words& words) {
    using test::operator+;
    return test::run({.command = test::Words{"git"} + words,
                      .variables = {{"PATH", "/usr/bin:/bin"}, {"HOME", context.home}},
                      .folder = context.workspace});
  };
  ASSERT_EQ(git({"init", "-q"}).status, 0);
  test::Words names;
  for (const std::string folder : {"", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"}) {
    if (!folder.empty()) names.push_back(folder);
    for (const char* file : {"ab", "c.x", "A"}) {
      names.push_back(folder + file);
      test::write_file(context.workspace + "/" + names.back(), "");
    }
  }
  const auto bare = [](const std::string& name) { return name.substr(0, name.find_last_not_of('/') + 1); };
  test::Words question{"check-ignore", "--no-index"};
  for (const std::string& name : names) question.push_back(bare(name));

  std::mt19937 random(1);
  std::size_t matches = 0;
  for (int round = 0; round < 400; ++round) {
    std::string lines;
    flags.given["--protect"].clear();
    for (int count = 0; count <= round % 4; ++count) {
      lines += flags.given["--protect"].emplace_back(random_pattern(random)) + "\n";
    }
    test::write_file(context.workspace + "/.git/info/exclude", lines);
    const Policy policy = merged();
    test::Words guarded;
    for (const std::string& name : names) {
      if (protection_of(policy, name) == Protection::protect) guarded.push_back(bare(name));
    }
    EXPECT_EQ(guarded, git(question).lines()) << lines;
    const IgnoreFile file(lines, context.workspace);
    for (const char* name : {"ab", "c.x", "A"}) {
      EXPECT_EQ(file.ignores(context.workspace + "/" + name, false).value_or(false), contains(guarded, name))
          << lines;
    }
    matches += guarded.size();
  }
  EXPECT_GT(matches, 1000);
}

}  // namespace
}  // namespace licol::policy
