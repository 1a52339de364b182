// Server-sent events, as the HTML standard defines them. Their names are of no use here.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace licol::agent {

class EventReader {
 public:
  explicit EventReader(std::function<void(const std::string& data)> take) : take_(std::move(take)) {}

  // An event that is not ended by an empty line is never passed on.
  void add(std::string_view bytes);
  [[nodiscard]] std::size_t pending_bytes() const { return line_.size() + data_.size(); }

  // To go on from, on a new connection.
  [[nodiscard]] const std::string& last_id() const { return last_id_; }
  [[nodiscard]] std::optional<std::chrono::milliseconds> retry() const { return retry_; }
  void drop_unfinished() {
    line_ = data_ = "";
    id_ = last_id_;
  }

 private:
  void end_line();

  std::function<void(const std::string&)> take_;
  std::string line_;
  std::string data_;
  std::string id_;
  std::string last_id_;
  std::optional<std::chrono::milliseconds> retry_;
  bool follows_return_ = false;
  bool is_first_line_ = true;
};

}  // namespace licol::agent
