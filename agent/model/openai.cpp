// OpenAI's Chat Completions, with what vLLM, Ollama and llama.cpp do differently.
#include <map>

#include "agent/model/api.h"

namespace licol::agent {
namespace {

using protocol::count_at;
using protocol::member;
using protocol::text_at;

std::string chat_url(const LoopConfig& loop_config) {
  std::string base = loop_config.base_url.empty() ? "https://api.openai.com" : loop_config.base_url;
  if (base.ends_with("/chat/completions")) return base;
  return base + (std::ranges::count(base, '/') == 2 ? "/v1" : "") + "/chat/completions";
}

std::vector<std::string> chat_headers(const LoopConfig& loop_config) {
  if (loop_config.key.empty()) return {};
  return {"Authorization: Bearer " + loop_config.key};
}

Json chat_call(const Block& call) {
  const Json arguments = arguments_of(call);
  Json sent{
      {"id", call.id},
      {"type", "function"},
      {"function", {{"name", plain_name(call.name)}, {"arguments", arguments.empty() ? "{}" : call.text}}}};
  if (const auto extra = protocol::parse_hostile(call.seal)) sent["extra_content"] = *extra;
  return sent;
}

void add_chat_messages(const Message& message, Json& messages) {
  Json sent{{"role", message.by_model ? "assistant" : "user"}};
  std::string text;
  for (const Block& block : message.blocks) {
    switch (block.kind) {
      case Block::Kind::text: text.append(text.empty() ? "" : "\n\n") += block.text; break;
      // Only a server that sent it sees it.
      case Block::Kind::reasoning: sent[block.name] = block.text; break;
      case Block::Kind::call: sent["tool_calls"].push_back(chat_call(block)); break;
      case Block::Kind::result:
        messages.push_back({{"role", "tool"}, {"tool_call_id", block.id}, {"content", block.text}});
        break;
    }
  }
  if (text.empty() && !message.by_model) return;
  sent["content"] = text.empty() ? Json() : Json(std::move(text));
  messages.push_back(std::move(sent));
}

Json chat_body(const LoopConfig& loop_config, const Query& query) {
  Json body{{"model", loop_config.model}, {"stream", true}, {"stream_options", {{"include_usage", true}}}};
  const bool is_openai = loop_config.base_url.empty();
  // OpenAI's newer models refuse the older name, and some other servers ignore the newer.
  if (loop_config.output_tokens != 0)
    body[is_openai ? "max_completion_tokens" : "max_tokens"] = loop_config.output_tokens;
  if (is_openai) body["prompt_cache_key"] = loop_config.basis;
  if (!loop_config.reasoning.empty()) body["reasoning_effort"] = loop_config.reasoning;
  for (const Json& tool : query.tools) body["tools"].push_back({{"type", "function"}, {"function", tool}});
  Json& messages = body["messages"];
  messages.push_back({{"role", "system"}, {"content", query.system}});
  for (const Message& message : query.messages) add_chat_messages(message, messages);
  return body;
}

class ChatDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  void take(const Json& chunk) override {
    if (const Json& usage = member(chunk, "usage"); usage.is_object()) take_usage(usage);
    const Json& choices = member(chunk, "choices");
    if (!choices.is_array() || choices.empty()) return;
    take_delta(member(choices.front(), "delta"));
    const std::string finish = text_at(choices.front(), "finish_reason");
    is_complete_ = is_complete_ || !finish.empty();
    if (finish == "length") reply_.stop = protocol::Stop::length;
    if (finish == "content_filter") reply_.stop = protocol::Stop::declined;
    if (finish == "error" || finish == "abort")
      failure_ = {Failure::Kind::transient, "the server gave up on the reply"};
  }

  void take_usage(const Json& usage) {
    const Json& details = member(usage, "prompt_tokens_details");
    const std::uint64_t prompt = count_at(usage, "prompt_tokens");  // With the cache's share.
    const std::uint64_t read = std::min(count_at(details, "cached_tokens"), prompt);
    const std::uint64_t written = std::min(count_at(details, "cache_write_tokens"), prompt - read);
    reply_.usage = {prompt - read - written, count_at(usage, "completion_tokens"), read, written};
  }

  void take_delta(const Json& delta) {
    // Some servers send it under both names.
    const char* field = text_at(delta, "reasoning_content").empty() ? "reasoning" : "reasoning_content";
    add_to(reasoning_, {.kind = Block::Kind::reasoning, .name = field}, text_at(delta, field));
    add_to(text_, {}, text_at(delta, "content") + text_at(delta, "refusal"));
    if (!text_at(delta, "refusal").empty()) reply_.stop = protocol::Stop::declined;
    for (const Json& call : member(delta, "tool_calls")) take_call(call);
  }

  void add_to(std::optional<std::size_t>& place, Block fresh, const std::string& text) {
    if (text.empty()) return;
    if (!place) place = open(std::move(fresh));
    extend(*place, text);
  }

  // Some servers give every call the index 0, so a new id starts a new one too.
  void take_call(const Json& call) {
    const std::uint64_t index = count_at(call, "index");
    const std::string id = text_at(call, "id");
    const Json& function = member(call, "function");
    const std::string name = text_at(function, "name");
    if (!calls_.contains(index) ||
        (!id.empty() && !name.empty() && id != reply_.message.blocks[calls_[index]].id))
      calls_[index] = open({.kind = Block::Kind::call, .id = id});
    const std::size_t place = calls_[index];
    if (reply_.message.blocks[place].name.empty()) extend(place, name, &Block::name);
    const Json& arguments = member(function, "arguments");
    extend(place, arguments.is_object() ? protocol::to_text(arguments) : text_at(function, "arguments"));
    const Json& extra = member(call, "extra_content");
    if (extra.is_object() && reply_.message.blocks[place].seal.empty())
      extend(place, protocol::to_text(extra), &Block::seal);
  }

  std::optional<std::size_t> text_;
  std::optional<std::size_t> reasoning_;
  std::map<std::uint64_t, std::size_t> calls_;
};

}  // namespace

const Api kOpenAi{chat_url, chat_headers, chat_body, make_decoder<ChatDecoder>};

}  // namespace licol::agent
