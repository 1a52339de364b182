// Takes records from the users' connections into the spools, and from there to the destinations. Each
// connection and each destination has a thread, so none of them holds up another.
#pragma once

#include <memory>
#include <set>

#include "sandbox/os/channel.h"
#include "supervisor/audit/sender/spool.h"

namespace licol::audit {

// It lasts as long as its process.
class Sender {
 public:
  explicit Sender(Fd folder) : folder_(std::move(folder)) {}

  // Reads the administrator's settings, and starts to deliver to each destination that is new.
  Result<std::vector<Spool*>> follow_settings();

  void accept(Fd socket);

 private:
  Result<Spool*> spool_in(const std::string& name, const std::set<std::string>& wanted);
  Result<> admit(const std::shared_ptr<Channel>& connection);
  Result<> store(uid_t user, const Entry& entry, const std::vector<Spool*>& spools);

  Fd folder_;
  std::map<std::string, Spool> spools_;  // By their folder's name. Only the main thread changes it.
  std::mutex mutex_;                     // For `connections_`, and across the spools of one record.
  std::map<uid_t, std::size_t> connections_;
};

}  // namespace licol::audit
