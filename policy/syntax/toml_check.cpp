#include "policy/syntax/toml_check.h"

#include <algorithm>
#include <optional>

#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr int kMaxDepth = 16;
constexpr int kMaxKeys = 10'000;  // The parser's time grows with the square of the number of tables.

struct Fault {
  std::size_t at;
  const char* problem;
  const char* suggestion;
};

bool is_ascii(char c) {
  return static_cast<unsigned char>(c) < 0x80;
}

std::optional<Fault> encoding_fault(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      (text.size() >= 4 && ((text[0] == 0 && text[2] == 0) || (text[1] == 0 && text[3] == 0)))) {
    return Fault{0, "the file is in UTF-16 or UTF-32", "save it as UTF-8"};
  }
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == 0) return Fault{at, "the file holds a NUL byte", "save it as plain UTF-8 text"};
    const std::size_t length = is_ascii(text[at]) ? 1 : character_length(text.substr(at));
    if (length == 0) return Fault{at, "this line is not valid UTF-8", "save the file as UTF-8"};
    at += length;
  }
  return std::nullopt;
}

// Follows just enough of TOML to tell strings and comments from the structure around them.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), at_(text.starts_with("\xEF\xBB\xBF") ? 3 : 0) {}

  std::optional<Fault> run() {
    while (at_ < text_.size() && !fault_) {
      const char c = text_[at_];
      if (c == '#') {
        at_ = text_.find('\n', at_);
      } else if ((c == '"' || c == '\'') && !is_in_bare_value_) {
        skip_string(c);
      } else {
        follow(c);
        count(c);
        ++at_;
      }
    }
    return fault_;
  }

 private:
  // The parser reads a value such as 4'x' on to its end, and takes no quote in it for the start of a string.
  void follow(char c) {
    const bool opens = c == '[' || c == '{';
    const bool ends_value = std::string_view(" \t\r\n,]}").find(c) != kNowhere;
    is_in_bare_value_ = !ends_value && (is_in_bare_value_ || (expects_value_ && !opens));
    if (opens) brackets_ += c;
    if ((c == ']' || c == '}') && !brackets_.empty()) brackets_.pop_back();
    if (c == '=') expects_value_ = true;
    if (c == ',') expects_value_ = brackets_.ends_with('[');
    if (c == '{' || (c == '\n' && brackets_.empty())) expects_value_ = false;
  }

  void count(char c) {
    if (c == '.') ++dots_;
    if (c == '\n' || c == ',' || c == '=') dots_ = 0;
    if (c == '=' || c == '.' || c == '[') ++keys_;
    if (!is_ascii(c)) {
      fault_ = {at_, "a character outside ASCII stands outside quotes",
                "use straight quotes and plain spaces, and put other text in quotes"};
    } else if (std::ssize(brackets_) > kMaxDepth || dots_ > kMaxDepth) {
      fault_ = {at_, "keys or lists are nested more than 16 deep", "look for a bracket that is never closed"};
    } else if (keys_ > kMaxKeys) {
      fault_ = {at_, "the file has more than 10000 keys", "remove some"};
    }
  }

  void skip_string(char mark) {
    const std::string_view triple = mark == '"' ? R"(""")" : "'''";
    const bool multiline = text_.substr(at_).starts_with(triple);
    const std::string_view closing = multiline ? triple : triple.substr(0, 1);
    at_ += closing.size();
    while (at_ < text_.size() && !text_.substr(at_).starts_with(closing)) {
      if (text_[at_] == '\n' && !multiline) return;
      if (text_[at_] == '\\' && mark == '"') skip_escape(multiline);
      ++at_;
    }
    // Up to two more marks belong to a multi-line string.
    at_ = std::min({text_.find_first_not_of(mark, at_), at_ + (multiline ? 5 : 1), text_.size()});
  }

  void skip_escape(bool multiline) {
    const std::size_t next = multiline ? text_.find_first_not_of(" \t\r\n", at_ + 1) : kNowhere;
    if (next != kNowhere && !is_ascii(text_[next]))
      fault_ = {next, "a character outside ASCII follows a backslash", "write the string on one line"};
    ++at_;
  }

  std::string_view text_;
  std::size_t at_;
  std::string brackets_;  // Those that are open.
  bool expects_value_ = false;
  bool is_in_bare_value_ = false;
  int dots_ = 0;
  int keys_ = 0;
  std::optional<Fault> fault_;
};

}  // namespace

Result<> check_toml_text(std::string_view text, const Origin& file) {
  auto fault = encoding_fault(text);
  if (!fault) fault = Scanner(text).run();
  if (!fault) return {};
  const std::string_view before = text.substr(0, fault->at);
  const int line = 1 + static_cast<int>(std::count(before.begin(), before.end(), '\n'));
  return refuse({file.file, line, file.author}, fault->problem, fault->suggestion);
}

}  // namespace licol::policy
