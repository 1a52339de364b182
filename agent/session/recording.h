// What the model said in an earlier run, to be played again with no model.
#pragma once

#include <deque>

#include "agent/session/transcript.h"

namespace licol::session {

struct Recording {
  std::deque<std::string> prompts;
  // By the id of the call that started a sub-agent. The lead's is empty.
  std::map<std::string, std::deque<Message>> replies;
  std::map<std::string, bool> has_failed;  // By call.
};

// `path` is that of a conversation.jsonl. It may be a stranger's, so its options are not taken.
Result<Recording> read_recording(const std::string& path);

}  // namespace licol::session
