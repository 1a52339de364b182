// The two choices that each row of the option table must make: what a project may do with the key before the
// user trusts it, and what the key means in the administrator's ceiling. Each `kText` is for the reference.
#pragma once

#include "policy/model/context.h"

namespace licol::policy {

struct Layer;

// widening.cpp has an overload for each.
namespace trust {

struct Tightens {
  static constexpr std::string_view kText = "Never";
};

// Reading the key fails in any file but the administrator's.
struct Refused : Tightens {
  static constexpr std::string_view kText = "Only in /etc/licol";
};

// A question tightens, but opens what a default denies.
struct Asks {
  static constexpr std::string_view kText = "If an earlier layer's default denies";
};

struct Widens {
  static constexpr std::string_view kText = "Always";
};

// For a limit, a level whose later values are the wider, or a set of names.
struct WidensIfRaised {
  static constexpr std::string_view kText = "If it allows more";
};

// For a switch that is the tighter when it is on.
struct WidensIfOff {
  static constexpr std::string_view kText = "To turn it off";
};

}  // namespace trust

// ceiling.cpp has an overload for each.
namespace ceiling {

// The message is "a ceiling cannot WHAT; ADVICE". By default WHAT is "hold" and the key.
struct Forbidden {
  std::string_view what;
  std::string_view advice = "put it in a file in policy.d";
  static constexpr std::string_view kText = "Not allowed";
};

struct Maximum {
  static constexpr std::string_view kText = "The most; more is lowered";
};

struct Adds {
  bool goes_first = false;  // Where the first rule to match is the one that counts.
  static constexpr std::string_view kText = "Adds entries that cannot be lifted";
};

struct StaysOn {
  static constexpr std::string_view kText = "If on, it cannot be turned off";
};

struct OnlyValue {
  static constexpr std::string_view kText = "The only value allowed";
};

struct Overrides {
  static constexpr std::string_view kText = "Replaces the entries of the same names";
};

// Each entry must be one of the ceiling's, letter for letter.
struct AllowList {
  static constexpr std::string_view kText = "The only entries allowed; grants nothing";
};

// For entries that take more to compare. It is called also if the ceiling lacks the key.
struct BoundedBy {
  Result<> (*bound)(const Layer& ceiling, Loaded& loaded);
  static constexpr std::string_view kText = "Bounds the entries; grants nothing";
};

Result<> bound_workspace(const Layer& ceiling, Loaded& loaded);
Result<> bound_reads(const Layer& ceiling, Loaded& loaded);
Result<> bound_writes(const Layer& ceiling, Loaded& loaded);
Result<> bound_sockets(const Layer& ceiling, Loaded& loaded);
Result<> bound_devices(const Layer& ceiling, Loaded& loaded);
Result<> bound_lifts(const Layer& ceiling, Loaded& loaded);
Result<> bound_reveals(const Layer& ceiling, Loaded& loaded);
Result<> bound_variables(const Layer& ceiling, Loaded& loaded);
Result<> bound_commands(const Layer& ceiling, Loaded& loaded);
Result<> bound_calls(const Layer& ceiling, Loaded& loaded);
// ceiling_network.cpp
Result<> bound_network_default(const Layer& ceiling, Loaded& loaded);
Result<> bound_hosts(const Layer& ceiling, Loaded& loaded);
Result<> bound_host_ports(const Layer& ceiling, Loaded& loaded);
Result<> bound_published_ports(const Layer& ceiling, Loaded& loaded);
Result<> bound_agent_hosts(const Layer& ceiling, Loaded& loaded);
Result<> bound_ssh_hosts(const Layer& ceiling, Loaded& loaded);
Result<> bound_ssh_signing(const Layer& ceiling, Loaded& loaded);

}  // namespace ceiling
}  // namespace licol::policy
