// How JSON-RPC messages reach an MCP server, and come back.
#pragma once

#include <algorithm>
#include <chrono>
#include <memory>

#include "sandbox/os/result.h"
#include "supervisor/encoding/json.h"

namespace licol::agent::mcp {

using protocol::Json;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kLargestMessage = 32 << 20;
// The code of an error that stands for an HTTP status, less that status.
constexpr int kHttpFailure = -40'000;

// Fails past the limits. What is not JSON is returned as discarded.
inline Result<Json> parse_message(std::string_view text) {
  constexpr protocol::JsonBounds kBounds{.depth = 256, .separators = 1'000'000};
  if (protocol::is_modest(text, kBounds)) return Json::parse(text, nullptr, false);
  return fail(
      "the server has sent a message with over 256 levels, 10000 keys in an object, or a million values");
}

class Transport {
 public:
  virtual ~Transport() = default;

  virtual Result<> send(const Json& message, const std::vector<std::string>& headers) = 0;
  // Fails with ETIMEDOUT at the deadline, with EINTR once the supervisor speaks, and otherwise for good.
  virtual Result<Json> receive(Clock::time_point deadline) = 0;
  // For the revisions with sessions: opens the stream on which the server may speak first.
  virtual void listen(const std::vector<std::string>& /*headers*/) {}
  // Stops waiting for a request. Returns whether that alone tells the server.
  virtual bool hang_up(const Json& /*id*/) { return false; }
  // The end of what the server has printed beside its messages, since this was last asked.
  [[nodiscard]] virtual std::string take_remarks() { return ""; }
};

// `server` has `command` and `environment`, or `url` and `headers`.
Result<std::unique_ptr<Transport>> start_program(const Json& server);
[[nodiscard]] std::unique_ptr<Transport> reach_url(const Json& server);

[[nodiscard]] inline int milliseconds_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<std::int64_t>(left, 0, 60'000));
}

}  // namespace licol::agent::mcp
