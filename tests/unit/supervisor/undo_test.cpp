// Undo's formats, and git's that it reads and writes.
#include <random>

#include <gmock/gmock.h>

#include "sandbox/os/files.h"
#include "supervisor/git/index.h"
#include "supervisor/git/merge.h"
#include "supervisor/git/refs.h"
#include "supervisor/undo/store/records.h"
#include "supervisor/undo/store/store.h"
#include "support/process.h"
#include "support/scratch.h"

namespace licol {
namespace {

Result<std::vector<undo::SnapshotRecord>> records_in(const std::string& bytes) {
  std::vector<undo::SnapshotRecord> records;
  const Fd file = TRY(memory_file(bytes));
  TRY(undo::read_records(file, [&](undo::SnapshotRecord record) { records.push_back(std::move(record)); }));
  return records;
}

test::Outcome run_in(const test::Scratch& scratch, const std::string& script) {
  return test::run(
      {{"sh", "-ec", script}, {{"PATH", "/usr/bin:/bin"}, {"HOME", scratch.path()}}, scratch.path()});
}

TEST(UndoFormat, Version1ReadsAndARecordCutShortIsDropped) {
  const std::string record = "33188 5 2 3 -7 8 9 4 2 1 3:a\nb2:ff1:c6:user.a1:\n\n";
  const std::string bytes = "licol-undo 1\n" + record + record;
  const auto records = records_in(bytes).value();
  ASSERT_EQ(records.size(), 2);
  const auto& [kind, path, snapshot] = records[0];
  EXPECT_EQ(path, "a\nb");
  EXPECT_EQ(snapshot.contents, undo::Contents::moved);
  EXPECT_EQ(snapshot.details().xattrs.at("user.a"), "\n");
  EXPECT_EQ(encode(kind, path, snapshot), "b 33188 5 2 3 -7 8 9 4 2 1 0 0 3:a\nb0:1:c0:6:user.a1:\n\n");
  for (std::size_t cut = 1; cut <= record.size(); ++cut)
    EXPECT_EQ(records_in(bytes.substr(0, bytes.size() - cut))->size(), 1);
  EXPECT_FALSE(records_in("licol-undo 3\n"));
}

TEST(UndoStore, OnlyWhatGitIgnoresHasCaps) {
  const test::Scratch scratch;
  ASSERT_TRUE(undo::Store::create(scratch.path(), true));
  undo::Store store(scratch.path(), {.one_file = 4, .all_files = 7});
  std::uint64_t number = 0;
  const auto is_copied = [&](const std::string& text, undo::Need need = undo::Need::ignored) {
    return store.copy(++number, {AT_FDCWD, test::write_file(scratch / "file", text)}, need).value();
  };
  EXPECT_FALSE(is_copied("12345"));
  EXPECT_TRUE(is_copied("1234"));
  EXPECT_FALSE(is_copied("1234"));
  EXPECT_TRUE(is_copied("123"));
  EXPECT_TRUE(is_copied("123456789", undo::Need::before_a_call));
  EXPECT_EQ(test::contents_of(scratch / "undo/ignored/2"), "1234");
  EXPECT_EQ(test::contents_of(scratch / "undo/saved/5"), "123456789");
}

// Each line is unlike any other, so that there is only one way to compare two texts.
TEST(Merge, GivesWhatGitsDoes) {
  const test::Scratch scratch;
  std::mt19937 random(1);
  const auto edit = [&](const std::string& side, unsigned rarity) {
    std::string text;
    for (int line = 0; line < 20; ++line) {
      if (random() % rarity == 0) text += side + std::to_string(line) + '\n';
      if (random() % rarity != 0) text += std::to_string(line) + '\n';
    }
    return test::contents_of(test::write_file(scratch / side, text));
  };
  const std::string base = edit("base", UINT_MAX);
  int clashes = 0;
  for (int round = 0; round < 100; ++round) {
    const std::string ours = edit("ours", 20);
    const std::optional<std::string> merged = git::merge_text(base, ours, edit("theirs", 20));
    const test::Outcome expected = run_in(scratch, "git merge-file -p ours base theirs");
    EXPECT_EQ(merged, expected.status == 0 ? std::optional(expected.output) : std::nullopt) << round;
    clashes += merged ? 0 : 1;
  }
  EXPECT_THAT(clashes, testing::AllOf(testing::Gt(10), testing::Lt(90)));
  EXPECT_FALSE(git::merge_text({"\0\na\nb\nc\n", 8}, {"\0\nA\nb\nc\n", 8}, {"\0\na\nb\nC\n", 8}));
}

TEST(Merge, SettingsThatBothAddedAtTheEndDoNotClash) {
  const std::string core = "[core]\n\tbare = false\n";
  const auto merged = git::merge_config(core + "[a]\n\tx = 1\n", core + "[a]\n\tx = 1\n[b]\n\ty = 2\n", core);
  EXPECT_THAT(merged.value_or(""),
              testing::AllOf(testing::HasSubstr("[b]"), testing::Not(testing::HasSubstr("x ="))));
  EXPECT_FALSE(git::merge_config("[a]\nx = 1\n", "[a]\nx = 2\n", "[a]\nx = 3\n"));
}

TEST(WrittenIndex, MeansToGitWhatTheOneThatWasReadDid) {
  const std::string list = "git ls-files --stage -v --sparse";
  for (const std::string form :
       {"true", "git update-index --index-version 4", "git add -N new; git update-index --skip-worktree a/1",
        "git update-index --split-index; echo x >a/2; git add a/2 new; git rm -qf b/1",
        "git sparse-checkout set --sparse-index a",
        "echo x >a/1; git stash -q; echo y >a/1; git commit -qam y; ! git stash pop >&2"}) {
    const test::Scratch scratch;
    const test::Outcome before =
        run_in(scratch,
               "git config --global user.name A; git config --global user.email a@example.org; git init -q; "
               "mkdir a b; "
               "for i in $(seq 99); do touch a/$i b/$i; done; git add a b; git commit -qm a; touch new; " +
                   form + "; " + list);
    ASSERT_EQ(before.status, 0) << form << before;
    const auto read = [&](const std::string& name) { return test::contents_of(scratch / (".git/" + name)); };
    const std::optional<git::Index> index = git::parse_index(read("index"), git::kSha1Bytes, read);
    ASSERT_TRUE(index) << form;
    test::write_file(scratch / ".git/index", write_index(index.value_or(git::Index{}), git::kSha1Bytes));
    EXPECT_EQ(run_in(scratch, "git fsck >&2; " + list).output, before.output) << form;
  }
}

TEST(PackedRefs, LoseATagWithItsCommitAndWhatGitWouldRefuse) {
  const std::string id(40, 'a');
  const std::string kept = "# pack-refs with: peeled sorted \n" + id + " refs/tags/a\n^" + id + '\n';
  EXPECT_EQ(git::without_packed_refs(kept + id + " refs/tags/b\n^" + id + "\njunk\n" + id + " refs/../x\n",
                                     {"refs/tags/b"}),
            kept);
}

}  // namespace
}  // namespace licol
