// Relays HTTP/1, and checks each request before any of it goes on.
#pragma once

#include "supervisor/gateway/server/connection.h"
#include "supervisor/gateway/wire/keys.h"

namespace licol::gateway {

// Dials, unless that is done, once the first request has passed. A refusal is journaled and answered in HTTP.
Task<> relay_http(Connection& connection, const Route& route, bool is_tls, std::vector<Swap> keys);

}  // namespace licol::gateway
