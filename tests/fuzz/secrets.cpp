// What reads the files that hold secrets, a harness's rules, and the messages about its tokens.
#include "policy/extensions/extensions.h"
#include "supervisor/gateway/wire/tokens.h"
#include "supervisor/secrets/common/contents.h"
#include "supervisor/secrets/reader/formats.h"
#include "target.h"

namespace licol::secrets {
namespace {

using fuzz::check;

template <Format kFormat>
void fuzz_format(const std::string& input) {
  const Parsed parsed = parse({kFormat, input, {}, "/work"});
  for (std::size_t index = 0; index < parsed.secrets.size(); ++index)
    check(parsed.text.find(marker_of(index)) != std::string::npos || kFormat == Format::git_config);
}

template <Format kFormat>
void fuzz_selection(const std::string& input) {
  check(parse({kFormat, input, {}, {}, Selection{}}).secrets.empty());
  const Parsed parsed = parse({kFormat, input, {}, {}, Selection{{"*"}}});
  check(parsed.fault.empty() || parsed.text.empty());
}

void fuzz_contents(const std::string& input) {
  check(key_in("/a/b", input).empty() || !key_in("/a/.env", input).empty());
}

void fuzz_prefix_rules(const std::string& input) {
  if (const auto rules = policy::read_prefix_rules(input, {})) check(rules->allow.empty());
}

void fuzz_tokens(const std::string& input) {
  const auto [request, reply] = fuzz::first_line_and_rest(input);
  const gateway::Login login{"a"};
  gateway::TokenExchange exchange(login, {{"refresh_token", "real-token"}}, false);
  gateway::Head head{.status = 200};
  if (exchange.request(head, request))
    check(exchange.reply(head, reply, 0).value_or("").find("real-token") == std::string::npos);
}

const fuzz::Target kSecretsTarget("secrets", {{'e', fuzz_format<Format::dotenv>},
                                              {'n', fuzz_format<Format::npmrc>},
                                              {'c', fuzz_format<Format::netrc>},
                                              {'g', fuzz_format<Format::git_config>},
                                              {'j', fuzz_format<Format::json>},
                                              {'t', fuzz_format<Format::toml>},
                                              {'i', fuzz_selection<Format::ini>},
                                              {'x', fuzz_selection<Format::xml>},
                                              {'y', fuzz_selection<Format::yaml>},
                                              {'k', fuzz_contents},
                                              {'r', fuzz_prefix_rules},
                                              {'o', fuzz_tokens}});

}  // namespace
}  // namespace licol::secrets
