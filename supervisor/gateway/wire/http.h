// HTTP/1 messages, read from bytes as they come. What is passed on is always written anew, so that the other
// side cannot read it differently.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/os/result.h"

namespace licol::gateway {

struct Field {
  std::string name;
  std::string value;

  [[nodiscard]] bool is(std::string_view wanted) const;
};

enum class Framing : std::uint8_t { none, length, chunks, until_close };

struct Head {
  std::string method;  // A request has these two.
  std::string target;
  int status = 0;  // And a response these.
  std::string reason;
  int version = 11;
  std::vector<Field> fields;
  Framing framing = Framing::none;
  std::uint64_t length = 0;

  [[nodiscard]] std::vector<std::string> values(std::string_view wanted) const;
  void remove(std::string_view wanted);
  void set(const std::string& name, const std::string& value);
  [[nodiscard]] std::string text() const;
};

// Reads one message. Each method takes what it has read off the front of `input`.
class HttpReader {
 public:
  enum class Kind : std::uint8_t { request, response, response_without_body };

  explicit HttpReader(Kind kind);
  HttpReader(const HttpReader&) = delete;
  HttpReader& operator=(const HttpReader&) = delete;
  ~HttpReader();

  // Nothing until the head is whole. Refuses one whose body could end in two places.
  Result<std::optional<Head>> take_head(std::string& input);
  // Adds to `body`, and returns whether that was all. Trailers are dropped.
  Result<bool> take_chunks(std::string& input, std::string& body);

  class Parser;

 private:
  bool is_reply_;
  std::unique_ptr<Parser> parser_;
};

// An empty one ends the body.
[[nodiscard]] std::string as_chunk(std::string_view bytes);

// The size of the WebSocket frame that `input` starts with, once enough of it is there to tell.
[[nodiscard]] std::optional<std::uint64_t> size_of_frame(std::string_view input);

}  // namespace licol::gateway
