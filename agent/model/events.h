// Server-sent events, as the HTML standard defines them. Both APIs say all that matters in `data`.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace licol::agent {

class EventReader {
 public:
  explicit EventReader(std::function<void(const std::string& data)> take) : take_(std::move(take)) {}

  // An event that is not ended by an empty line is never passed on.
  void add(std::string_view bytes);
  [[nodiscard]] std::size_t pending_bytes() const { return line_.size() + data_.size(); }

 private:
  void end_line();

  std::function<void(const std::string&)> take_;
  std::string line_;
  std::string data_;
  bool follows_return_ = false;
  bool is_first_line_ = true;
};

}  // namespace licol::agent
