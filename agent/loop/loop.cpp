#include "agent/loop/loop.h"

#include "agent/loop/interrupt.h"
#include "agent/model/compaction.h"

namespace licol::agent {
namespace {

constexpr int kMostOverflows = 4;

}  // namespace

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

Result<Reply> Loop::ask_within_window() {
  const Conversation& conversation = supervisor_.conversation();
  // A summary cannot shorten the first message.
  if (tokens_in_use() > window_ / 5 * 4 && conversation.size() > 1) TRY(compact());
  for (int overflows = 1;; ++overflows) {
    auto reply = model_.ask({loop_config_.system, loop_config_.tools, conversation}, true);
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
    const auto summary =
        model_.ask({"You sum up the work of a coding agent.", Json::array(), request}, false);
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
