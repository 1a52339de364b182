#include "supervisor/audit/link/audit_link.h"

#include "sandbox/host_job/host_job.h"
#include "sandbox/launcher_client/service_client.h"
#include "sandbox/os/files.h"

namespace licol::audit {

HostJob<Nothing> connector_to(const std::string& service_socket) {
  return HostJob<Nothing>([service_socket](Nothing /*request*/, JobFiles& files) {
    return give(launcher::connect_to_service(service_socket, {launcher::Hello::Purpose::audit})
                    .map([](Channel service) { return service.release(); }),
                files);
  });
}

Result<> AuditLink::send(std::string_view type, std::uint64_t sequence, std::string line) {
  line.resize(std::min(line.size(), kLongestRecord));
  waiting_.emplace_back(Record{Word(run_), Word(type), sequence}, std::move(line));
  return std::chrono::steady_clock::now() < next_try_ ? last_try_ : flush();
}

Result<> AuditLink::flush() {
  const auto began = std::chrono::steady_clock::now();
  last_try_ = send_waiting();
  // So a service that does not answer costs the run a tenth of its time at most.
  const auto ended = std::chrono::steady_clock::now();
  if (!last_try_) next_try_ = ended + 10 * (ended - began);
  return last_try_;
}

Result<> AuditLink::send_waiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const auto& [record, line] = waiting_.front();
    const bool was_connected = channel_.has_value();
    auto receipt = hand_over(record, line);
    if (!receipt && was_connected) receipt = hand_over(record, line);  // The sender may have been restarted.
    if (!receipt) return fail("the service takes no audit records: {}", receipt.error().message);
    if (const std::string failure = receipt->failure.str(); !failure.empty()) return fail("{}", failure);
  }
  return {};
}

// After a failure the connection is dropped, as a late receipt would pass for the next record's.
Result<Receipt> AuditLink::hand_over(const Record& record, const std::string& line) {
  std::optional<Channel> channel = std::exchange(channel_, std::nullopt);
  if (!channel) {
    Fd socket = TRY(connect_.open({}));
    channel.emplace(std::move(socket));
  }
  const Fd text = TRY(memory_file(line));
  TRY(channel->send(record, std::array{text.get()}));
  const Receipt receipt = TRY(channel->receive<Receipt>()).message;
  channel_ = std::move(channel);
  return receipt;
}

}  // namespace licol::audit
