// Checks a server's signature, in the formats of RFC 8709, RFC 5656 and RFC 8332.
#pragma once

#include <string>
#include <string_view>

namespace licol::ssh {

[[nodiscard]] bool is_signed_by(std::string_view host_key, std::string_view signature, std::string_view data);

// `algorithm` is as OpenSSL names it. Empty if there is no such one.
[[nodiscard]] std::string digest_of(const std::string& algorithm, std::string_view data);

}  // namespace licol::ssh
