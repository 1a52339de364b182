// licol-mcp: stands between the supervisor and one MCP server, in that server's jail.
//
// Each order has the `server` and `timeout_ms`, and for a call the `tool` and its `arguments`. The answer has
// `tools` and `notices`, or `text` and `is_error`, or a `failure`. A `question` may come before it.
#include <sys/prctl.h>

#include <csignal>

#include "agent/mcp/client.h"
#include "agent/protocol/link.h"
#include "sandbox/os/text.h"

namespace licol::agent::mcp {
namespace {

using protocol::member;
using protocol::text_at;

constexpr std::size_t kLongestText = 4 << 20;

std::string text_of_result(const Json& result) {
  std::string text;
  for (const Json& part : member(result, "content")) {
    const std::string type = text_at(part, "type");
    const Json& holder = type == "resource" ? member(part, "resource") : part;
    text.append(text.empty() ? "" : "\n") +=
        holder.contains("text") ? text_at(holder, "text")
        : type == "resource_link"
            ? text_at(part, "uri")
            : fmt::format("[{} of the type {}, left out]", type, text_at(holder, "mimeType"));
  }
  if (text.empty() && result.contains("structuredContent"))
    text = protocol::to_text(result.at("structuredContent"));
  return text.substr(0, kLongestText);
}

class Bridge {
 public:
  Result<> serve() {
    while (true) {
      if (client_) client_->idle();
      const Json order = TRY(link_.receive_json());
      auto answer = obey(order);
      if (failed_with(answer, kSessionLost)) {
        client_.reset();
        answer = obey(order);
      }
      const std::string remarks = client_ ? client_->take_remarks() : "";
      if (!answer) {
        const std::string why =
            failed_with(answer, ETIMEDOUT) ? "the server has not answered in time" : answer.error().message;
        answer = Json{
            {"failure", trim(remarks).empty() ? why : fmt::format("{}; it printed: {}", why, trim(remarks))}};
      } else if (answer->contains("text")) {
        // Its jail's refusals are explained on its standard error.
        for (const std::string_view line : split(remarks, "\n")) {
          if (line.starts_with("licol: "))
            (*answer)["text"] = fmt::format("{}\n{}", text_at(*answer, "text"), line);
        }
      }
      TRY(link_.send_json(*answer));
    }
  }

 private:
  Result<> connect(const Json& server, std::chrono::milliseconds time) {
    client_.reset();
    const bool is_http = !text_at(server, "url").empty();
    auto transport = TRY(is_http ? reach_url(server) : start_program(server));
    client_.emplace(std::move(transport), is_http, [this](const std::string& question) {
      return link_.send_json({{"question", question}}) &&
             member(link_.receive_json().value_or(Json()), "agreed") == true;
    });
    client_->allow(time);
    return client_->greet();
  }

  Result<Json> obey(const Json& order) {
    const std::chrono::milliseconds time(protocol::count_at(order, "timeout_ms"));
    if (client_ && !client_->is_broken()) {
      client_->allow(time);
    } else {
      TRY(connect(order.at("server"), time));
    }
    if (order.contains("tool")) {
      const Json result = TRY(client_->call_tool(order.at("tool"), Json::parse(text_at(order, "arguments"))));
      return Json{{"text", text_of_result(result)}, {"is_error", member(result, "isError") == true}};
    }
    Json answer{{"tools", Json::array()}, {"notices", Json::array()}};
    const Json tools = TRY(client_->list_tools(answer["notices"]));
    // Each schema as text, so that the supervisor can bound it by itself.
    for (const Json& tool : tools) {
      answer["tools"].push_back({{"name", text_at(tool, "name")},
                                 {"description", text_at(tool, "description")},
                                 {"schema", protocol::to_text(member(tool, "inputSchema"))}});
    }
    return answer;
  }

  protocol::Link link_{Fd(STDIN_FILENO)};
  std::optional<Client> client_;
};

}  // namespace
}  // namespace licol::agent::mcp

int main() try {
  prctl(PR_SET_DUMPABLE, 0);  // Or the server could take the supervisor's socket.
  // A handler, which the server does not inherit as it would an ignored signal.
  std::signal(SIGPIPE, [](int /*signal*/) {});
  return licol::agent::mcp::Bridge().serve() ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
