// Holds one HTTP request against the connection that it came on, and against the rules.
#pragma once

#include "policy/net_rules.h"
#include "supervisor/gateway/wire/http.h"

namespace licol::gateway {

struct Refusal {
  std::string target;
  policy::Decision decision;
  std::string reason;
};

// What no rule could allow.
[[nodiscard]] Refusal refusal_of_form(std::string target, std::string reason);
// `flag` is the argument of a --net that would name the target.
[[nodiscard]] Refusal refusal_by_rule(std::string target, const policy::Decision& decision,
                                      const std::string& flag);

// Whether a Host header or a TLS server name is that of the connection.
[[nodiscard]] bool agrees(std::string_view claimed, const policy::Endpoint& endpoint);

// Unless it is refused, `head` becomes what the server is to get. With no `rules`, only the form is checked.
[[nodiscard]] std::optional<Refusal> admit_request(Head& head, const policy::Endpoint& endpoint,
                                                   const policy::NetRules* rules);

}  // namespace licol::gateway
