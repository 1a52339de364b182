// What the gateway reads from a jail or a server, and the rules that it holds that against.
#include "supervisor/gateway/wire/dns.h"
#include "supervisor/gateway/wire/first_bytes.h"
#include "supervisor/gateway/wire/keys.h"
#include "supervisor/gateway/wire/request.h"
#include "target.h"

namespace licol::gateway {
namespace {

using fuzz::check;

void fuzz_dns(const std::string& input) {
  static const std::string question = make_question("a.test", AF_INET);
  const std::string reply =
      answer_question(input, [](const std::string& name) { return policy::normal_host(name) ? 1U : 2U; });
  check(reply.empty() || read_answer(reply, input).has_value());
  check(!read_answer(input, question) || input.starts_with(question.substr(0, 2)));
}

void fuzz_opening(const std::string& input) {
  const Protocol early = protocol_of(input.substr(0, input.size() / 2));
  check(early == Protocol::undecided || early == protocol_of(input));
  check(size_of_frame(input).value_or(2) >= 2);
  check(read_hello(input).server_name.size() <= input.size());
}

// What is passed on reads back as the same message, with nothing left over.
void check_rewriting(const Head& head, HttpReader::Kind kind) {
  std::string text = head.text();
  const auto again = HttpReader(kind).take_head(text);
  check(again && *again && text.empty() && (*again)->framing == head.framing &&
        (*again)->length == head.length);
}

void fuzz_http(const std::string& input) {
  static const policy::NetRules rules({.allow = {{"GET a.test/v1/**"}, {"POST a.test"}}});
  for (const auto kind : {HttpReader::Kind::request, HttpReader::Kind::response}) {
    std::string rest = input;
    HttpReader reader(kind);
    std::optional<Head> head = reader.take_head(rest).value_or(std::nullopt);
    if (!head ||
        (kind == HttpReader::Kind::request && !admit_request(*head, {"a.test", 80}, {rules}).empty()))
      continue;
    Keyring keyring(std::vector{Swap{"real-key", "stand-in"}});
    keyring.insert(*head);
    check_rewriting(*head, kind);
    std::string body;
    if (head->framing == Framing::chunks && reader.take_chunks(rest, body))
      check(body.size() <= input.size());
    std::string passed = keyring.scrub(input.substr(0, input.size() / 2));
    passed += keyring.scrub(input.substr(input.size() / 2));
    passed += keyring.flush();
    check(passed.size() == input.size() && passed.find("real-key") == std::string::npos);
  }
}

void fuzz_rules(const std::string& input) {
  if (const auto host = policy::normal_host(input)) check(policy::normal_host(*host) == host);
  if (const auto path = policy::read_url_path(input))
    check(policy::read_url_path(path->normal).value().normal == path->normal &&
          path->lenient.find("/../") == std::string::npos);
  if (const auto rule = policy::parse_net_rule({input})) check(rule->covers(*rule));
  if (const auto host = policy::parse_key_host({input})) check(host->rule.port != 0);
  if (const auto proxy = policy::parse_proxy({input})) check(proxy->endpoint.port != 0);
}

const fuzz::Target kDnsTarget("dns", fuzz_dns);
const fuzz::Target kOpeningTarget("opening", fuzz_opening);
const fuzz::Target kHttpTarget("http", fuzz_http);
const fuzz::Target kRulesTarget("rules", fuzz_rules);

}  // namespace
}  // namespace licol::gateway
