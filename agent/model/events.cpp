#include "agent/model/events.h"

#include <utility>

#include "sandbox/os/text.h"

namespace licol::agent {

void EventReader::add(std::string_view bytes) {
  for (const char byte : bytes) {
    if (std::exchange(follows_return_, byte == '\r') && byte == '\n') continue;
    if (byte == '\r' || byte == '\n') {
      end_line();
    } else {
      line_ += byte;
    }
  }
}

void EventReader::end_line() {
  std::string_view line = line_;
  if (std::exchange(is_first_line_, false) && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  if (line.starts_with("data:")) data_.append(line.substr(line.starts_with("data: ") ? 6 : 5)) += '\n';
  if (line.starts_with("id:")) id_ = line.substr(line.starts_with("id: ") ? 4 : 3);
  if (line.starts_with("retry:")) {
    if (const auto wait = parse_number<std::uint32_t>(trim(line.substr(6)))) retry_.emplace(*wait);
  }
  if (line.empty()) last_id_ = id_;
  if (line.empty() && !data_.empty()) {
    data_.pop_back();
    if (!data_.empty()) take_(std::exchange(data_, {}));
  }
  line_.clear();
}

}  // namespace licol::agent
