// What lets the jail's network clients work with no set-up.
#pragma once

#include "supervisor/host/notify.h"
#include "supervisor/network/gateway_link.h"
#include "supervisor/view/layout.h"

namespace licol::network {

// Covers the host's trust stores with the run's, and names them to clients that bring their own.
void add_trust_files(const TrustFiles& files, view::Layout& layout, Variables& variables,
                     const Notify& notify);

}  // namespace licol::network
