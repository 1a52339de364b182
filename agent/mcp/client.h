// A client of one MCP server, in the stateless revision or an earlier one with `initialize`.
#pragma once

#include <functional>

#include "agent/mcp/transport.h"

namespace licol::agent::mcp {

// The code of an error after which the server has done nothing, and wants a new session.
constexpr int kSessionLost = ECONNRESET;

class Client {
 public:
  // Asks a person about a server's request.
  using Consent = std::function<bool(const std::string& question)>;

  Client(std::unique_ptr<Transport> transport, bool is_http, Consent consent)
      : transport_(std::move(transport)), is_http_(is_http), consent_(std::move(consent)) {}

  // For all that follows.
  void allow(std::chrono::milliseconds time) { deadline_ = Clock::now() + time; }
  Result<> greet();
  // Each as the server describes it. What is left out goes to `notices`.
  Result<Json> list_tools(Json& notices);
  Result<Json> call_tool(const std::string& name, const Json& arguments);
  // Serves the server until the supervisor speaks.
  void idle();

  [[nodiscard]] bool is_broken() const { return is_broken_; }
  [[nodiscard]] std::string take_remarks() { return transport_->take_remarks(); }

 private:
  Result<> initialize();
  Result<Json> request(const std::string& method, Json parameters, std::vector<std::string> headers = {},
                       Clock::time_point deadline = Clock::time_point::max());
  void tell(Json message);
  void serve(const Json& request, bool is_in_call);
  [[nodiscard]] Json elicit(const Json& parameters);
  [[nodiscard]] std::vector<std::string> version_header() const;
  [[nodiscard]] bool is_stateless() const;

  std::unique_ptr<Transport> transport_;
  bool is_http_;
  Consent consent_;
  Clock::time_point deadline_;
  std::string version_;
  std::uint64_t requests_ = 0;
  bool is_broken_ = false;
  std::map<std::string, Json> schemas_;
};

}  // namespace licol::agent::mcp
