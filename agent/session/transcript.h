// The stored conversation of one run, from which a later run goes on. docs/formats.md describes it.
#pragma once

#include "agent/protocol/conversation.h"
#include "policy/model/context.h"
#include "supervisor/host/fingerprints.h"
#include "supervisor/journal/log/hash_chain.h"
#include "supervisor/journal/log/runs.h"
#include "supervisor/secrets/stand_ins/credentials.h"

namespace licol::session {

using protocol::Block;
using protocol::from_json;  // NOLINT(misc-unused-using-decls): they are found by argument.
using protocol::Json;
using protocol::Message;
using protocol::to_json;  // NOLINT(misc-unused-using-decls)

constexpr int kTranscriptVersion = 1;

// In each text within it.
void hide_keys(Json& value, const network::Keys& keys);

// What must outlast a summary. A plan's steps go by a hash, so that one that the user changes counts as new.
struct Progress {
  std::string task;            // The first prompt.
  std::string prompt;          // The latest.
  std::string pending_prompt;  // Given at the start, and not yet through the hooks.
  std::string instruction;     // licol's own latest, since that prompt.
  std::string basis;           // As in the loop's configuration.
  std::vector<std::string> passed_steps;
  std::string begun_step;
  std::vector<std::string> begun_commands;  // Steps whose command has been started.
  std::vector<std::string> ended_commands;  // Those of which only the check is left.
  bool is_unchecked = false;                // The model has made a call since a step's check last passed.

  bool operator==(const Progress&) const = default;
  static void fields(auto& self, const auto& visit) {
    visit("task", self.task);
    visit("prompt", self.prompt);
    visit("pending_prompt", self.pending_prompt);
    visit("instruction", self.instruction);
    visit("basis", self.basis);
    visit("passed_steps", self.passed_steps);
    visit("begun_step", self.begun_step);
    visit("begun_commands", self.begun_commands);
    visit("ended_commands", self.ended_commands);
    visit("is_unchecked", self.is_unchecked);
  }
};

[[nodiscard]] Progress with_prompt(Progress progress, const std::string& prompt);

// How a run was started.
struct StartOptions {
  std::string folder;
  policy::Flags flags;
  bool is_interactive = false;
};

struct State {
  protocol::Conversation messages;
  Progress progress;
  std::vector<std::string> begun_calls;  // Of the model's last message.
};

struct Saved {
  StartOptions start_options;
  State state;
};

[[nodiscard]] std::string transcript_path(const journal::StoredRun& run);
Result<Saved> read_transcript(const journal::StoredRun& run);

// Each change is one record, which counts whole or not at all. For one thread at a time.
class Transcript {
 public:
  // The file appears only once it holds `state`. Wherever one of `keys` is to be stored, its label is.
  static Result<Transcript> create(const journal::StoredRun& run, const StartOptions& start_options,
                                   const State& state, Fingerprints keys);

  // An empty one that is not stored, for a sub-agent.
  [[nodiscard]] Transcript aside() const { return {std::nullopt, keys_}; }

  [[nodiscard]] const State& state() const { return state_; }
  // Returns it as it was stored.
  Result<Message> add(const Message& message, const std::optional<Progress>& progress = {});
  Result<> replace(const protocol::Conversation& messages, const Progress& progress);
  Result<> advance(const Progress& progress);
  // Of the sub-agent that this call has started, so that the run can be played again.
  Result<> keep_reply(const std::string& call, const Message& reply);
  Result<> begin_call(const std::string& id);

 private:
  Transcript(std::optional<journal::ChainWriter> writer, Fingerprints keys)
      : writer_(std::move(writer)), keys_(std::move(keys)) {}
  Result<> change(Json fields);
  Result<> store(const char* type, Json& fields);

  std::optional<journal::ChainWriter> writer_;
  Fingerprints keys_;
  State state_;
};

// Of the open calls, saying whether each had begun. No blocks if there are none.
[[nodiscard]] Message results_for_open_calls(const State& state);

}  // namespace licol::session
