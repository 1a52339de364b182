#include "policy/network/net_rules.h"
#include "policy/options/show.h"
#include "unit/policy/fixture.h"

namespace licol::policy {
namespace {

using testing::HasSubstr;

TEST(Hosts, HaveOneSpellingOrAreRefused) {
  EXPECT_EQ(normal_host("Example.ORG."), "example.org");
  EXPECT_EQ(normal_host("_a.xn--b-1.c0"), "_a.xn--b-1.c0");
  EXPECT_EQ(normal_host("192.0.2.1"), "192.0.2.1");
  for (const std::string& text : std::vector<std::string>{"",
                                                          ".",
                                                          "a..b",
                                                          ".a",
                                                          "a..",
                                                          {"a\0.b", 4},
                                                          "a\r\nb",
                                                          "a b",
                                                          "a/b",
                                                          "a@b",
                                                          "a\\.b",
                                                          "a%2eb",
                                                          "ex\xc3\xa4mple.org",
                                                          "127.1",
                                                          "0x7f.0.0.1",
                                                          "0177.0.0.1",
                                                          "2130706433",
                                                          "a.0x1",
                                                          std::string(64, 'a')}) {
    EXPECT_EQ(normal_host(text), std::nullopt) << text;
  }
}

TEST(Addresses, FallIntoClasses) {
  using enum AddressClass;
  const std::map<AddressClass, std::vector<std::string>> examples{
      {everyones,
       {"1.0.0.0", "9.255.255.255", "11.0.0.0", "100.128.0.0", "172.15.255.255", "172.32.0.0",
        "223.255.255.255", "2001:db8::1", "64:ff9b::1.2.3.4"}},
      {loopback,
       {"127.0.0.1", "127.255.255.255", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "2002:7f00:1::"}},
      {private_use,
       {"10.0.0.0", "172.16.0.0", "172.31.255.255", "192.168.1.1", "100.64.0.1", "fd00::1",
        "64:ff9b::10.0.0.1"}},
      {link_local, {"169.254.0.1", "fe80::1", "::ffff:169.254.0.1"}},
      {reserved,
       {"224.0.0.1", "255.255.255.255", "198.18.0.1", "ff02::1", "::10.0.0.1", "2001::1", "64:ff9b:1::1"}}};
  for (const auto& [kind, addresses] : examples) {
    for (const std::string& address : addresses) EXPECT_EQ(class_of_address(address), kind) << address;
  }
  EXPECT_EQ(class_of_address("example.org"), std::nullopt);
}

TEST(UrlPaths, AreNormalOrRefused) {
  for (const auto& [typed, normal] : std::map<std::string, std::string>{{"/", "/"},
                                                                        {"/a/./b/../c", "/a/c"},
                                                                        {"/../a", "/a"},
                                                                        {"/a/..", "/"},
                                                                        {"/%61/%2e%2E/b%2fc", "/b%2Fc"},
                                                                        {"/a//b/", "/a//b/"}}) {
    EXPECT_EQ(read_url_path(typed).value_or(UrlPath{}).normal, normal);
  }
  for (const char* typed : {"", "a", "/%", "/%4", "/%zz", "/%00", "/a b", "/a#b", "/a/..%2fb", "/a/..;/b",
                            "/a\\..\\b", "/%252e%252e/", "/;%2fa/b"})
    EXPECT_FALSE(read_url_path(typed)) << typed;
}

class NetworkPolicy : public PolicyTest {
 protected:
  [[nodiscard]] Verdict connecting(const char* endpoint) const {
    return NetRules(merged().network).judge_connection(*parse_endpoint(endpoint)).verdict;
  }
  [[nodiscard]] Verdict asking(const char* method, const char* path) const {
    return NetRules(merged().network).judge_request({"a.test", 443}, method, *read_url_path(path)).verdict;
  }
};

TEST_F(NetworkPolicy, RulesNameWholeLabelsAndTheirPorts) {
  user(
      "[network]\ndefault = 'deny'\nallow = ['A.test', '*.b.test:8443', 'https://c.test', '*.d.test']\nask = "
      "['ask.d.test', "
      "'no.d.test']\ndeny = ['no.d.test']");
  for (const char* endpoint : {"a.test:80", "a.test:443", "x.y.b.test:8443", "c.test:443", "x.d.test:80"})
    EXPECT_EQ(connecting(endpoint), Verdict::allow) << endpoint;
  for (const char* endpoint : {"a.test:22", "xa.test:80", "x.a.test:80", "a.test.x:80", "b.test:8443",
                               "xb.test:8443", "x.b.test:443", "c.test:80", "no.d.test:80"})
    EXPECT_EQ(connecting(endpoint), Verdict::deny) << endpoint;
  EXPECT_EQ(connecting("ask.d.test:80"), Verdict::ask);
}

TEST_F(NetworkPolicy, ARefusalOfAHostHoldsOnEveryPort) {
  user("[network]\nallow = ['*.a.test:8443']\nask = ['ask.a.test']\ndeny = ['no.a.test', '192.0.2.1']");
  EXPECT_EQ(connecting("x.a.test:8443"), Verdict::allow);
  EXPECT_EQ(connecting("no.a.test:8443"), Verdict::deny);
  EXPECT_EQ(connecting("ask.a.test:8443"), Verdict::ask);
  EXPECT_EQ(connecting("ask.a.test:22"), Verdict::deny);
  const NetRules rules(merged().network);
  for (const char* address : {"192.0.2.1", "::ffff:192.0.2.1", "64:ff9b::c000:201", "2002:c000:201::1"})
    EXPECT_NE(rules.denial_of({unwrapped(address), 8443}), nullptr) << address;
  EXPECT_EQ(rules.denial_of({unwrapped("::ffff:192.0.2.2"), 8443}), nullptr);
}

TEST_F(NetworkPolicy, ASchemeOpensNoOtherProtocol) {
  user("[network]\nallow = ['https://a.test', 'https://b.test:443']");
  EXPECT_FALSE(NetRules(merged().network).judge_connection({"a.test", 443}).names_port);
  EXPECT_TRUE(NetRules(merged().network).judge_connection({"b.test", 443}).names_port);
}

TEST_F(NetworkPolicy, OnlyARuleThatSpellsAPrivateAddressOpensIt) {
  user("[network]\ndefault = 'allow'\nallow = ['*:22', '10.0.0.1:5432']");
  const NetRules rules(merged().network);
  EXPECT_EQ(connecting("10.0.0.1:80"), Verdict::deny);
  EXPECT_EQ(connecting("192.0.2.1:80"), Verdict::allow);
  EXPECT_FALSE(rules.judge_connection({"10.0.0.1", 22}).names_address);
  EXPECT_TRUE(rules.judge_connection({"10.0.0.1", 5432}).names_address);
}

TEST_F(NetworkPolicy, APathMustBeAllowedInEveryReadingAndDeniedInNone) {
  user(
      "[network]\ndefault = 'deny'\nallow = ['GET a.test/v1/**', 'PUT a.test/one/*']\ndeny = "
      "['a.test/v1/admin']");
  for (const char* path : {"/v1", "/v1/", "/v1/a/b", "/v1/@a%2fb"})
    EXPECT_EQ(asking("GET", path), Verdict::allow) << path;
  for (const char* path : {"/v10", "/V1/a", "/v1/admin", "/v1/Admin/", "/v1//admin", "/v1/admin;a",
                           "/v1/%2561dmin", "/v1/%5cadmin"})
    EXPECT_EQ(asking("GET", path), Verdict::deny) << path;
  EXPECT_EQ(asking("HEAD", "/v1/a"), Verdict::allow);
  EXPECT_EQ(asking("POST", "/v1/a"), Verdict::deny);
  EXPECT_EQ(asking("PUT", "/one/a"), Verdict::allow);
  EXPECT_EQ(asking("PUT", "/one/a%2fb"), Verdict::deny);
}

TEST_F(NetworkPolicy, AFaultNamesItsLineAndCure) {
  for (const auto& [line, cure] :
       std::map<std::string, std::string>{{"allow = ['a.test:0']", "port from 1"},
                                          {"allow = ['a.test b.test']", "one host in each"},
                                          {"allow = ['a*.test']", "*.NAME"},
                                          {"allow = ['https://a.test/']", "drop the slash"},
                                          {"allow = ['10.0.0.0/8']", "name each address"},
                                          {"allow = ['[::1]:80']", "network.hosts"},
                                          {"allow = ['localhost:5432']", "host_ports"},
                                          {"deny = ['a.test/x?y']", "without a query"},
                                          {"default = 'yes'", "\"deny\""},
                                          {"hosts = { db.test = '10.0.0.1' }", "needs quotes"},
                                          {"hosts = { db = 'other' }", "address on the right"},
                                          {"publish = [70000]", "65535"},
                                          {"proxy = 'socks5://a:1'", "not an HTTP proxy"},
                                          {"[credentials.A]", "names no host"},
                                          {"alow = []", "did you mean \"allow\""}}) {
    const std::string file = user("[network]\n" + line);
    EXPECT_THAT(refusal(), testing::AllOf(HasSubstr(file + ":2"), HasSubstr(cure))) << line;
  }
  user("[credentials.A]\nfrom = 'pasted-by-mistake'");
  EXPECT_THAT(refusal(), testing::AllOf(HasSubstr("env:NAME"), testing::Not(HasSubstr("pasted"))));
}

TEST_F(NetworkPolicy, AProjectOnlyTightensUntilItIsTrusted) {
  project(R"([network]
default = "allow"
allow = ["a.test"]
deny = ["b.test"]
ask = ["c.test"]
hosts = { "a.test" = "127.0.0.1" }
host_ports = [1]
publish = ["2:3"]
ca_files = ["ca.pem"]
proxy = "p.test:1"
[credentials.A]
hosts = ["a.test"])");
  const Loaded untrusted = loaded();
  EXPECT_EQ(untrusted.untrusted.at(0).entries.size(), 8U);
  trust_projects();
  const std::string shown = show(merged());
  project("[network]\n\n\ndeny = ['b.test']\nask = ['c.test']");
  EXPECT_EQ(show(untrusted.policy), show(merged()));
  project(shown.substr(shown.find("[network]")));
  EXPECT_EQ(merged().credentials.at("A").source(), "env:A");
  EXPECT_EQ(connecting("a.test:80"), Verdict::allow);
}

TEST_F(NetworkPolicy, TheCeilingBoundsWithoutGranting) {
  system("ceiling.toml",
         "[network]\nallow = ['*.a.test', 'GET b.test/v1/**']\ndeny = ['no.a.test']\nhosts = {}\nhost_ports "
         "= [5432]\nproxy = 'p.test:1'");
  EXPECT_EQ(connecting("x.a.test:80"), Verdict::deny);
  user("[network]\nallow = ['*.a.test', '*.x.a.test:443', 'GET b.test/v1/a/*']\nhost_ports = ['5432:1']");
  EXPECT_EQ(connecting("x.a.test:80"), Verdict::allow);
  EXPECT_EQ(connecting("no.a.test:80"), Verdict::deny);
  for (const char* line : {"allow = ['*.test']", "allow = ['*']", "allow = ['x.a.test:22']",
                           "allow = ['b.test/v1/a']", "allow = ['GET b.test']", "default = 'allow'",
                           "hosts = { 'x.a.test' = '10.0.0.1' }", "host_ports = ['22:5432']", "proxy = ''"}) {
    user(std::string("[network]\n") + line);
    EXPECT_THAT(refusal(), HasSubstr("past the ceiling")) << line;
  }
}

}  // namespace
}  // namespace licol::policy
