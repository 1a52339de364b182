#include "supervisor/gateway/wire/http.h"

#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/gateway/wire/first_bytes.h"

namespace licol::gateway {

class HttpReader::Parser {
 public:
  virtual ~Parser() = default;
  // Returns whether the message has ended.
  virtual Result<bool> take(std::string& input) = 0;

  Head head;
  bool has_head = false;
  std::string body;
};

namespace {

namespace beast = boost::beast;

template <bool IsRequest>
class BeastParser final : public HttpReader::Parser, beast::http::basic_parser<IsRequest> {
 public:
  explicit BeastParser(bool has_no_body) {
    this->header_limit(kLongestHead);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(has_no_body);
  }

  Result<bool> take(std::string& input) override {
    const bool had_head = has_head;
    std::string_view rest = input;
    beast::error_code error;
    while (!error && !rest.empty() && !this->is_done() && has_head == had_head)
      rest.remove_prefix(this->put(boost::asio::buffer(rest.data(), rest.size()), error));
    input.erase(0, input.size() - rest.size());
    const bool wants_more = error == beast::http::error::need_more;
    if (error == beast::http::error::header_limit || (wants_more && input.size() > kLongestHead))
      return fail("its head is over {} KiB", kLongestHead >> 10);
    if (error && !wants_more) return fail("{}", error.message());
    if (has_head && !had_head) {
      head.length = this->content_length().value_or(0);
      head.framing = this->is_done()   ? Framing::none
                     : this->chunked() ? Framing::chunks
                     : head.length > 0 ? Framing::length
                                       : Framing::until_close;
    }
    return this->is_done();
  }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       Code& /*error*/) override {
    head = {.method = method, .target = target, .version = version};
  }
  void on_response_impl(int status, Text reason, int version, Code& /*error*/) override {
    head = {.status = status, .reason = reason, .version = version};
  }
  void on_field_impl(beast::http::field /*field*/, Text name, Text value, Code& /*error*/) override {
    if (!has_head) head.fields.push_back({name, value});
  }
  void on_header_impl(Code& /*error*/) override { has_head = true; }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, Code& /*error*/) override {
    body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_body_impl(Text bytes, Code& /*error*/) override { return bytes.size(); }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Code& /*error*/) override {}
  void on_finish_impl(Code& /*error*/) override {}
};

Result<> check_framing(const Head& head) {
  const std::vector<std::string> codings = head.values("transfer-encoding");
  const std::vector<std::string> lengths = head.values("content-length");
  const bool is_chunked =
      codings.size() == 1 && policy::lower_case(codings[0]) == "chunked" && head.version == 11;
  if (codings.size() + lengths.size() > 1 || (!codings.empty() && !is_chunked) ||
      (!lengths.empty() && !parse_number<std::uint64_t>(lengths[0]))) {
    return fail("the length of its body is ambiguous");
  }
  return {};
}

// Beast would wait for ever for such a head to end.
bool has_bare_line_feed(std::string_view input) {
  const std::string_view head = input.substr(0, input.find("\r\n\r\n"));
  for (std::size_t at = head.find('\n'); at != std::string_view::npos; at = head.find('\n', at + 1)) {
    if (at == 0 || head[at - 1] != '\r') return true;
  }
  return false;
}

// Clients take bare line feeds, a status with no reason and a length that is given twice. Returns whether the
// head is whole.
bool tidy_reply(std::string& input) {
  const std::size_t last = std::min(input.find("\n\n"), input.find("\n\r\n"));
  if (last == std::string::npos) return false;
  std::string head;
  std::string length;
  for (std::string_view line : split(std::string_view(input).substr(0, last), "\n")) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::string lower = policy::lower_case(line);
    if (lower.starts_with("content-length:") && std::exchange(length, lower) == lower) continue;
    const bool lacks_reason = head.empty() && std::ranges::count(line, ' ') == 1;
    head.append(line).append(lacks_reason ? " \r\n" : "\r\n");
  }
  input.replace(0, input.find('\n', last + 1) + 1, head + "\r\n");
  return true;
}

}  // namespace

bool Field::is(std::string_view wanted) const {
  return beast::iequals(name, {wanted.data(), wanted.size()});
}

std::vector<std::string> Head::values(std::string_view wanted) const {
  std::vector<std::string> found;
  for (const Field& field : fields) {
    if (field.is(wanted)) found.push_back(field.value);
  }
  return found;
}

void Head::remove(std::string_view wanted) {
  std::erase_if(fields, [&](const Field& field) { return field.is(wanted); });
}

void Head::set(const std::string& name, const std::string& value) {
  remove(name);
  fields.push_back({name, value});
}

std::string Head::text() const {
  std::string text = method.empty() ? fmt::format("HTTP/1.{} {:03} {}\r\n", version % 10, status, reason)
                                    : fmt::format("{} {} HTTP/1.{}\r\n", method, target, version % 10);
  for (const Field& field : fields) text.append(field.name).append(": ").append(field.value).append("\r\n");
  return text + "\r\n";
}

HttpReader::HttpReader(Kind kind) : is_reply_(kind != Kind::request) {
  if (kind == Kind::request) {
    parser_ = std::make_unique<BeastParser<true>>(false);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(kind == Kind::response_without_body);
  }
}

HttpReader::~HttpReader() = default;

Result<std::optional<Head>> HttpReader::take_head(std::string& input) {
  // Some clients end a body with an empty line.
  input.erase(0, std::min(input.find_first_not_of("\r\n"), input.size()));
  if (is_reply_ && !tidy_reply(input) && input.size() <= kLongestHead) return std::nullopt;
  if (has_bare_line_feed(input)) return fail("a line of its head ends without a carriage return");
  // In one piece, so that the limit counts all of it.
  if (input.size() <= kLongestHead && !contains(input, "\r\n\r\n")) return std::nullopt;
  TRY(parser_->take(input));
  if (!parser_->has_head) return fail("its head is malformed");
  TRY(check_framing(parser_->head));
  return std::move(parser_->head);
}

Result<bool> HttpReader::take_chunks(std::string& input, std::string& body) {
  auto has_ended = parser_->take(input);
  body += std::exchange(parser_->body, {});
  return has_ended;
}

std::string as_chunk(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

std::optional<std::uint64_t> size_of_frame(std::string_view input) {
  if (input.size() < 2) return std::nullopt;
  const auto second = static_cast<std::uint8_t>(input[1]);
  const std::uint64_t short_length = second & 0x7fU;
  const std::size_t length_bytes = short_length == 127 ? 8 : short_length == 126 ? 2 : 0;
  if (input.size() < 2 + length_bytes) return std::nullopt;
  std::uint64_t length = length_bytes == 0 ? short_length : 0;
  for (const char byte : input.substr(2, length_bytes))
    length = length << 8U | static_cast<std::uint8_t>(byte);
  const std::size_t mask_bytes = (second & 0x80U) != 0 ? 4 : 0;
  return 2 + length_bytes + mask_bytes +
         std::min<std::uint64_t>(length, std::numeric_limits<std::int64_t>::max());
}

}  // namespace licol::gateway
