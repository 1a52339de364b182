// A connection from the jail to an allowed host.
#pragma once

#include "supervisor/gateway/server/connection.h"

namespace licol::gateway {

// Finds out what the client speaks, checks the name that it asks for, and relays. Throws Refused.
Task<> serve_outbound(Connection& connection, const Route& route);

}  // namespace licol::gateway
