#include "agent/loop/model.h"

#include <random>

#include "agent/loop/interrupt.h"
#include "agent/model/compaction.h"

namespace licol::agent {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestAskedWait = 10min;

// With jitter, so that many runs that failed together do not return together.
std::chrono::milliseconds backoff(int failures) {
  const std::chrono::milliseconds full = 500ms * (1 << std::min(failures - 1, 6));
  return full - full * (std::random_device()() % 250) / 1000;
}

// A server that reports nothing must not make a run free of its budget.
protocol::Usage usage_or_guess(const Decoder& decoder, const std::string& body) {
  protocol::Usage usage = decoder.usage();
  if (usage.total() == 0)
    usage = {.input = tokens_in(body.size()), .output = tokens_in(decoder.bytes_of_content())};
  return usage;
}

}  // namespace

Model::Model(const LoopConfig& loop_config, Supervisor& supervisor, Screen& screen)
    : loop_config_(loop_config),
      supervisor_(supervisor),
      screen_(screen),
      api_(loop_config.provider == "anthropic" ? kAnthropic : kOpenAi),
      http_(api_.url(loop_config), api_.headers(loop_config)) {}

Result<Reply> Model::ask(const Query& query, bool is_shown) {
  const auto show = [&](Block::Kind kind, const std::string& text) {
    if (is_shown) screen_.show({{"type", kind}, {"text", text}});
  };
  TRY(supervisor_.request({LoopRequest::Kind::ask_model}));
  const std::string body = protocol::to_text(api_.body(loop_config_, query));
  for (int failures = 1;; ++failures) {
    const std::unique_ptr<Decoder> decoder = api_.decoder(show);
    auto reply = http_.post(body, *decoder);
    if (reply && !is_interrupted()) {
      reply->usage = usage_or_guess(*decoder, body);
      return std::move(*reply);
    }
    const bool has_cost = decoder->bytes_of_content() > 0 || decoder->usage().total() > 0;
    if (has_cost)
      TRY(supervisor_.request(
          {.kind = LoopRequest::Kind::spent, .reply = {.usage = usage_or_guess(*decoder, body)}}));
    if (is_interrupted()) return interrupted();
    const auto& [kind, reason, asked_wait] = reply.error();
    if (kind != Failure::Kind::transient)
      return tl::unexpected(Error{reason, kind == Failure::Kind::overflow ? kOverflow : 0});
    if (asked_wait > kLongestAskedWait)
      return fail("{}, and asks to wait {} minutes", reason, asked_wait / 1min);
    TRY(supervisor_.request({LoopRequest::Kind::retry, reason}));
    const std::chrono::milliseconds wait = asked_wait > 0ms ? asked_wait : backoff(failures);
    screen_.show({{"type", "retry"}, {"reason", reason}, {"wait_ms", wait.count()}});
    if (is_interrupted(wait)) return interrupted();
  }
}

}  // namespace licol::agent
