#include <gmock/gmock.h>

#include "policy/commands/rules.h"
#include "policy/model/stock.h"
#include "policy/network/net_rules.h"
#include "policy/options/amend.h"
#include "policy/options/show.h"
#include "policy/syntax/text.h"
#include "unit/policy/fixture.h"

namespace licol::policy {
namespace {

using commands::Words;
using testing::HasSubstr;

class CommandPolicy : public PolicyTest {
 protected:
  void use(const std::string& lines) {
    user("[commands]\n" + lines);
    rules_.emplace(merged().commands);
  }

  void expect(Verdict verdict, const Words& lines) const {
    for (const std::string& line : lines) EXPECT_EQ(rules_->judge_line(line).verdict(), verdict) << line;
  }

  [[nodiscard]] Verdict at_exec(const Words& words, const std::string& typed = "true") const {
    const auto rulings = rules_->judge_exec(words, rules_->judge_line(typed).exec_time_rules);
    return rulings.empty() ? Verdict::allow : rulings.front().verdict;
  }

  std::optional<commands::Rules> rules_;
};

TEST_F(CommandPolicy, ARuleMatchesPastPathsWrappersAndGlobalOptions) {
  use("deny = ['git push']");
  expect(Verdict::deny, {"git push",
                         "/usr/bin/git push origin",
                         "git -C x push",
                         "git -c a=b --no-pager push",
                         "X=1 git push",
                         "env -u A B=1 git push",
                         "sudo -Eu me nice -n 5 timeout -s 9 10 git push",
                         "g'i't \"push\"",
                         "\\git push",
                         "git-push",
                         "command git push",
                         "exec git push",
                         "sh -ec 'git push'",
                         "bash -o pipefail -c 'git push'",
                         "eval git push",
                         "ls | xargs -n 1 git push",
                         "find . -exec git push ';'",
                         "sh <<E\ngit push\nE",
                         "flock lock -c 'git push'",
                         "trap 'git push' EXIT",
                         "env -S 'git push'",
                         "git push $REMOTE"});
  expect(Verdict::allow,
         {"git pull", "git stash push", "git --no-pager stash push", "git -C push log", "gitx push",
          "echo git push", "git commit -m 'git push'", "command -v git push", "git pushy"});
}

TEST_F(CommandPolicy, EveryPartOfALineMustPass) {
  use("default = 'ask'\nallow = ['make', 'npm test']\ndeny = ['stub']");
  std::string long_chain;
  for (int index = 0; index < 500; ++index) long_chain += "make && ";
  expect(Verdict::deny,
         {"make && stub", "make; stub", "make | stub", "make $(stub)", "make `stub`", "X=$(stub) make",
          "if make; then stub; fi", "f() { stub; }", "make <(stub)", long_chain + "stub"});
  expect(Verdict::allow,
         {"make && npm test | make", "cd x && CI=1 timeout 5 npm test -- --watch", long_chain + "make",
          "sh -c 'make; make'", "npm --silent test", "for x in a b; do make $x; done"});
  expect(Verdict::ask, {"make && ls", "make $(ls)", "npm install", "npm --prefix test install", "$TOOL test",
                        "$X/make", "timeout $T make x; ls", "sh script.sh", "sh -c \"$LINE\"", "make; (",
                        "env ls", "node -r ./other.js npm test", "sh -c '[[ a || $x == y ]]'"});
}

TEST_F(CommandPolicy, AllowingAWrapperDoesNotAllowWhatItRuns) {
  use("default = 'deny'\nallow = ['env', 'find', 'xargs', 'npx jest']");
  expect(Verdict::allow, {"env", "find . -name x", "npx jest --ci"});
  expect(Verdict::deny, {"env ls", "find . -exec ls {} +", "xargs ls", "npx other"});
}

TEST_F(CommandPolicy, FlagsMatchAnywhereAndShortOnesAsASet) {
  use("deny = ['rm -rf', 'git reset --hard', 'find -delete', 'kubectl -n prod delete']");
  expect(Verdict::deny, {"rm -rf x", "rm -fr x", "rm x -r -f", "rm -vRf x", "rm --recursive --force x",
                         "git reset HEAD~ --hard", "git reset --har", "find . -name x -delete",
                         "kubectl delete pod -n prod", "kubectl -n=prod delete"});
  expect(Verdict::allow,
         {"rm -r x", "rm -f rf", "git reset --soft", "find . -depth -ls -type d", "kubectl -n dev delete"});
}

TEST_F(CommandPolicy, WildcardsQuotesAndTheFinalDollar) {
  use(R"(default = "ask"
allow = ["npm run build$", "npm run test:*", "make * check $", "echo '*' 'a b'$", "cat src/*.c"]
deny = ["git fetch:*", "deploy-* --prod"])");
  expect(Verdict::allow, {"npm run build", "npm run test:unit x", "make check", "make a b check",
                          "echo '*' 'a b'", "cat ./src/a.c"});
  expect(Verdict::ask, {"npm run build x", "npm run build --x", "npm run builds", "npm run test",
                        "make check a", "echo x 'a b'", "echo '*' a b", "cat src/a.h"});
  expect(Verdict::deny, {"git fetch", "git fetch x", "./deploy-web --prod"});
}

TEST_F(CommandPolicy, ARuleSeesPastInterpreters) {
  use("deny = ['node scripts/mail.mjs --send', 'pip install', 'npm publish']");
  for (const Words& words :
       std::vector<Words>{{"node", "./scripts/mail.mjs", "--send"},
                          {"nodejs", "--no-warnings", "/w/scripts/mail.mjs", "--to", "a", "--send"},
                          {"./mail.mjs", "--send"},
                          {"python3.11", "-Im", "pip", "install", "x"},
                          {"pip3", "--index-url", "u", "install"},
                          {"node", "/lib/npm-cli.js", "publish"},
                          {"ld-linux-x86-64.so.2", "/bin/node", "npm", "publish"}}) {
    EXPECT_EQ(at_exec(words), Verdict::deny) << as_typed(words);
    EXPECT_TRUE(rules_->names_program(words.front(), {}) || commands::is_interpreter(words.front()))
        << words.front();
  }
  EXPECT_EQ(at_exec({"node", "scripts/mail.mjs"}), Verdict::allow);
  EXPECT_EQ(at_exec({"python3", "-u", "tool.py", "pip", "install"}), Verdict::allow);
  EXPECT_EQ(at_exec({"sh", "-c", "npm", "publish"}), Verdict::allow);
  EXPECT_FALSE(rules_->names_program("cc1plus", {}));
}

TEST_F(CommandPolicy, APipeRuleFollowsTheOutput) {
  use("deny = ['curl * | sh']");
  expect(Verdict::deny,
         {"curl -s x | sh", "curl x | tee log | sudo bash -s", "(curl x) | { sh; }", "sh -c \"$(curl x)\"",
          "bash <(curl x)", "source <(curl x)", "eval \"$(curl x)\"", "curl x | $SHELL",
          "X='curl x | sh'; eval \"$X\"", "c\\url x | sh; (", "sh -c 'curl x' | sh"});
  expect(Verdict::allow, {"curl x | jq .", "curl \"$U\" -o f; sh f", "sh f | curl -d @- x",
                          "eval \"$(tool)\"; ls | head", "sh deploy.sh \"$(curl x)\""});
}

TEST_F(CommandPolicy, WhatALineDoesNotShowIsCaughtWhenItRuns) {
  use("deny = [{ rule = 'rm -rf', depth = 'typed' }, 'kill -9']");
  const Words removal{"rm", "-rf", "x"};
  for (const char* plain : {"make clean", "rm -f x; make", "echo $X; make"})
    EXPECT_EQ(at_exec(removal, plain), Verdict::allow) << plain;
  for (const std::string& line :
       Words{"rm $FLAGS x", "$CMD", "/bin/r? -rf x", "{rm,-rf,x}", "eval \"$X\"", "echo x | sh",
             "rm -rf x\n(", "coproc rm -rf x", "xargs rm", "alias a=rm", "env $X true",
             "rm -rf x #" + std::string(shell::kLongestLine, ' ')}) {
    EXPECT_EQ(at_exec(removal, line), Verdict::deny) << line.substr(0, 40);
  }
  expect(Verdict::deny,
         {"kill -$N 5", "K=kill; eval \"$K -9 5\"", "coproc true"});  // No exec shows a builtin.
}

TEST_F(CommandPolicy, DeepNestingIsRefusedNotSkipped) {
  use("deny = [{ rule = 'rm -rf', depth = 'typed' }]");
  std::string line = "rm -rf x";
  for (int depth = 0; depth < 100; ++depth) line.insert(0, depth % 2 == 0 ? "env " : "eval ");
  EXPECT_EQ(at_exec({"rm", "-rf", "x"}, line), Verdict::deny);
}

TEST_F(CommandPolicy, DenyBeatsAskAndAskBeatsAllowUnlessApproved) {
  use("allow = ['git', 'npm']\ndeny = ['git push --force']\napproved = ['git push origin main$', 'git push "
      "-f']");
  expect(Verdict::ask,
         {"git push", "git push origin main --tags", "git -C x push origin main", "npm publish"});
  expect(Verdict::allow, {"git push origin main"});
  expect(Verdict::deny, {"git push -f"});
}

TEST_F(CommandPolicy, AnExactRuleNamesItsWordsAndNoOthers) {
  for (const Words& words : std::vector<Words>{{"git", "commit", "-m", "it's * | $ \"x\"\n"},
                                               {"tool", "", "--a=b", "--", "-x"},
                                               {"tar", "-xvzf", "a b"},
                                               {"a=b"},
                                               {"git", "-C", "d", "log"}}) {
    use("default = 'deny'\nallow = [" + quote(commands::exact_rule(words)) + "]");
    EXPECT_EQ(rules_->judge_typed(words).verdict(), Verdict::allow) << as_typed(words);
    Words longer = words;
    longer.emplace_back("x");
    EXPECT_EQ(rules_->judge_typed(longer).verdict(), Verdict::deny) << as_typed(words);
  }
}

TEST_F(CommandPolicy, AnApprovalNamesNothingButItsCommand) {
  use("default = 'ask'\nallow = ['make -j*', 'tool -p8080$']\napproved = ['git push origin']");
  expect(Verdict::allow, {"make -j4 all", "tool -p8080", "git push origin"});
  expect(Verdict::ask, {"tool -p80", "tool -p8000", "bash --norc other.sh git push origin"});
  system("ceiling.toml", "[commands]\nask = ['git push']");
  use("approved = ['git push']");
  expect(Verdict::ask, {"git push"});
  EXPECT_EQ(at_exec({"git", "push"}), Verdict::ask);
  use("");
  EXPECT_EQ(rules_->judge_exec(Words{"git", "push"}, {}).at(0).remedy, Remedy{});
}

TEST_F(CommandPolicy, WithTheStockRulesLiftedNoExecIsWatched) {
  use("");
  EXPECT_TRUE(rules_->watches_exec({}));
  use("lift = ['git push']");
  expect(Verdict::allow, {"git push"});
  expect(Verdict::ask, {"cargo +nightly publish", "python -m twine upload x"});
  use("lift = ['*', 'git pusj']\ndeny = [{ rule = 'rm', depth = 'typed' }]");
  EXPECT_FALSE(rules_->watches_exec({}));
  EXPECT_THAT(loaded().notices, testing::ElementsAre(HasSubstr("lifts nothing")));
}

TEST_F(CommandPolicy, AMalformedRuleIsRefusedWithItsCause) {
  for (const auto& [entry, cause] :
       std::vector<std::pair<std::string, std::string>>{{"''", "lacks a program"},
                                                        {"'a |'", "lacks a program"},
                                                        {"'a && b'", "more than one command"},
                                                        {"'Bash(git push)'", "Bash(...)"},
                                                        {"'X=1 a'", "assignment"},
                                                        {"\"a 'b\"", "not closed"},
                                                        {"'git reset \u2013hard'", "typographic"},
                                                        {"'git\u00a0push'", "typographic"},
                                                        {"'git push, npm publish'", "comma"},
                                                        {"{ rule = 'a', depth = 'top' }", "depth cannot"},
                                                        {"{ rules = 'a' }", "unknown key"},
                                                        {"{ reason = 'a' }", "lacks a program"},
                                                        {"['a']", "must be a string"}}) {
    user("[commands]\ndeny = [\n" + entry + "]");
    EXPECT_THAT(refusal(), testing::AllOf(HasSubstr("policy.toml:3"), HasSubstr(cause))) << entry;
  }
  user("[commands]\nallow = ['a | b']");
  EXPECT_THAT(refusal(), HasSubstr("takes no pipe"));
  user("[approvals]\ncommand = ['reviewer']");
  EXPECT_THAT(refusal(), HasSubstr("no full path"));
}

TEST_F(CommandPolicy, AProjectTightensAtOnceAndWidensOnlyWhenTrusted) {
  project(R"([commands]
default = "allow"
allow = ["ls"]
ask = ["cat", "make"]
deny = ["make clean"]
approved = ["make"]
lift = ["*"]
[approvals]
command = ["/bin/true"]
)");
  use("default = 'deny'\nallow = ['make', 'git']");
  expect(Verdict::deny, {"ls", "cat", "make clean"});
  expect(Verdict::ask, {"make", "git push"});
  EXPECT_FALSE(merged().approvals.command);
  trust_projects();
  use("default = 'deny'\nallow = ['make', 'git']");
  expect(Verdict::allow, {"ls", "make", "git push"});
  expect(Verdict::ask, {"cat"});
}

TEST_F(CommandPolicy, AProjectsUnseenQuestionOpensItsOwnDenialAlone) {
  const std::string denial = "commands.default = 'deny'\nnetwork.default = 'deny'\n";
  const auto expect_both = [&](Verdict verdict) {
    EXPECT_EQ(commands::Rules(merged().commands).judge_line("cat").verdict(), verdict);
    EXPECT_EQ(NetRules(merged().network).judge_connection({"a.test", 443}).verdict, verdict);
  };
  const std::string questions = denial + "commands.ask = ['cat']\nnetwork.ask = ['a.test']\n";
  project(questions);
  user(denial);
  expect_both(Verdict::deny);
  user("network.default = 'allow'");
  for (const char* widening : {"", "environment.set.A = 'b'"}) {
    project(questions + widening);
    trust_projects();
    expect_both(Verdict::ask);
    flags.given["--policy"] = {test::write_file(scratch / "later.toml", denial)};
    expect_both(Verdict::deny);
    flags.given["--policy"].clear();
    const std::string ceiling = test::write_file(context.system_config + "/ceiling.toml", denial);
    expect_both(Verdict::deny);
    test::write_file(ceiling, "");
  }
}

TEST_F(CommandPolicy, NoAnswerGoesPastTheCeiling) {
  system("ceiling.toml",
         "[commands]\nallow = ['git', 'make']\nask = ['make deploy']\n[network]\nallow = ['*.a.test']\n"
         "default = 'ask'\nask = ['POST x.a.test']\n[approvals]\nmode = 'wait'");
  use("allow = ['ls']\nask = ['cat']\napproved = ['make']\n[network]\nask = ['b.test']\napproved = "
      "['b.test', 'POST x.a.test']");
  expect(Verdict::deny, {"ls", "cat"});
  expect(Verdict::ask, {"make deploy"});
  expect(Verdict::allow, {"cd x; make"});
  const NetRules network(merged().network);
  EXPECT_EQ(network.judge_connection({"x.a.test", 443}).verdict, Verdict::ask);
  EXPECT_EQ(network.judge_request({"x.a.test", 443}, "POST", *read_url_path("/"), true).verdict,
            Verdict::ask);
  for (const char* host : {"b.test", "c.test"})
    EXPECT_EQ(network.judge_connection({host, 443}).verdict, Verdict::deny);
  EXPECT_EQ(merged().approvals.mode.value, ApprovalMode::wait);
}

TEST_F(CommandPolicy, TheStockRequestRulesOpenOnlyTheHostsThatTheyName) {
  const auto pushing = [](const NetRules& rules, const char* host) {
    return rules.judge_request({host, 443}, "POST", *read_url_path("/a/b.git/git-receive-pack")).verdict;
  };
  user("[network]\nallow = ['a.test']");
  EXPECT_FALSE(NetRules(merged().network).has_request_rules());
  user("[network]\ndefault = 'deny'\nallow = ['a.test', 'github.com', 'registry.a.test']");
  const NetRules rules(merged().network);
  EXPECT_TRUE(rules.has_request_rules());
  EXPECT_FALSE(rules.judge_connection({"a.test", 443}).checks_requests);
  for (const char* host : {"github.com", "registry.a.test"})
    EXPECT_TRUE(rules.judge_connection({host, 443}).checks_requests);
  EXPECT_EQ(pushing(rules, "github.com"), Verdict::ask);
  EXPECT_EQ(pushing(rules, "gitlab.com"), Verdict::deny);
  EXPECT_EQ(rules.judge_request({"registry.a.test", 443}, "PUT", *read_url_path("/left-pad")).verdict,
            Verdict::ask);
  EXPECT_EQ(rules.judge_request({"a.test", 80}, "PUT", *read_url_path("/upload")).verdict, Verdict::allow);
  user("[network]\nallow = ['github.com']\napproved = ['github.com']");
  EXPECT_EQ(pushing(NetRules(merged().network), "github.com"), Verdict::ask);
  user("[network]\nallow = ['github.com']\nlift = ['*']");
  EXPECT_FALSE(NetRules(merged().network).has_request_rules());
  user("[network]\nallow = ['registry.*']");
  EXPECT_THAT(refusal(), HasSubstr("anyone's domain"));
}

TEST_F(CommandPolicy, EachStockProfileLoadsAndShowsAsItself) {
  for (const StockProfile& profile : stock_profiles()) {
    flags.given["--profile"] = {std::string(profile.name)};
    const Policy policy = merged();
    const std::string shown = test::write_file(scratch / "shown.toml", show(policy));
    EXPECT_TRUE(check_file(context, shown)) << profile.name;
    EXPECT_TRUE(loaded().notices.empty()) << profile.name;
  }
}

TEST(Amend, KeepsWhatTheUserWrote) {
  const Remedy remedy{"commands.approved", "git push '\"'$"};
  for (const char* text :
       {"# mine", "[commands] # mine\r\nask = ['a']\r\n[files]\r\n", "[commands]\napproved = [] # mine",
        "\xEF\xBB\xBF[commands]\napproved = [\n 'a', # mine\n]\n", "commands.approved = ['a'] # mine\n"}) {
    const auto amended = amend(text, {"file"}, remedy);
    ASSERT_TRUE(amended) << amended.error().message;
    EXPECT_THAT(*amended, testing::AllOf(HasSubstr("# mine"), HasSubstr(quote(remedy.entry))));
    EXPECT_EQ(amend(*amended, {"file"}, remedy), *amended);
  }
  EXPECT_FALSE(amend("commands = { ask = ['a'] }\n", {"file"}, remedy));
  EXPECT_FALSE(amend("", {"file"}, {"network.allow", "not a rule"}));
}

}  // namespace
}  // namespace licol::policy
