#include "agent/model/api.h"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "agent/protocol/tool_names.h"
#include "sandbox/os/text.h"

namespace licol::agent {
namespace {

using protocol::member;
using protocol::text_at;

constexpr std::size_t kLargestReply = 4 << 20;
constexpr std::size_t kMostBlocks = 512;
constexpr std::size_t kLongestReason = 600;

// No status or code tells this apart on every server.
constexpr std::array kSignsOfOverflow{"context_length",  "context length",   "context window",
                                      "context size",    "context limit",    "prompt is too long",
                                      "prompt too long", "request_too_large"};

std::string message_in(const std::string& body) {
  const Json parsed = protocol::parse_hostile(body).value_or(Json());
  for (const std::string& message :
       {text_at(member(parsed, "error"), "message"), text_at(parsed, "error"), text_at(parsed, "message")}) {
    if (!message.empty()) return message;
  }
  return std::string(trim(body));
}

}  // namespace

Failure failure_of(long status, const std::string& body) {
  const std::string message = message_in(body).substr(0, kLongestReason);
  Failure failure{Failure::Kind::fatal, status == 200
                                            ? "the server reported: " + message
                                            : fmt::format("the server answered {}: {}", status, message)};
  const auto is_in_body = [&](const char* phrase) { return strcasestr(body.c_str(), phrase) != nullptr; };
  if (status == 413 || (status != 429 && std::ranges::any_of(kSignsOfOverflow, is_in_body))) {
    failure.kind = Failure::Kind::overflow;
  } else if (status == 200 ? !is_in_body("invalid_request")
                           : status == 408 || status == 409 || status == 429 || status >= 500) {
    if (!is_in_body("insufficient_quota")) failure.kind = Failure::Kind::transient;
  }
  return failure;
}

bool Decoder::add(std::string_view bytes) {
  events_.add(bytes);
  if (std::max(bytes_, events_.pending_bytes()) > kLargestReply || reply_.message.blocks.size() > kMostBlocks)
    failure_ = {Failure::Kind::fatal,
                fmt::format("the reply has more than 4 MiB, or more than {} parts", kMostBlocks)};
  return !failure_;
}

void Decoder::take_data(const std::string& data) {
  if (failure_) return;
  if (data == "[DONE]") {
    is_complete_ = true;
  } else if (const std::optional<Json> event = protocol::parse_hostile(data); !event) {
    failure_ = {Failure::Kind::transient, "the stream has an event that is not JSON"};
  } else if (!member(*event, "error").is_null()) {
    failure_ = failure_of(200, data);
  } else {
    take(*event);
  }
}

std::size_t Decoder::open(Block block) {
  bytes_ += block.id.size() + block.name.size() + block.seal.size();
  reply_.message.blocks.push_back(std::move(block));
  return reply_.message.blocks.size() - 1;
}

void Decoder::extend(std::size_t place, const std::string& text, std::string Block::*part) {
  Block& block = reply_.message.blocks.at(place);
  block.*part += text;
  bytes_ += text.size();
  if (part == &Block::text && block.kind != Block::Kind::call && !text.empty()) show_(block.kind, text);
}

tl::expected<Reply, Failure> Decoder::finish() {
  if (failure_) return tl::unexpected(*failure_);
  if (!is_complete_) return tl::unexpected(Failure{Failure::Kind::transient, "the stream was cut short"});
  return reply_;
}

Json arguments_of(const Block& call) {
  Json arguments = protocol::parse_hostile(call.text).value_or(Json());
  return arguments.is_object() ? arguments : Json::object();
}

std::string plain_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char byte) { return (byte > 'z' || std::isalnum(byte) == 0) && byte != '-'; }, '_');
  return name.empty() ? "_" : name.substr(0, protocol::kLongestToolName);
}

}  // namespace licol::agent
