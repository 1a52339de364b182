// The made-up addresses that the jail gets for allowed names. Nobody else is asked.
#pragma once

#include <netinet/in.h>

#include "supervisor/gateway/reporter.h"

namespace licol::gateway {

class Names {
 public:
  Names(const policy::NetRules& rules, const Reporter& reporter) : rules_(rules), reporter_(reporter) {}

  // Nothing for a name that is refused, which is journaled.
  [[nodiscard]] std::optional<in_addr_t> address_of(const std::string& asked);
  // The name that has this address, or else the address as text.
  [[nodiscard]] std::string host_at(in_addr_t address) const;

 private:
  const policy::NetRules& rules_;
  const Reporter& reporter_;
  std::map<std::string, in_addr_t> addresses_;
  std::vector<const std::string*> names_;
};

}  // namespace licol::gateway
