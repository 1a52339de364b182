#include "policy/syntax/json.h"

#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include <nlohmann/json.hpp>

#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

constexpr std::size_t kMaxJsonDepth = 16;
constexpr std::size_t kMaxJsonValues = 20'000;

// The library's words, without its numbering and without the text that it last read.
std::string_view complaint_in(std::string_view message) {
  message = message.substr(0, message.find("; last read"));
  const std::size_t dash = message.find(" - ");
  return dash == std::string_view::npos ? "a number is out of range" : message.substr(dash + 3);
}

// `read` ends with the byte that the parser could not take.
const char* json_remedy(std::string_view read, std::string_view complaint) {
  const auto says = [complaint](std::string_view sign) { return complaint.find(sign) != complaint.npos; };
  if (says("UTF-8")) return "save the file as UTF-8";
  if (says("backslash")) return "double each backslash";
  if (says("invalid string")) return "close the straight quotes on the same line";
  if (says("end of input")) return "check that the file is one whole object, with each bracket closed once";
  const char last = read.empty() ? ' ' : read.back();
  if (static_cast<unsigned char>(last) >= 0x80) return "use straight quotes and plain spaces";
  if (last == '#') return "start a comment with //";
  if (last == ']' || last == '}') {
    const std::size_t before = read.substr(0, read.size() - 1).find_last_not_of(" \t\r\n");
    if (before != read.npos && read[before] == ',') return "remove the trailing comma before this bracket";
  }
  return "put keys and text in double quotes, with commas between entries and none after the last";
}

// Takes the parser's events, since the library's own tree keeps neither lines nor repeated keys.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view text, Origin file)
      : text_(text), stream_(std::string(text)), file_(std::move(file)) {}

  Result<Node> build() {
    nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    if (error_) return tl::unexpected(*error_);
    return std::move(root_);
  }

  bool null() { return add(Node::Type::date, std::string(kNullText)); }
  bool boolean(bool value) { return add(Node::Type::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(Node::Type::integer, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(Node::Type::integer, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return add(Node::Type::decimal, text); }
  bool string(const std::string& text) { return add(Node::Type::string, text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Node::Type::table); }
  bool start_array(std::size_t /*size*/) { return open(Node::Type::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    if (name.size() > kLongestKeyName) {
      error_ = refuse_long_key({file_.file, line(), file_.author}).value();
      return false;
    }
    key_ = name;
    return open_.back().keys.insert(name).second ||
           fail("the key " + excerpt(name) + " is written twice", "join the two, since one hides the other");
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& fault) {
    const std::string_view complaint = complaint_in(fault.what());
    return fail("invalid JSON: " + std::string(complaint),
                json_remedy(text_.substr(0, bytes_read()), complaint));
  }

 private:
  struct Open {
    Node* node;
    std::set<std::string> keys;
  };

  std::size_t bytes_read() {
    return static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
  }

  // The last byte does not count: it may be the newline that ended a number.
  int line() {
    for (const std::size_t end = bytes_read(); counted_ + 1 < end; ++counted_) {
      if (text_[counted_] == '\n') ++line_;
    }
    return line_;
  }

  bool fail(const std::string& problem, const std::string& suggestion) {
    error_ = error_at({file_.file, line(), file_.author}, problem, suggestion);
    return false;
  }

  bool add(Node::Type type, std::string text) {
    if (++values_ > kMaxJsonValues) return fail("the file has more than 20000 values", "remove some");
    Node& node = open_.empty() ? root_ : open_.back().node->children.emplace_back();
    node = {.type = type, .line = line(), .key = std::exchange(key_, {}), .text = std::move(text)};
    return true;
  }

  bool open(Node::Type type) {
    if (open_.size() == kMaxJsonDepth)
      return fail("keys or lists are nested more than 16 deep", "look for a bracket that is never closed");
    if (!add(type, {})) return false;
    open_.push_back({open_.empty() ? &root_ : &open_.back().node->children.back(), {}});
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  std::istringstream stream_;
  Origin file_;
  Node root_;
  std::vector<Open> open_;  // Only the last one grows, so none of them moves.
  std::string key_;
  std::size_t values_ = 0;
  std::size_t counted_ = 0;
  int line_ = 1;
  std::optional<Error> error_;
};

}  // namespace

Result<Node> parse_json(std::string_view text, const Origin& file) {
  if (auto root = parse_tree_elsewhere(true, text, file)) return std::move(*root);
  return TreeBuilder(text, file).build();
}

}  // namespace licol::policy::importing
