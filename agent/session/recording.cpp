#include "agent/session/recording.h"

namespace licol::session {
namespace {

void take_recorded(const std::string& agent, const Message& message, Recording& recording) {
  if (message.by_model) recording.replies[agent].push_back(message);
  for (const Block& block : message.blocks) {
    if (block.kind == Block::Kind::result && agent.empty()) recording.has_failed[block.id] = block.is_error;
  }
}

}  // namespace

Result<Recording> read_recording(const std::string& path) try {
  const journal::Contents contents = TRY(journal::read_journal(path, kTranscriptVersion));
  if (!contents.fault.empty()) return fail("the recording {} is damaged: {}", path, contents.fault);
  Recording recording{.replies = {{"", {}}}};
  for (const Message& message : contents.records.at(0).at("messages").get<protocol::Conversation>())
    take_recorded("", message, recording);
  for (const Json& record : contents.records) {
    if (record.contains("message")) take_recorded("", record.at("message").get<Message>(), recording);
    if (record.contains("reply"))
      take_recorded(record.at("call"), record.at("reply").get<Message>(), recording);
    const std::string prompt = protocol::text_at(protocol::member(record, "progress"),
                                                 recording.prompts.empty() ? "task" : "prompt");
    if (!prompt.empty() && (recording.prompts.empty() || recording.prompts.back() != prompt))
      recording.prompts.push_back(prompt);
  }
  return recording;
} catch (const std::exception&) {
  return fail("{} is no conversation of `licol agent`", path);
}

}  // namespace licol::session
