#include "supervisor/git/patch.h"

#include <sys/stat.h>

#include <random>

#include <gtest/gtest.h>

#include "supervisor/git/config.h"
#include "support/process.h"
#include "support/scratch.h"

namespace licol::git {
namespace {

std::string random_text(std::mt19937& random, const test::Words& pieces, std::size_t most) {
  std::string text;
  for (std::size_t left = random() % most; left > 0; --left) text += pieces[random() % pieces.size()];
  return text;
}

TEST(Patch, GitAppliesItBothWays) {
  const test::Scratch scratch;
  const test::Words pieces{"a\n", "b\n", "c\n", "d\n", "\n", "e", "\r\n", "-- \n", "\\ x\n"};
  std::mt19937 random(1);
  std::map<std::string, std::pair<std::string, std::string>> files;
  std::string patch;
  for (int index = 0; index < 300; ++index) {
    const std::string before = random_text(random, pieces, 90);
    std::string after = before;
    for (int edit = 0; edit <= index % 5; ++edit) {
      after.replace(random() % (after.size() + 1), random() % 6, random_text(random, pieces, 4));
    }
    if (index % 10 == 0) after += '\0';
    const std::string name =
        std::to_string(index) + random_text(random, {" ", "\t", "\"", "\\", "\n", "\xff", "x"}, 3);
    test::write_file(scratch / name, before);
    files[name] = {before, after};
    patch += patch_for(name, Version{S_IFREG | 0644, before}, Version{S_IFREG | 0644, after}, false);
  }
  test::write_file(scratch / "patch", patch);
  ASSERT_EQ(test::run({.command = {"git", "apply", "patch"}, .folder = scratch.path()}).status, 0);
  for (const auto& [name, texts] : files) EXPECT_EQ(test::contents_of(scratch / name), texts.second);
  ASSERT_EQ(test::run({.command = {"git", "apply", "-R", "patch"}, .folder = scratch.path()}).status, 0);
  for (const auto& [name, texts] : files) EXPECT_EQ(test::contents_of(scratch / name), texts.first);
}

TEST(WrittenConfig, MeansToGitWhatItMeansToUs) {
  const test::Scratch scratch;
  const test::Words pieces{"a", " ", "\"", "\\", "#", ";", "\t", "\r", "]", "[core] x = y", ".", "="};
  test::Words with_newline = pieces;
  with_newline.emplace_back("\n");
  std::mt19937 random(1);
  Config config;
  std::string listed;
  for (int index = 0; index < 500; ++index) {
    config.push_back({"", '#' + random_text(random, pieces, 5)});
    config.push_back(
        {"remote." + random_text(random, pieces, 4) + ".url", random_text(random, with_newline, 6)});
    listed += config.back().key + '\n' + config.back().value.value_or("") + '\0';
  }
  const std::string file = test::write_file(scratch / "config", write_config(config));
  EXPECT_EQ(test::run({{"git", "config", "-f", file, "-lz"}}).output, listed);
}

}  // namespace
}  // namespace licol::git
