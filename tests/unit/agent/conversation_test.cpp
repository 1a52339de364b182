#include <random>

#include <gmock/gmock.h>

#include "agent/model/compaction.h"

namespace licol::protocol {
namespace {

// Results come back in any order.
Conversation random_conversation(std::mt19937& random) {
  Conversation conversation{{.blocks = {{.text = "The task."}}}};
  for (auto turns = 1 + random() % 12; turns > 0; --turns) {
    Message reply{true, {{.text = std::string(random() % 300, 'x')}}};
    for (auto calls = random() % 4; calls > 0; --calls)
      reply.blocks.push_back({.kind = Block::Kind::call, .id = std::to_string(random())});
    append(conversation, reply);
    append(conversation, {.blocks = {{.text = "A note."}}});
    for (std::vector<Block> open; !(open = open_calls(conversation)).empty();)
      append(conversation, {.blocks = {{Block::Kind::result, "fine", open[random() % open.size()].id}}});
  }
  return conversation;
}

TEST(Conversation, KeepsEachCallWithItsResultThroughAnyCompaction) {
  std::mt19937 random(8);
  for (int round = 0; round < 300; ++round) {
    const Conversation conversation = random_conversation(random);
    const std::uint64_t room = random() % 600;
    const std::size_t first = agent::first_to_keep(conversation, room);
    ASSERT_GE(first, 2);
    ASSERT_LE(agent::tokens_from(conversation, first), room);
    for (std::size_t index = first; index < conversation.size(); index += 2) {
      const Message& reply = conversation[index];
      ASSERT_TRUE(reply.by_model);
      for (std::size_t call = 1; call < reply.blocks.size(); ++call)
        ASSERT_EQ(conversation.at(index + 1).blocks.at(call - 1).id, reply.blocks[call].id);
    }
    ASSERT_EQ(Json::parse(to_text(conversation)).get<Conversation>(), conversation);
  }
}

}  // namespace
}  // namespace licol::protocol
