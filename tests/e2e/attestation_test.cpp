// `--sign` and `licol verify`. tests/package opens the envelope with in-toto's own libraries.
#include <fcntl.h>

#include <filesystem>

#include <nlohmann/json.hpp>

#include "e2e/fixture.h"

namespace licol::test {
namespace {

class Attestation : public JailTest {
 protected:
  void SetUp() override {
    prepare("git init -q; echo old >kept; git add -A; git commit -qm first");
    make_keys(key_, public_key_);
  }

  void make_keys(const std::string& key, const std::string& public_key) const {
    prepare(fmt::format("openssl genpkey -algorithm ed25519 -out {0}; openssl pkey -in {0} -pubout -out {1}",
                        key, public_key));
  }

  [[nodiscard]] Outcome verify(const Words& options = {}) const {
    return run(licol(Words{"verify", folder_, "--key", public_key_} + options));
  }

  const std::string key_ = outside_ + "/signing";
  const std::string public_key_ = outside_ + "/public";
  const std::string folder_ = outside_ + "/results";
  const Words signed_{"--output", folder_, "--sign", key_};
};
IN_MODES(Attestation, Mode::sudo, Mode::rootless);

TEST_P(Attestation, BindsThePolicyTheFirstCommitAndTheChecks) {
  const std::string first = prepare("printf %s $(git rev-parse HEAD)");
  ASSERT_EQ(
      shell("echo new >kept; git commit -qam second", signed_ + Words{"--verify", "grep new kept"}).status,
      0);
  EXPECT_THAT(verify({"--commit", first}),
              Prints(AllOf(HasSubstr("status   passed"), HasSubstr("passed: grep new kept"))));
  EXPECT_THAT(verify({"--commit", prepare("printf %s $(git rev-parse HEAD)")}),
              Exits(1, "the run started from " + first));
  EXPECT_THAT(verify({"--commit", "main"}), IsRefused("a whole id"));

  const auto said = nlohmann::json::parse(verify({"--json"}).output);
  const auto start = nlohmann::json::parse(run(licol({"log", "--json"})).lines().front());
  EXPECT_EQ(said["commit"], first);
  EXPECT_EQ(said["policy_hash"], start["policy_hash"]);
  EXPECT_EQ(said["open_guard"], GetParam() != Mode::rootless);
  EXPECT_EQ(said["checks"][0]["exit_code"], 0);
}

TEST_P(Attestation, FindsTheFirstCommitOfALinkedWorktreeWithPackedRefs) {
  const std::string first =
      prepare("git worktree add -q ../other; git pack-refs --all; printf %s $(git rev-parse HEAD)");
  ASSERT_EQ(shell("true", signed_ + Words{"-C", home_ + "/other"}).status, 0);
  EXPECT_EQ(verify({"--commit", first}).status, 0);
}

TEST_P(Attestation, AnyChangeIsFound) {
  ASSERT_EQ(shell("echo new >kept", signed_).status, 0);
  for (const std::string name :
       {"patch.diff", "journal.jsonl", "summary.json", "report.html", "attestation.json"}) {
    const std::string path = folder_ + "/" + name;
    const std::string whole = contents_of(path);
    std::string changed = whole;
    changed[changed.size() / 2] = changed[changed.size() / 2] == 'A' ? 'B' : 'A';
    for (const std::string& other : {changed, std::string()}) {
      write_file(path, other);
      EXPECT_THAT(verify(), AllOf(Exits(1, name), testing::Field(&Outcome::output, ""))) << name;
    }
    std::filesystem::remove(path);
    EXPECT_THAT(verify(), Exits(1, name + " is missing"));
    make_link(path, write_file(outside_ + "/copy", whole));
    EXPECT_THAT(verify(), Exits(1, name + " is no plain file"));
    std::filesystem::remove(path);
    write_file(path, whole);
    EXPECT_EQ(verify().status, 0) << name;
  }
  make_keys(key_, public_key_);
  EXPECT_THAT(verify(), Exits(1, "signed with another key"));
}

TEST_P(Attestation, ARunThatHasNotPassedDoesNotVerify) {
  EXPECT_EQ(shell("true", signed_ + Words{"--verify", "false"}).status, 123);
  const Outcome failed = verify();
  EXPECT_THAT(failed, Exits(2, "has not passed"));
  EXPECT_THAT(failed.output, HasSubstr("failed: false"));
  EXPECT_EQ(shell("true", signed_ + Words{"--profile", "no-such"}).status, 125);
  EXPECT_EQ(verify().status, 2);
  EXPECT_THAT(shell("touch .envrc", signed_ + Words{"--stage", "a"}), IsRefused("cannot vouch for a stage"));
  EXPECT_EQ(verify().status, 2);
  // An earlier run's does not stay.
  EXPECT_EQ(shell("true", {"--output", folder_}).status, 0);
  EXPECT_THAT(verify(), Exits(1, "attestation.json is missing"));
}

TEST_P(Attestation, NoJailReachesTheKey) {
  for (const char* grant : {"--read", "--write"}) {
    const Words read = probe({{"read", public_key_}, {"read", key_}, {"rename", key_, outside_ + "/moved"}},
                             signed_ + Words{grant, outside_});
    EXPECT_THAT(read, testing::Contains(HasSubstr("ok -----BEGIN PUBLIC")));
    EXPECT_THAT(read, testing::Each(Not(HasSubstr("PRIVATE"))));
    EXPECT_TRUE(is_there(key_));
  }
  // Where nothing searches for keys.
  const std::string etc = use_scratch_etc();
  std::filesystem::copy(key_, etc);
  EXPECT_THAT(probe({{"read", "/etc/signing"}}), testing::Contains(HasSubstr("PRIVATE")));
  EXPECT_THAT(probe({{"read", "/etc/signing"}}, {"--output", folder_, "--sign", "/etc/signing"}),
              ElementsAre(testing::StartsWith("E")));

  Start from_input = jailed({"cat"}, {"--output", folder_, "--sign", "/dev/stdin"});
  from_input.steps.push_back(redirect(STDIN_FILENO, key_, O_RDONLY));
  EXPECT_THAT(run(from_input), IsRefused("as a standard stream"));
  std::filesystem::copy(key_, workspace_);
  EXPECT_THAT(shell("echo ran", {"--output", folder_, "--sign", "signing"}),
              IsRefused("the key is in the workspace"));
}

TEST_P(Attestation, AKeyOfAnotherKindIsRefusedBeforeAnythingRuns) {
  EXPECT_THAT(shell("echo ran", {"--sign", key_}), IsRefused("--output"));
  EXPECT_THAT(shell("echo ran", {"--output", folder_, "--sign", public_key_}),
              IsRefused("is no private Ed25519 key"));
  EXPECT_THAT(run(licol({"verify", folder_, "--key", key_})), IsRefused("is no public Ed25519 key"));
  prepare("openssl genpkey -algorithm ed25519 -aes256 -pass pass:word -out " + key_);
  EXPECT_THAT(shell("echo ran", signed_), IsRefused("has a passphrase"));
  prepare("openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out " + key_);
  EXPECT_THAT(shell("echo ran", signed_), IsRefused("is no private Ed25519 key"));
}

TEST_P(Attestation, KeysAsWindowsSavesThemWork) {
  for (const std::string& key : {key_, public_key_})
    prepare("sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' " + key);
  EXPECT_EQ(shell("true", signed_).status, 0);
  EXPECT_EQ(verify().status, 0);
}

}  // namespace
}  // namespace licol::test
