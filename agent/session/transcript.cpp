#include "agent/session/transcript.h"

#include "policy/options/option_table.h"
#include "sandbox/os/text.h"

namespace licol::session {
namespace {

using policy::Flags;

// As version 1 has it: --tool-timeout is "tool_timeout".
std::string stored_name_of(std::string_view flag) {
  if (flag == policy::kProfileFlag) return "profiles";
  if (flag == policy::kPolicyFlag) return "policy_files";
  std::string name(flag.substr(2));
  std::ranges::replace(name, '-', '_');
  return name;
}

Json fields_of(const Flags& flags) {
  Json fields = Json::object();
  for (const policy::FlagRow& flag : policy::all_flags()) {
    const std::vector<std::string> words = flags.all(std::string(flag.name));
    if (!words.empty())
      fields[stored_name_of(flag.name)] = flag.word.empty() ? Json(true)
                                          : flag.is_list    ? Json(words)
                                                            : Json(words.back());
  }
  return fields;
}

Flags flags_in(const Json& fields) {
  Flags flags;
  for (const policy::FlagRow& flag : policy::all_flags()) {
    const Json& value = protocol::member(fields, stored_name_of(flag.name).c_str());
    if (value.is_null() || value == false) continue;
    flags.given[std::string(flag.name)] = flag.word.empty() ? std::vector<std::string>{"true"}
                                          : flag.is_list    ? value.get<std::vector<std::string>>()
                                                            : std::vector{value.get<std::string>()};
  }
  return flags;
}

void apply_change(const Json& change, State& state) {
  if (change.contains("messages")) state.messages = change.at("messages").get<protocol::Conversation>();
  if (change.contains("message")) {
    append(state.messages, change.at("message").get<Message>());
    if (state.messages.back().by_model) state.begun_calls.clear();
  }
  if (change.contains("progress")) state.progress = change.at("progress").get<Progress>();
  if (change.contains("begun")) {
    state.begun_calls.push_back(change.at("begun"));
    state.progress.is_unchecked = true;
  }
}

}  // namespace

void hide_keys(Json& value, const network::Keys& keys) {
  protocol::for_each_text(value, [&](std::string& text) { network::put_stand_ins(text, keys); });
}

Progress with_prompt(Progress progress, const std::string& prompt) {
  if (progress.task.empty()) progress.task = prompt;
  progress.prompt = prompt;
  progress.instruction = progress.pending_prompt = "";
  return progress;
}

std::string transcript_path(const journal::StoredRun& run) {
  return run.folder + "/conversation.jsonl";
}

Result<Saved> read_transcript(const journal::StoredRun& run) try {
  const journal::Contents contents = TRY(journal::read_journal(transcript_path(run), kTranscriptVersion));
  // What comes after the damage may be a call that has run.
  if (!contents.fault.empty())
    return fail("the conversation of run {} is damaged: {}", run.id, contents.fault);
  const Json& start = contents.records.at(0);
  Saved saved{{start.at("folder"), flags_in(start.at("options")), start.at("interactive")}};
  for (const Json& record : contents.records) apply_change(record, saved.state);
  return saved;
} catch (const std::exception& error) {
  return fail("the conversation of run {} is damaged: {}", run.id, error.what());
}

Result<Transcript> Transcript::create(const journal::StoredRun& run, const StartOptions& start_options,
                                      const State& state, Fingerprints keys) {
  const std::string draft = transcript_path(run) + ".new";
  journal::ChainWriter writer = TRY(journal::ChainWriter::create(draft));
  Transcript transcript(std::move(writer), std::move(keys));
  Json start{{"version", kTranscriptVersion},
             {"folder", start_options.folder},
             {"options", fields_of(start_options.flags)},
             {"interactive", start_options.is_interactive},
             {"messages", state.messages},
             {"progress", state.progress}};
  TRY(transcript.store("start", start));
  TRY(sys(rename(draft.c_str(), transcript_path(run).c_str()), "keep the conversation"));
  return transcript;
}

Result<> Transcript::store(const char* type, Json& fields) {
  protocol::for_each_text(fields, [&](std::string& text) { keys_.replace_in(text); });
  if (const auto kept =
          writer_ ? writer_->append(type, fields).map([](const std::string& /*line*/) {}) : Result<>{};
      !kept)
    return fail_with(kept.error().code, "keep the conversation");
  apply_change(fields, state_);
  return {};
}

Result<> Transcript::change(Json fields) {
  return store("change", fields);
}

Result<Message> Transcript::add(const Message& message, const std::optional<Progress>& progress) {
  Json fields{{"message", message}};
  if (progress) fields["progress"] = *progress;
  TRY(store("change", fields));
  return fields.at("message").get<Message>();
}

Result<> Transcript::replace(const protocol::Conversation& messages, const Progress& progress) {
  return change({{"messages", messages}, {"progress", progress}});
}

Result<> Transcript::keep_reply(const std::string& call, const Message& reply) {
  return change({{"call", call}, {"reply", reply}});
}

Result<> Transcript::advance(const Progress& progress) {
  return change({{"progress", progress}});
}

Result<> Transcript::begin_call(const std::string& id) {
  return change({{"begun", id}});
}

Message results_for_open_calls(const State& state) {
  Message results;
  for (const Block& call : open_calls(state.messages)) {
    const char* text = contains(state.begun_calls, call.id)
                           ? "licol: the run was interrupted while this call ran, and it was not run again. "
                             "It may have done none, part or all of its work; find out before you repeat it."
                           : "licol: the work was interrupted before this call began, so it did nothing.";
    results.blocks.push_back({.kind = Block::Kind::result, .text = text, .id = call.id, .is_error = true});
  }
  return results;
}

}  // namespace licol::session
