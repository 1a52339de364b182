#include "agent/session/mcp_servers.h"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include "agent/protocol/link.h"
#include "agent/protocol/tool_names.h"
#include "policy/commands/call_rules.h"
#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/thread.h"
#include "supervisor/host/digest.h"

namespace licol::session {
namespace {

using namespace std::chrono_literals;
using protocol::Json;
using protocol::member;
using protocol::text_at;

constexpr auto kGraceOfBridge = 2s;
constexpr std::size_t kMostServerTools = 120;  // OpenAI takes 128 in all.
constexpr std::size_t kLongestToolDescription = 2048;
constexpr std::size_t kLargestSchema = 64 << 10;
constexpr int kMostQuestionsOfCall = 10;

std::string models_name_for(const std::string& full_name) {
  if (full_name.size() <= protocol::kLongestToolName) return full_name;
  return (full_name.substr(0, protocol::kKeptOfLongName) + '_' + sha256_of(full_name))
      .substr(0, protocol::kLongestToolName);
}

}  // namespace

void ServerTools::take(const policy::Policy& policy, std::size_t server, const Json& tool) {
  const std::string own_name = text_at(tool, "name");
  std::string full_name = fmt::format("mcp__{}__{}", policy.agent.servers.at(server).name,
                                      own_name.substr(0, 4 * protocol::kLongestToolName));
  std::ranges::replace_if(
      full_name,
      [](char character) {
        return !policy::is_word({&character, 1}, "-");
      },
      '_');
  const auto ruling = judge_call(policy.calls, full_name);
  if (ruling && ruling->verdict == policy::Verdict::deny) return;
  const std::string name = models_name_for(full_name);
  Json schema = text_at(tool, "schema").size() <= kLargestSchema
                    ? protocol::parse_hostile(text_at(tool, "schema")).value_or(Json())
                    : Json();
  if (own_name.empty() || !schema.is_object() ||
      !routes.emplace(name, Route{server, own_name, full_name}).second) {
    return notices.push_back(fmt::format(
        "the MCP tool {} is left out: it needs a name of its own, and a schema of up to 64 KiB", full_name));
  }
  // Neither API takes these at the top, and one bad tool would fail every request. The server still checks.
  for (const char* key : {"oneOf", "anyOf", "allOf", "not", "enum", "$schema"}) schema.erase(key);
  schema["type"] = "object";
  if (!member(schema, "properties").is_object()) schema["properties"] = Json::object();
  if (offered.size() < kMostServerTools)
    offered.push_back({{"name", name},
                       {"description", text_at(tool, "description").substr(0, kLongestToolDescription)},
                       {"parameters", schema}});
}

void ServerTools::note_surplus() {
  if (routes.size() > offered.size())
    notices.push_back(fmt::format(
        "only the first {} of {} MCP tools are offered; calls.deny hides those that you do not need",
        offered.size(), routes.size()));
}

class McpServers::Connection final : public CallClient {
 public:
  Connection(const policy::McpServer& which, Json settings, JailHandle& jail, Run& run,
             ToolRunner& tool_runner)
      : server(which),
        settings_(std::move(settings)),
        jail_(jail),
        tool_runner_(tool_runner),
        calls_(run.calls_in(jail, CallRunner::Of::checks)),
        abort_(run.aborter()) {}
  Connection(const Connection&) = delete;
  ~Connection() override { hang_up(); }

  [[nodiscard]] int fd() const override { return stop_.get(); }

  Result<Json> order(Json order, std::chrono::milliseconds time) {
    const std::scoped_lock lock(mutex_);
    if (!link_ || is_ready(link_->fd())) TRY(dial());
    order.update({{"server", settings_}, {"timeout_ms", time.count()}});
    auto answer =
        link_->send_json(order).and_then([&] { return await_answer(text_at(order, "tool"), time); });
    if (!answer) hang_up();
    if (failed_with(answer, EPIPE)) return fail("the server has ended");
    if (answer && answer->contains("failure")) return fail("{}", text_at(*answer, "failure"));
    return answer;
  }

  const policy::McpServer& server;

 private:
  Result<> dial() {
    hang_up();
    std::array<int, 2> ends{};
    TRY(sys(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "reach the server's jail"));
    Fd ours(ends[0]);
    JailCall call{
        .spec = {kBridgeProgram, {"licol-mcp"}, jail_.spec.command.environment, tool_runner_.workspace()}};
    call.streams.emplace_back(ends[1]);
    while (call.streams.size() < 3) {
      Fd nowhere = TRY(memory_file(""));
      call.streams.push_back(std::move(nowhere));
    }
    // The server can stop licol-mcp in the middle of a message.
    const timeval timeout{.tv_sec = 5};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(ours.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
    stop_ = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "reach the server's jail"));
    runner_ = TRY(Thread::start(
        [this, held = std::move(call)]() mutable { calls_->run(std::move(held), *this); }, abort_));
    link_.emplace(std::move(ours));
    return {};
  }

  void hang_up() {
    if (!runner_) return;
    eventfd_write(stop_.get(), 1);
    runner_.join();
    link_.reset();
  }

  Result<Json> await_answer(const std::string& tool, std::chrono::milliseconds time) {
    for (int questions = 0; questions < kMostQuestionsOfCall; ++questions) {
      const auto [has_answer, is_interrupted] =
          await_either(link_.value().fd(), tool_runner_.interrupt(),
                       static_cast<int>(std::min<std::int64_t>((time + kGraceOfBridge).count(), INT32_MAX)));
      if (!has_answer)
        return is_interrupted ? fail("it was interrupted") : fail("the server has not answered in time");
      Json answer = TRY(link_->receive_json());
      if (!answer.contains("question")) return answer;
      const auto refusal = tool_runner_.ask(
          {Action::call,
           fmt::format("{} of {}, which asks: {}", tool, server.name, text_at(answer, "question")),
           "the server's own question", server.origin, "a yes sends these values"},
          tool_runner_.workspace());
      TRY(link_->send_json({{"agreed", !refusal}}));
    }
    return fail("the server keeps asking");
  }

  Json settings_;
  JailHandle& jail_;
  ToolRunner& tool_runner_;
  std::unique_ptr<CallRunner> calls_;
  OnFailure abort_;
  std::mutex mutex_;  // For all below.
  Fd stop_;
  std::optional<protocol::Link> link_;
  Thread runner_;
};

McpServers::McpServers(Run& run, const AgentJails& jails, ToolRunner& tool_runner)
    : policy_(run.policy()), tool_runner_(tool_runner) {
  const policy::AgentSettings& agent = policy_.agent;
  std::vector<Result<Json>> listings(jails.servers.size(), fail("it has not answered"));
  std::vector<Thread> starters;
  for (std::size_t index = 0; index < listings.size(); ++index) {
    const auto& [jail, settings] = jails.servers[index];
    connections_.push_back(
        std::make_unique<Connection>(agent.servers.at(index), settings, *jail, run, tool_runner));
    const auto list_tools = [&, connection = connections_.back().get(), index] {
      listings[index] = connection->order(Json::object(), agent.loop.server_time.value().value);
    };
    if (auto starter = Thread::start(list_tools, run.aborter())) {
      starters.push_back(std::move(*starter));
    } else {
      list_tools();
    }
  }
  starters.clear();
  for (std::size_t index = 0; index < listings.size(); ++index) {
    const Result<Json>& listing = listings[index];
    const Connection& connection = *connections_[index];
    if (!listing) {
      tools_.notices.push_back(fmt::format("the MCP server {} ({}) is left out: {}", connection.server.name,
                                           describe(connection.server.origin), listing.error().message));
      continue;
    }
    for (const Json& notice : member(*listing, "notices"))
      tools_.notices.push_back(fmt::format("the MCP server {}: {}", connection.server.name,
                                           notice.is_string() ? notice.get<std::string>() : ""));
    for (const Json& tool : member(*listing, "tools")) tools_.take(policy_, index, tool);
  }
  tools_.note_surplus();
}

McpServers::~McpServers() = default;

JobResult McpServers::call(const std::string& tool, const Json& arguments) {
  const ServerTools::Route& route = tools_.routes.at(tool);
  const auto answer = connections_[route.server]->order(
      {{"tool", route.own_name}, {"arguments", protocol::to_text(arguments)}},
      policy_.limits.tool_time.value().value);
  if (!answer)
    return {.ending = {RunStatus::failed,
                       1,
                       {answer.error().message.substr(0, kLongestToolDescription),
                        "the call was not sent again; it may have done none, part or all of its work"}}};
  Excerpt excerpt(
      {Excerpt::End::first, tool_runner_.most_bytes(), tool_runner_.most_bytes(), tool_runner_.most_bytes()});
  excerpt.add(text_at(*answer, "text"));
  const bool has_failed = member(*answer, "is_error") == true;
  return {.ending = {has_failed ? RunStatus::failed : RunStatus::passed, has_failed ? 1 : 0},
          .output = excerpt.finish()};
}

}  // namespace licol::session
