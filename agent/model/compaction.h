// Which part of a long conversation gives way to a summary, and how the model is asked for that.
#pragma once

#include "agent/protocol/conversation.h"

namespace licol::agent {

// A guess, for where the server has not counted.
[[nodiscard]] constexpr std::uint64_t tokens_in(std::size_t bytes) {
  return (bytes + 3) / 4;
}

[[nodiscard]] std::uint64_t tokens_from(const protocol::Conversation& conversation, std::size_t first);

// The earliest of the model's messages from which the rest fits, so that each kept call keeps its result. At
// least one of them goes. It is the conversation's size if none is kept.
[[nodiscard]] std::size_t first_to_keep(const protocol::Conversation& conversation,
                                        std::uint64_t most_tokens);

// One message that asks to sum up those before `end`. As plain text they need no tools and no signatures.
[[nodiscard]] protocol::Conversation request_for_summary(const protocol::Conversation& conversation,
                                                         std::size_t end, std::uint64_t most_tokens);

}  // namespace licol::agent
