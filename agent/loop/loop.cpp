#include "agent/loop/loop.h"

#include <random>

#include "agent/loop/interrupt.h"
#include "agent/model/compaction.h"

namespace licol::agent {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestAskedWait = 10min;
constexpr int kMostOverflows = 4;
// The code of the error when the request is too large for the model.
constexpr int kOverflow = E2BIG;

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

Loop::Loop(const LoopConfig& loop_config, Supervisor& supervisor, Screen& screen)
    : loop_config_(loop_config),
      supervisor_(supervisor),
      screen_(screen),
      api_(loop_config.provider == "anthropic" ? kAnthropic : kOpenAi),
      http_(api_.url(loop_config), api_.headers(loop_config)),
      window_(loop_config.context_tokens) {}

Result<> Loop::work() {
  while (!is_interrupted()) {
    const Reply reply = TRY(ask_within_window());
    TRY(supervisor_.request({.kind = LoopRequest::Kind::record, .reply = reply}));
    if (reply.message.has(Block::Kind::call)) {
      screen_.preview(reply.message);
      TRY(supervisor_.request({LoopRequest::Kind::run_calls}));
    } else if (reply.stop != protocol::Stop::length) {
      return {};
    }
  }
  return interrupted();
}

Result<Reply> Loop::ask(const Query& query, bool is_shown) {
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

Result<Reply> Loop::ask_within_window() {
  const Conversation& conversation = supervisor_.conversation();
  // A summary cannot shorten the first message.
  if (tokens_in_use() > window_ / 5 * 4 && conversation.size() > 1) TRY(compact());
  for (int overflows = 1;; ++overflows) {
    auto reply = ask({loop_config_.system, loop_config_.tools, conversation}, true);
    if (reply)
      std::tie(counted_tokens_, counted_messages_) = std::pair(reply->usage.total(), conversation.size() + 1);
    if (!failed_with(reply, kOverflow) || overflows == kMostOverflows || conversation.size() == 1)
      return reply;
    window_ = std::min(window_, tokens_in_use());
    TRY(compact());
  }
}

Result<> Loop::compact() {
  const Conversation& conversation = supervisor_.conversation();
  const std::size_t first_kept = first_to_keep(conversation, window_ / 6);
  for (int overflows = 1;; ++overflows) {
    const Conversation request = request_for_summary(conversation, first_kept, window_ >> overflows);
    const auto summary = ask({"You sum up the work of a coding agent.", Json::array(), request}, false);
    if (failed_with(summary, kOverflow) && overflows < kMostOverflows) continue;
    if (!summary) return tl::unexpected(summary.error());
    counted_tokens_ = counted_messages_ = 0;
    return supervisor_.request(
        {.kind = LoopRequest::Kind::compact, .reply = *summary, .first_kept = first_kept});
  }
}

std::uint64_t Loop::tokens_in_use() const {
  const Conversation& conversation = supervisor_.conversation();
  const std::uint64_t guessed =
      tokens_in(loop_config_.system.size() + protocol::to_text(loop_config_.tools).size()) +
      tokens_from(conversation, 0);
  // A server that drops the start of a long prompt counts too few.
  return std::max(guessed, counted_tokens_ + tokens_from(conversation, counted_messages_));
}

}  // namespace licol::agent
