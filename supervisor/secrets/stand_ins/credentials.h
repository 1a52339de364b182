// The keys that the gateway holds, and what the jail gets in their place.
#pragma once

#include <map>

#include "supervisor/gateway/common/protocol.h"
#include "supervisor/host/account.h"
#include "supervisor/host/notify.h"

namespace licol::network {

using Keys =
    std::map<std::string, gateway::Key>;  // By the name of the jail's variable, or by a file and a number.

// A key that is not there is left out, with a notice.
// With a `seed`, a key of the same shape gets the same stand-in in each run.
Result<Keys> load_keys(const std::map<std::string, policy::Credential>& credentials,
                       const policy::Policy& policy, const Variables& host, const Notify& notify,
                       const std::string& seed = {});

// Whether it fits into a header.
[[nodiscard]] bool is_sendable(std::string_view key);

// Random, but with the key's length and alphabet, and its prefix if that is a provider's.
[[nodiscard]] std::string stand_in_for(const std::string& real, const std::string& seed = {});

// Wherever a real key is in the text.
void put_stand_ins(std::string& text, const Keys& keys);

}  // namespace licol::network
