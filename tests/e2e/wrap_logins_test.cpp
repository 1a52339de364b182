// What code in the agent jail can make of a log-in, with a harness that does as the test says.
#include "e2e/harness_fixture.h"
#include "e2e/intruder.h"

namespace licol::test {
namespace {

constexpr const char* kLoginProfile = R"(
login_commands = ["login"]
[harness.logins.main]
token_urls = ["auth.test/oauth/token"]
hosts = ["api.test"]
files = { "auth.json" = '{"access": "{access_token}", "refresh": "{refresh_token}"}' }
[agent]
allow = ["auth.test", "api.test", "other.test"]
)";

constexpr const char* kClient = R"(
import json, urllib.request, urllib.error
def send(url, fields=None, **headers):
    try:
        body = fields and json.dumps(fields).encode()
        return urllib.request.urlopen(urllib.request.Request("https://" + url, body, headers)).read().decode()
    except urllib.error.HTTPError as error:
        return f"{error.code} {error.read().decode()}"
path = os.path.expanduser("~/auth.json")
held = json.load(open(path)) if os.path.exists(path) else {}
def renew(token, url="auth.test/oauth/token"):
    return send(url, {"grant_type": "refresh_token", "refresh_token": token})
)";

class WrapLogins : public HarnessTest {
 protected:
  void SetUp() override {
    HarnessTest::SetUp();
    use_profile(kLoginProfile);
    serve_as({"auth.test", "api.test", "other.test"});
    serve(kPi, json::array(), {"443", "--tls", "host.pem", "host.key"}, "token_server.py");
    ASSERT_THAT(
        client(R"(print(send("auth.test/oauth/token", {"grant_type": "authorization_code", "code": "a"})))"),
        AllOf(Prints(AllOf(HasSubstr("sk-ant-oat01-licol-stand-in"), Not(HasSubstr("genuine")))),
              Exits(0, "has a new log-in")));
  }
  [[nodiscard]] Outcome client(const std::string& program) const { return wrap(kClient + program); }
  [[nodiscard]] std::string stored() const { return contents_of(home_ + "/.local/state/licol/logins/mock"); }
};
IN_MODES(WrapLogins, Mode::sudo, Mode::rootless);

TEST_P(WrapLogins, ATokenGoesOnlyToItsHostAndNeverComesBack) {
  const Outcome outcome = client(R"(
for url in ("api.test/mine", "other.test/theirs", "api.test/echo"):
    print(send(url, Authorization="Bearer " + held["access"], Other=held["access"]))
print(send("api.test/refresh", Authorization="Bearer " + held["refresh"]))
print(send("auth.test/oauth/token", {"grant_type": "authorization_code", "state": held["refresh"]})))");
  EXPECT_THAT(outcome, Prints(AllOf(HasSubstr("Bearer xxxx"), Not(HasSubstr("genuine")))));
  Words got_token;
  for (const json& request : requests()) {
    if (request.dump().find("genuine") != std::string::npos) got_token.push_back(request["path"]);
  }
  EXPECT_THAT(got_token, ElementsAre("/mine"));
}

TEST_P(WrapLogins, OnlyTheGatewayHasATokenInMemory) {
  Process jail(wrapped(std::string(kClient) + "renew(held['refresh']); print('ready', flush=True); input()"));
  jail.expect("ready");
  EXPECT_THAT(processes_holding(jail.pid(), "genuine0000"), ElementsAre("licol-gateway"));
  jail.type("\n");
  EXPECT_EQ(jail.finish().status, 0);
}

TEST_P(WrapLogins, RunsThatRenewAtOnceNeverSpendATokenTwice) {
  const Start start = wrapped(std::string(kClient) + R"(
from concurrent.futures import ThreadPoolExecutor
print(*("expires_in" in reply for reply in ThreadPoolExecutor().map(renew, [held["refresh"]] * 2))))");
  Process one(start);
  Process other(start);
  EXPECT_THAT(std::vector({one.finish(), other.finish()}), testing::Each(Prints("True True\n")));
  EXPECT_THAT(contents_of(outside_ + "/log.tokens"), Not(HasSubstr("rejected")));
  EXPECT_THAT(Outcome{.output = stored()}.lines(),
              ElementsAre(HasSubstr("genuine0000000000000000000000000000000000000004")));
}

TEST_P(WrapLogins, AJailCannotPutAnotherAccountInItsPlaceOrGetTokensByAnotherSpelling) {
  const std::string before = stored();
  EXPECT_THAT(client(R"(
print(renew("sk-ant-ort01-of-a-stranger")[:3], send("auth.test/oauth/token", {"grant_type": "password"})[:3])
for url in ("/oauth/token/", "//oauth/token", "/oauth/%74oken", "/oauth/token?a", "/x/../OAUTH/TOKEN"):
    print(renew(held["refresh"], "auth.test" + url)[:3])
save(path, json.dumps({**held, "access": "sk-of-a-stranger-0123456789"})))"),
              Prints("403 502\n403\n403\n403\n403\n403\n"));
  EXPECT_EQ(stored(), before);
}

TEST_P(WrapLogins, NeitherAToolNorAnotherHarnessGetsIt) {
  const std::string request =
      "curl -s -H 'Authorization: Bearer licol-stand-in-main-access_token' https://api.test/";
  EXPECT_THAT(wrap("sh(\"" + request + "tool\")"), Prints(HasSubstr("refused")));
  write_file(home_ + "/.config/licol/profiles/second.toml",
             std::string("[harness]\nprogram = 'curl'\n") + kLoginProfile);
  for (const char* name : {"second", "mock"}) {
    write_file(home_ + "/.config/licol/profiles/mock.toml", "extends = ['second']\n");
    EXPECT_EQ(
        run(licol({"wrap", name, "--", "-s", "-H", "Authorization: Bearer licol-stand-in-main-access_token",
                   std::string("https://api.test/") + name}))
            .status,
        0);
  }
  const Records seen = requests();
  ASSERT_EQ(seen.size(), 2);
  EXPECT_THAT(seen[0].dump(), Not(HasSubstr("genuine")));
  EXPECT_THAT(seen[1].dump(), HasSubstr("genuine"));
}

TEST_P(WrapLogins, AHarnessThatDiesWhileItRenewsKeepsItsLogIn) {
  EXPECT_THAT(client(R"(
import threading
threading.Thread(target=renew, args=[held["refresh"]]).start()
while "renewing" not in send("auth.test/state"):
    pass
save(path, "")
os._exit(0))"),
              AllOf(Prints(""), Not(Exits(0, "logged out"))));
  EXPECT_THAT(client("print(renew(held['refresh']))"), Prints(HasSubstr("expires_in")));
}

TEST_P(WrapLogins, AStoreThatACrashHasCutStillOpens) {
  write_file(home_ + "/.local/state/licol/logins/mock",
             "{\"main\":{\"access_to" + stored().substr(0, 9) + '\n' + stored() + "\n{\"main\":{\"acc", 0600);
  EXPECT_THAT(client("print(renew(held['refresh']))"), Prints(HasSubstr("expires_in")));
  EXPECT_EQ(Outcome{.output = stored()}.lines().size(), 1);
}

}  // namespace
}  // namespace licol::test
