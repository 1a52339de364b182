// libFuzzer targets for all that reads bytes from a jail, the network or a policy's rules. FUZZ_TARGET picks
// one.
#include <cstdlib>
#include <map>

#include "agent/model/api.h"
#include "policy/commands/rules.h"
#include "policy/shell/parser.h"
#include "supervisor/gateway/wire/dns.h"
#include "supervisor/gateway/wire/keys.h"
#include "supervisor/gateway/wire/opening.h"
#include "supervisor/gateway/wire/request.h"

namespace licol::gateway {
namespace {

void check(bool holds) {
  if (!holds) std::abort();
}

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

// Whatever the text, in single quotes it is one literal word.
void check_quoting(const std::string& text) {
  std::string line = "a '";
  for (const char c : text) line += c == '\'' ? "'\\''" : std::string(1, c);
  const auto commands = policy::shell::parse(line + "'");
  check(commands && commands->size() == 1 && commands->front().words.size() == 2);
  check(commands->front().words[1].is_literal && commands->front().words[1].text == text);
}

void fuzz_shell(const std::string& input) {
  using namespace policy::shell;
  const auto commands = parse(input);
  if (!commands) return;
  check(input.find('\0') == std::string::npos && commands->size() <= 2 * input.size());
  for (std::size_t at = 0; at < commands->size(); ++at) {
    const auto check_range = [&](Range range) {
      check(range.begin <= range.end && range.end <= commands->size() &&
            (at < range.begin || at >= range.end));
    };
    const auto check_word = [&](const Word& word) {
      check_range(word.substituted);
      check(!word.is_literal || word.substituted.begin == word.substituted.end);
      check(word.text.find('\0') == std::string::npos);
    };
    const Command& command = (*commands)[at];
    check(!command.words.empty() && command.fed_by.size() <= 4 * std::size_t{kDeepestNesting + 1});
    for (const Word& word : command.words) check_word(word);
    if (command.input) check_word(*command.input);
    for (const Range feeders : command.fed_by) check_range(feeders);
  }
  if (input.size() < kLongestLine / 8) check_quoting(input);
}

// The first line is a rule, and the rest is typed.
void fuzz_commands(const std::string& input) {
  using namespace policy::commands;
  const std::string rule = input.substr(0, input.find('\n'));
  const std::string line = input.substr(rule.size());
  if (input.find('\0') != std::string::npos) return;
  policy::Commands written{.deny = {{{"stub", true}}}};
  if (parse_rule(rule, {})) written.ask.push_back({{rule}});
  const Rules rules(written);
  const TypedRuling ruling = rules.judge_line("stub" + line);
  check(ruling.verdict() == policy::Verdict::deny ||
        !rules.judge_exec(Words{"stub"}, ruling.deepened).empty());
  const Words words{"program", rule, line};
  const Rules exact({.otherwise = {policy::Verdict::deny}, .allow = {{{exact_rule(words)}}}});
  check(exact.judge_typed(words).verdict() == policy::Verdict::allow);
}

// A reply is the same in one piece or two, and can be sent back.
void fuzz_stream(const std::string& input) {
  using namespace agent;
  for (const Api* api : {&kOpenAi, &kAnthropic}) {
    const auto decode = [&](std::size_t cut) {
      const auto decoder = api->decoder([](Block::Kind, const std::string&) {});
      decoder->add(input.substr(0, cut));
      decoder->add(input.substr(cut));
      return decoder->finish().value_or(Reply{});
    };
    const Reply reply = decode(0);
    check(reply == decode(input.size() / 2));
    check(Json::accept(protocol::to_text(api->body({}, {"", Json::array(), {reply.message}}))));
  }
}

}  // namespace
}  // namespace licol::gateway

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace licol::gateway;
  static const std::map<std::string, void (*)(const std::string&)> targets{
      {"dns", fuzz_dns},     {"opening", fuzz_opening},   {"http", fuzz_http},    {"rules", fuzz_rules},
      {"shell", fuzz_shell}, {"commands", fuzz_commands}, {"stream", fuzz_stream}};
  static const auto target = targets.at(std::getenv("FUZZ_TARGET"));
  target({bytes, size});
  return 0;
}
