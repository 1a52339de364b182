// Keys that the gateway holds.
#include <filesystem>

#include "e2e/network_fixture.h"

namespace licol::test {
namespace {

class Credentials : public NetworkTest {
 protected:
  Credentials() {
    base_.variables["HOST_TOKEN"] = real_;
    use_credential("from = 'env:HOST_TOKEN'\nhosts = ['web.test']");
  }
  void use_credential(const std::string& lines) const {
    use_network(
        "allow = ['web.test', 'other.test']\ndeny = ['DELETE web.test']\n[environment]\npass = "
        "['*_TOKEN']\n[credentials.TOKEN]\n" +
        lines);
  }

  const std::string hidden_ = "Made0Up1For2This3Test4AndNoOther5678";
  const std::string real_ = "ghp_" + hidden_;
};
IN_MODES(Credentials, Mode::sudo);

TEST_P(Credentials, TheKeyGoesOnlyToItsHostOverTlsAfterTheRules) {
  const Outcome outcome = shell(R"(
echo $TOKEN; send() { curl -so /dev/null -H "Authorization: Bearer $TOKEN" "$@"; }
send https://web.test/a; curl -so /dev/null -u me:$TOKEN https://web.test/b
send https://other.test/c; send http://web.test/d; send -X DELETE https://web.test/e; send https://web.test/$TOKEN)");
  const std::string stand_in = outcome.lines().at(0);
  EXPECT_THAT(stand_in, AllOf(testing::MatchesRegex("ghp_[A-Za-z0-9]{36}"), Not(real_)));
  EXPECT_THAT(seen(),
              AllOf(HasSubstr("web.test/a Bearer " + real_), HasSubstr("web.test/b me:" + real_),
                    HasSubstr("other.test/c Bearer " + stand_in), HasSubstr("web.test/d Bearer " + stand_in),
                    Not(HasSubstr("DELETE")), HasSubstr("web.test/" + stand_in)));
  use_credential("from = 'env:HOST_TOKEN'\nhosts = ['http://web.test']");
  EXPECT_THAT(shell(R"(curl -sH "Authorization: $TOKEN" http://web.test/f)"), Prints("hello\n"));
  EXPECT_THAT(seen(), HasSubstr("web.test/f " + real_));
}

TEST_P(Credentials, AnEchoIsScrubbed) {
  const Outcome outcome = shell(R"sh(
key="Bearer $TOKEN"; get() { curl -s --compressed -H "Authorization: $key" "$@"; }
test "$(get https://web.test/echo)" = "$key $key"
test "$(get https://web.test/echo-in-pieces)" = "$key"
get -i https://web.test/echo | grep -c "X-Seen: $key"
test "$(curl -su me:$TOKEN https://web.test/echo)" = "Basic $(printf me:$TOKEN | base64) me:$TOKEN"
get -f https://web.test/echo-zipped || echo refused)sh");
  EXPECT_THAT(outcome, AllOf(Prints("1\nrefused\n"), Exits(0, "the reply is compressed")));
  EXPECT_THAT(seen(), HasSubstr("web.test/echo-in-pieces Bearer " + real_));
}

TEST_P(Credentials, AWebSocketMessageIsScrubbedAndNotHeldBack) {
  EXPECT_THAT(python(R"(
talk, key = dial("web.test", 443, "web.test"), os.environ["TOKEN"].encode()
talk.sendall(b"GET /socket HTTP/1.1\r\nHost: web.test\r\nUpgrade: websocket\r\nAuthorization: %s\r\n\r\n" % key)
replies = talk.makefile("rb")
while replies.readline().strip():
    pass
print(replies.read(42)[2:] == key)
talk.sendall(b"\x81\x04word")
print(replies.read(6)[2:]))"),
              Prints("True\nb'WORD'\n"));
  EXPECT_THAT(seen(), HasSubstr("web.test/socket " + real_));
}

TEST_P(Credentials, AKeyFileInASystemFolderIsMaskedAgainWhenReplaced) {
  const std::string folder = make_folder(scratch_ / "local");
  write_file(folder + "/token", real_);
  write_file(folder + "/other", "plain\n");
  base_.steps.push_back(bind_over("/usr/local/etc", folder));
  use_credential("from = 'file:/usr/local/etc/token'\nhosts = ['web.test']");
  Process jail(jailed({"sh", "-c", "cd /usr/local/etc; cat token other; read x; cat token"}));
  jail.expect("plain\n");
  std::filesystem::rename(write_file(scratch_ / "next", real_), folder + "/token");
  // The watch on mounts may put it back before the watch on secrets does, and journals nothing.
  const std::string mounts = fmt::format("/proc/{}/mountinfo", descendant_named("sh"));
  wait_until([&] { return contents_of(mounts).find(" /usr/local/etc/token ") != std::string::npos; },
             "the mask");
  jail.type("\n");
  EXPECT_EQ(jail.finish().output, "plain\n");
}

TEST_P(Credentials, TheKeyIsInNoJailJournalOrMessage) {
  const std::string file = write_file(in_workspace("odd [name].txt"), "\xEF\xBB\xBF" + real_ + "\r\n");
  use_credential("from = 'file:" + file + "'\nhosts = ['web.test']");
  const Outcome outcome = run(jailed({"sh", "-c", R"(
curl -sH "Authorization: $TOKEN" https://web.test/a; test $0 = $TOKEN && test $HOST_TOKEN = $TOKEN && echo same
cat odd* /proc/*/environ /proc/*/cmdline /run/licol/ca.pem; mv odd* moved; ln odd* linked; cat moved linked)",
                                      real_}));
  EXPECT_THAT(outcome.output, testing::StartsWith("hello\nsame\n"));
  EXPECT_THAT(seen(), HasSubstr("web.test/a " + real_));
  const std::string stored =
      prepare("find ~/.local/state -type f -exec cat {} +") + run(licol({"policy", "show"})).output;
  EXPECT_THAT(outcome.output + outcome.errors + stored,
              AllOf(Not(HasSubstr(hidden_)), Not(HasSubstr("PRIVATE KEY"))));
}

TEST_P(Credentials, AMissingKeyIsANoticeAndAMalformedOneARefusal) {
  base_.variables.erase("HOST_TOKEN");
  EXPECT_THAT(shell("echo ${TOKEN-unset}"),
              AllOf(Prints("unset\n"), Exits(0, "there is no key in env:HOST_TOKEN")));
  base_.variables["HOST_TOKEN"] = real_ + "\r\nX-Extra: header";
  const Outcome outcome = shell("echo ran");
  EXPECT_THAT(outcome, IsRefused("must hold the key alone"));
  EXPECT_THAT(outcome.errors, Not(HasSubstr(hidden_)));
}

}  // namespace
}  // namespace licol::test
