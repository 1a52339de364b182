// Where records go: to journald, or to an OpenTelemetry collector.
#pragma once

#include <memory>
#include <span>

#include "supervisor/audit/sender/spool.h"

namespace licol::audit {

// By the kernel's word.
struct User {
  uid_t id = 0;
  std::string name;  // Empty if the host has none for it.
};

// For one thread.
class Destination {
 public:
  virtual ~Destination() = default;

  // Sends them in order, and takes those that have arrived off the front of `entries`.
  virtual Result<> send(const User& user, std::span<const Entry>& entries) = 0;
};

[[nodiscard]] std::unique_ptr<Destination> make_journald();
[[nodiscard]] std::unique_ptr<Destination> make_collector(const std::string& url);

}  // namespace licol::audit
