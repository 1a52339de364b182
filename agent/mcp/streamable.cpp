// Streamable HTTP: a POST for each message, answered by JSON or by a stream of events.
#include <unistd.h>

#include <deque>
#include <list>

#include "agent/mcp/transport.h"
#include "agent/model/curl.h"
#include "agent/model/events.h"

namespace licol::agent::mcp {
namespace {

using namespace std::chrono_literals;
using protocol::member;

constexpr int kMostResumptions = 20;

class Streamable final : public Transport {
 public:
  explicit Streamable(const Json& server) : url_(server.at("url")) {
    for (const auto& [name, value] : server.at("headers").items())
      own_headers_.push_back(name + ": " + value.get<std::string>());
  }
  Streamable(const Streamable&) = delete;
  ~Streamable() override {
    exchanges_.clear();
    curl_multi_cleanup(multi_);
  }

  Result<> send(const Json& message, const std::vector<std::string>& headers) override {
    Exchange& exchange = exchanges_.emplace_back(*this, headers);
    if (message.contains("method")) exchange.awaited = member(message, "id");
    exchange.begin(protocol::to_text(message));
    // What follows must not overtake a notification.
    const auto deadline = Clock::now() + 5s;
    while (exchange.awaited.is_null() && exchange.is_running && Clock::now() < deadline)
      drive_transfer(deadline, false);
    return {};
  }

  void listen(const std::vector<std::string>& headers) override {
    Exchange& exchange = exchanges_.emplace_back(*this, headers);
    exchange.begin(std::nullopt);
    // A server drops what it would say on this stream before that is open.
    const auto deadline = Clock::now() + 300ms;
    while (exchange.is_running && exchange.status() == 0 && Clock::now() < deadline)
      drive_transfer(deadline, false);
  }

  bool hang_up(const Json& id) override {
    exchanges_.remove_if([&](const Exchange& exchange) { return exchange.awaited == id; });
    return true;
  }

  Result<Json> receive(Clock::time_point deadline) override {
    while (received_.empty()) {
      exchanges_.remove_if(
          [](const Exchange& exchange) { return !exchange.is_running && !exchange.resumes_at; });
      if (Clock::now() >= deadline) return fail_with(ETIMEDOUT, "get an answer");
      if (drive_transfer(deadline, true)) return fail_with(EINTR, "wait");
    }
    Json first = std::move(received_.front());
    received_.pop_front();
    return first;
  }

 private:
  struct Exchange {
    Exchange(Streamable& whose, std::vector<std::string> lines) : owner(whose), headers(std::move(lines)) {}
    Exchange(const Exchange&) = delete;
    ~Exchange() {
      curl_multi_remove_handle(owner.multi_, easy);
      curl_easy_cleanup(easy);
      curl_slist_free_all(list);
    }

    // Without a body it is a GET.
    void begin(const std::optional<std::string>& body) {
      std::vector<std::string> lines = headers;
      lines.insert(lines.end(), owner.own_headers_.begin(), owner.own_headers_.end());
      lines.emplace_back(body ? "Accept: application/json, text/event-stream" : "Accept: text/event-stream");
      if (body) lines.insert(lines.end(), {"Content-Type: application/json", "Expect:"});
      if (!owner.session_.empty()) lines.push_back("Mcp-Session-Id: " + owner.session_);
      if (!events.last_id().empty()) lines.push_back("Last-Event-ID: " + events.last_id());
      curl_slist_free_all(std::exchange(list, nullptr));
      for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
      prepare_transfer(easy, owner.url_, list);
      curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &Exchange::take_bytes);
      curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
      if (body) {
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body->c_str());
      } else {
        curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
      }
      events.drop_unfinished();
      is_running = curl_multi_add_handle(owner.multi_, easy) == CURLM_OK;
    }

    static std::size_t take_bytes(char* bytes, std::size_t /*size*/, std::size_t count, void* self) {
      Exchange& exchange = *static_cast<Exchange*>(self);
      if (exchange.owner.session_.empty() && exchange.status() == 200)
        exchange.owner.session_ = header_of(exchange.easy, "mcp-session-id");
      if (is_event_stream(exchange.easy)) {
        exchange.events.add({bytes, count});
      } else {
        exchange.text.append(bytes, count);
      }
      return exchange.text.size() + exchange.events.pending_bytes() <= kLargestMessage ? count : 0;
    }

    void take(Json message) {
      if (!message.is_object()) return;
      if (!message.contains("method") && member(message, "id") == awaited) awaited = nullptr;
      owner.received_.push_back(std::move(message));
    }

    // One that is past the limits answers the request, as a failure.
    [[nodiscard]] Json message_in(const std::string& data) const {
      auto message = parse_message(data);
      if (message) return std::move(*message);
      return {{"id", awaited}, {"error", {{"message", message.error().message}}}};
    }

    void end(CURLcode code) {
      is_running = false;
      curl_multi_remove_handle(owner.multi_, easy);
      if (awaited.is_null()) return;
      const Json body = message_in(text);
      if (status() == 200) take(body);
      if (awaited.is_null()) return;
      if (status() == 200 && !events.last_id().empty() && code != CURLE_WRITE_ERROR &&
          ++resumptions <= kMostResumptions) {
        resumes_at = Clock::now() + events.retry().value_or(1s);
        return;
      }
      Json error = member(body, "error");
      if (!error.is_object() || resumptions > 0 || (status() == 404 && !owner.session_.empty())) {
        const std::string why =
            code != CURLE_OK ? curl_easy_strerror(code)
            : status() == 200
                ? "its stream has ended early"
                : fmt::format("it answered {}{}", status(),
                              status() == 401 ? ", and licol does no OAuth: put a token in headers" : "");
        // Once it has taken the request, no later status says that it has done nothing.
        error = {{"code", kHttpFailure - (resumptions == 0 ? status() : 0)},
                 {"message", "the server has given no result: " + why}};
      }
      take({{"id", awaited}, {"error", error}});
    }

    [[nodiscard]] long status() const { return status_of_transfer(easy); }

    Streamable& owner;
    std::vector<std::string> headers;
    CURL* easy = curl_easy_init();
    curl_slist* list = nullptr;
    Json awaited;  // The id of its request, until that is answered.
    std::string text;
    EventReader events{[this](const std::string& data) { take(message_in(data)); }};
    bool is_running = false;
    std::optional<Clock::time_point> resumes_at;
    int resumptions = 0;
  };

  // Returns whether the supervisor has spoken.
  bool drive_transfer(Clock::time_point deadline, bool heeds_supervisor) {
    for (Exchange& exchange : exchanges_) {
      if (!exchange.resumes_at) continue;
      deadline = std::min(deadline, *exchange.resumes_at);
      if (Clock::now() < *exchange.resumes_at) continue;
      exchange.resumes_at.reset();
      exchange.begin(std::nullopt);
    }
    curl_waitfd supervisor{STDIN_FILENO, CURL_WAIT_POLLIN, 0};
    curl_multi_poll(multi_, &supervisor, heeds_supervisor ? 1 : 0, milliseconds_until(deadline), nullptr);
    int count = 0;
    curl_multi_perform(multi_, &count);
    while (const CURLMsg* done = curl_multi_info_read(multi_, &count))
      std::ranges::find(exchanges_, done->easy_handle, &Exchange::easy)->end(done->data.result);
    return supervisor.revents != 0;
  }

  std::string url_;
  std::vector<std::string> own_headers_;
  std::string session_;
  CURLM* multi_ = curl_multi_init();
  std::list<Exchange> exchanges_;
  std::deque<Json> received_;
};

}  // namespace

std::unique_ptr<Transport> reach_url(const Json& server) {
  return std::make_unique<Streamable>(server);
}

}  // namespace licol::agent::mcp
