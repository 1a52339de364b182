// The made-up addresses that the jail gets for allowed names. Nobody else is asked.
#pragma once

#include <netinet/in.h>

#include "supervisor/gateway/wire/request.h"

namespace licol::gateway {

class NameTable {
 public:
  NameTable(const policy::NetRules& rules, bool can_ask) : rules_(rules), can_ask_(can_ask) {}

  // A name that needs approval gets one too, and the question comes with the connection.
  [[nodiscard]] tl::expected<in_addr_t, Refusal> address_of(const std::string& asked);
  // The name that has this address, or else the address as text.
  [[nodiscard]] std::string host_at(in_addr_t address) const;

 private:
  const policy::NetRules& rules_;
  bool can_ask_;
  std::map<std::string, in_addr_t> addresses_;
  std::vector<const std::string*> names_;
};

}  // namespace licol::gateway
