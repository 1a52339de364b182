// A jail and the user take turns at random, and then the run is undone. Each line and commit says who wrote
// it.
#include <random>
#include <set>

#include <fmt/core.h>

#include "e2e/undo_fixture.h"
#include "sandbox/os/text.h"

namespace licol::test {
namespace {

using Marks = std::set<std::string>;

// $f and $g are files, $n is a line's number, and $mark is new each time.
constexpr std::array kEithersMoves{"sed -i \"${n}s/.*/$mark/\" $f",
                                   "sed \"${n}a $mark\" $f >~/edit; cat ~/edit >$f",
                                   "echo $mark >>$f",
                                   "echo $mark >made-$mark",
                                   "git add $f",
                                   "git add -A; git commit -q --allow-empty -m $mark",
                                   "git branch $mark",
                                   "git switch -qc $mark",
                                   "git tag -am $mark $mark",
                                   "git status",
                                   "git gc -q"};
constexpr std::array kJailsMoves{"rm $f",
                                 "mv $f $g",
                                 "rm -r dir",
                                 "git reset -q --hard",
                                 "git reset -q --hard HEAD~",
                                 "git commit -q --amend --allow-empty -m $mark",
                                 "git stash -qm $mark",
                                 "git stash pop -q",
                                 "git stash clear",
                                 "git switch -q U-side",
                                 "git branch -qD U-side",
                                 "git reflog expire --expire=now --all; git gc -q --prune=now"};
constexpr std::array kUsersMoves{"rm $f", "git stash store -m $mark $(git stash create $mark)",
                                 "git pack-refs --all"};
constexpr std::array kFiles{"a", "b", "dir/c", "dir/d"};

class UndoProperty : public UndoTest {
 protected:
  [[nodiscard]] Marks lines_from(const std::string& script) const {
    const std::string output = prepare("{ " + script + "; } 2>/dev/null || true");
    Marks marks;
    for (const std::string_view line : split(output, "\n")) marks.emplace(line);
    return marks;
  }

  [[nodiscard]] Marks marks_in(const std::string& paths, char writer) const {
    return lines_from(fmt::format("grep -rh --exclude-dir=.git '^{}' {}", writer, paths));
  }

  [[nodiscard]] Marks reachable() const {
    return lines_from("git rev-list --all $(git stash list --format=%H)");
  }

  std::string next_move(char writer, std::string& file) {
    const std::size_t own = writer == 'J' ? kJailsMoves.size() : kUsersMoves.size();
    const std::size_t pick = random_() % (kEithersMoves.size() + own);
    const char* move = pick < kEithersMoves.size() ? kEithersMoves.at(pick)
                       : writer == 'J'             ? kJailsMoves.at(pick - kEithersMoves.size())
                                                   : kUsersMoves.at(pick - kEithersMoves.size());
    file = kFiles.at(random_() % kFiles.size());
    const char* other = kFiles.at(random_() % kFiles.size());
    const std::size_t line = 1 + random_() % 40;
    const std::string script =
        fmt::format("f={} g={} n={} mark={}{}; {}", file, other, line, writer, ++moves_, move);
    story_ += script + '\n';
    return "(" + script + ") >/dev/null 2>&1 </dev/null";
  }

  void move_user() {
    std::string file;
    const std::string script = next_move('U', file);
    has_user_staged_ = has_user_staged_ || script.find("git add") != std::string::npos ||
                       script.find("git switch") != std::string::npos;
    const Marks before = marks_in(file, 'U');
    prepare(script + " || true");
    const Marks after = marks_in(file, 'U');
    for (const std::string& mark : before) {
      if (!after.contains(mark)) users_lines_.erase(mark);
    }
    const std::string mark = "U" + std::to_string(moves_);
    if (marks_in(".", 'U').contains(mark)) users_lines_.insert(mark);
    users_commits_.merge(lines_from(fmt::format("git log --format=%H --all --grep='{0}$'", mark)));
    users_tips_.merge(lines_from("git rev-parse --verify -q " + mark + "^{commit}"));
  }

  void play() {
    prepare(
        "git init -q; git config gc.auto 0; mkdir dir; for f in a b dir/c dir/d; do seq -f U-$f-%g 40 >$f; "
        "done; "
        "git add -A; git commit -qm U-first; git switch -qc U-side; git commit -q --allow-empty -m U-side; "
        "git switch -q main; git commit -q --allow-empty -m U-second");
    users_lines_ = marks_in(".", 'U');
    users_commits_ = reachable();
    users_tips_.clear();
    has_user_staged_ = false;
    for (auto left = random_() % 3; left > 0; --left) move_user();
    Process jail(jailed({"sh"}));
    jail.type("echo J0 >made-J0\n");
    for (auto left = 3 + random_() % 7; left > 0; --left) {
      std::string file;
      jail.type(next_move('J', file) + "; echo done\n");
      jail.expect("done\n");
      if (random_() % 3 == 0) move_user();
    }
    jail.finish();
    for (auto left = random_() % 3; left > 0; --left) move_user();
  }

  void expect_jails_changes_are_gone() const {
    EXPECT_THAT(marks_in(".", 'J'), IsEmpty());
    EXPECT_THAT(marks_in(".", 'U'), testing::IsSupersetOf(users_lines_));
    EXPECT_THAT(
        lines_from(
            "git branch --list 'J*'; git tag -l 'J*'; git stash list --format=%gs | grep ': J[0-9]*$'"),
        IsEmpty());
    std::string users;
    for (const Marks* commits : {&users_commits_, &users_tips_}) {
      for (const std::string& commit : *commits) users += " ^" + commit;
    }
    EXPECT_THAT(lines_from("git log --format=%s --branches --tags" + users), IsEmpty());
    if (!has_user_staged_) {
      EXPECT_THAT(lines_from("git grep --cached -h ^J"), IsEmpty());
    }
  }

  std::mt19937 random_;
  std::string story_;
  int moves_ = 0;
  bool has_user_staged_ = false;
  Marks users_lines_;  // That the user has written, and not removed.
  Marks users_commits_;
  Marks users_tips_;  // Of the branches and tags that the user has made.
};
IN_MODES(UndoProperty, Mode::rootless);

TEST_P(UndoProperty, NothingOfTheUsersIsLostAndTheRepositoryIsSound) {
  const char* asked = std::getenv("LICOL_TEST_SEEDS");
  const int seeds = asked != nullptr ? std::stoi(asked) : 40;
  int clean = 0;
  int forced = 0;
  for (int seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    random_.seed(static_cast<unsigned>(seed));
    story_.clear();
    prepare("rm -rf ../.local * .git");
    play();
    SCOPED_TRACE(testing::Message() << "seed " << seed << '\n' << story_);
    const auto left = project_state();
    const bool is_partial = random_() % 6 == 0;
    const Outcome outcome = is_partial ? undo({"--", random_() % 2 == 0 ? ".git" : "dir"}) : undo();
    SCOPED_TRACE(outcome.errors);
    if (outcome.status != 0) {
      ASSERT_EQ(outcome.status, 125);
      ASSERT_EQ(project_state(), left);
      // It exits 1 if it has to leave a branch that is checked out.
      const Outcome forcing = undo({"--force"});
      ASSERT_THAT(forcing, testing::AnyOf(Exits(0, "undid"), Exits(1, "left as it is")));
      ++forced;
    } else if (!is_partial) {
      expect_jails_changes_are_gone();
      ++clean;
    }
    EXPECT_EQ(faults(), "");
    if (outcome.status == 0 && is_partial) continue;
    EXPECT_THAT(reachable(), testing::IsSupersetOf(users_commits_));
    // What --force has overridden is not lost either.
    ASSERT_THAT(undo(), Exits(0, "undid"));
    EXPECT_EQ(project_state(), left);
    EXPECT_EQ(faults(), "");
  }
  if (HasFailure()) return;
  EXPECT_GE(clean, seeds / 3);
  EXPECT_GE(forced, seeds / 10);
}

}  // namespace
}  // namespace licol::test
