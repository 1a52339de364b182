// A run's end of the audit: it hands each record of the journal to the service, in order.
#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "sandbox/host_job/host_job.h"
#include "supervisor/audit/common/protocol.h"

namespace licol::audit {

[[nodiscard]] HostJob<Nothing> connector_to(const std::string& service_socket);

// For one thread at a time.
class AuditLink {
 public:
  AuditLink(HostJob<Nothing> connect, std::string run) : connect_(connect), run_(std::move(run)) {}

  // After a failure the record waits here, and goes ahead of a later one.
  Result<> send(std::string_view type, std::uint64_t sequence, std::string line);

  // Tries those that wait, however lately that has failed.
  Result<> flush();

  [[nodiscard]] std::size_t unsent() const { return waiting_.size(); }

 private:
  Result<> send_waiting();
  Result<Receipt> hand_over(const Record& record, const std::string& line);

  HostJob<Nothing> connect_;
  std::string run_;
  std::optional<Channel> channel_;
  std::deque<std::pair<Record, std::string>> waiting_;
  Result<> last_try_;
  std::chrono::steady_clock::time_point next_try_;
};

}  // namespace licol::audit
