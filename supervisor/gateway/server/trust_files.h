// Lists of trusted certificates, in the forms that clients read.
#pragma once

#include <string>
#include <vector>

#include "sandbox/os/result.h"

namespace licol::gateway {

using Certificates = std::vector<std::string>;  // Each in DER.

// From PEM, of which all but the certificates is passed over, or from DER. Fails if there is none.
Result<Certificates> read_certificates(const std::string& path);

[[nodiscard]] std::string as_pem(const Certificates& certificates);
[[nodiscard]] std::string as_java_store(const Certificates& certificates);

}  // namespace licol::gateway
