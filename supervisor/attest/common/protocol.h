// What the supervisor and licol-attest say to each other: a Job with the key, a Job with the text, and an
// Answer to each.
#pragma once

#include "sandbox/os/channel.h"

namespace licol::attest {

constexpr std::size_t kLargestEnvelope = 16 << 20;

enum class Job : std::uint8_t {
  sign,  // The key is private, the text a statement, and the answer its envelope.
  open,  // The key is public, the text an envelope, and the answer its statement.
};

// The key comes as the file that holds it. A text comes with an empty file for the answer.
struct Answer {
  MessageText failure;
};

}  // namespace licol::attest
