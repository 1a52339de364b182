// Redirections, and the here-documents that follow their line.
#include <algorithm>
#include <array>

#include "policy/shell/reader.h"
#include "policy/shell/shape.h"

namespace licol::policy::shell {
namespace {

constexpr std::size_t kLongestDescriptor = 9;  // Bash takes a number that overflows for a word.

struct RedirectionOperator {
  std::string_view text;
  bool needs_bash = false;
};

// Each comes before those that it starts with.
constexpr std::array<RedirectionOperator, 12> kRedirectionOperators{{{"<<<", true},
                                                                     {"<<-"},
                                                                     {"<<"},
                                                                     {"<&"},
                                                                     {"<>"},
                                                                     {"<"},
                                                                     {">>"},
                                                                     {">&"},
                                                                     {">|"},
                                                                     {">"},
                                                                     {"&>>", true},
                                                                     {"&>", true}}};

bool is_plain_delimiter(const Token& delimiter) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~' && c != '$'; };
  return !delimiter.has_expansion && !delimiter.text.empty() &&
         std::all_of(delimiter.text.begin(), delimiter.text.end(), is_printable);
}

// In `>&-a` bash sees the command `a`, and it expands the target of `>&` a second time.
bool is_plain_duplicate(const Token& target) {
  return (target.shape == "-" || !target.shape.starts_with('-')) && !has_any_of(target.constants, "$`(");
}

bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

}  // namespace

// The `2` of `2>` or the `{name}` of `{name}>`, or nothing.
std::string Reader::take_descriptor() {
  Cursor ahead = cursor_;
  std::string descriptor;
  if (is_bash() && ahead.take("{")) {
    while (is_name_character(ahead.peek())) descriptor += ahead.take();
    if (name_length(descriptor) == 0 || !ahead.take("}")) return {};
    descriptor = '{' + descriptor + '}';
  } else {
    while (is_digit(ahead.peek())) descriptor += ahead.take();
  }
  if (!is_one_of(ahead.peek(), "<>") || ahead.sees("<(") || ahead.sees(">(")) return {};
  if (!is_bash() && descriptor.size() > 1) return {};
  if (descriptor.size() > kLongestDescriptor && is_digit(descriptor.front())) throw Refused{};
  cursor_ = ahead;
  return descriptor;
}

bool Reader::read_redirection(Node& node) {
  if (sees_process_substitution()) return false;
  const std::string descriptor = take_descriptor();
  const auto* const found = std::find_if(
      kRedirectionOperators.begin(), kRedirectionOperators.end(),
      [&](const auto& known) { return (is_bash() || !known.needs_bash) && cursor_.take(known.text); });
  if (found == kRedirectionOperators.end()) return false;
  const std::string_view symbol = found->text;
  node.outline.append(descriptor).append(symbol).append(is_one_of(cursor_.peek(), " \t") ? " " : "");

  skip_blanks();
  const auto target = std::make_shared<Token>(read_word());
  node.outline += target->shape;
  if (is_bash() && has_open_subscript(target->shape)) throw Refused{};
  if (symbol.ends_with('&') && !is_plain_duplicate(*target)) throw Refused{};
  if (symbol == "<<" || symbol == "<<-") {
    if (!is_plain_delimiter(*target)) throw Refused{};
    ++reading_.loose_parentheses;
    substitution_.has_document = true;
    awaited_.push_back({target, target->text, target->shape != target->text, symbol == "<<-"});
    *target = {};
  }
  const bool replaces_input =
      descriptor.empty() ? symbol.starts_with('<') : descriptor.find_first_not_of('0') == std::string::npos;
  node.redirections.push_back({target, replaces_input, symbol.starts_with("<<")});
  return true;
}

// The lines up to the delimiter, as the shell hands them to its expansions.
std::string Reader::take_document(const AwaitedDocument& document) {
  const std::size_t begin = cursor_.offset();
  std::string text;
  std::string_view written;
  while (true) {
    written = cursor_.since(begin);
    if (cursor_.rest_raw().empty()) {
      if (is_bash()) throw Refused{};
      break;  // To dash, `((a << 1))` starts one that never ends.
    }
    std::string joined;
    std::string_view last = cursor_.take_raw_until('\n');
    const bool is_joined = !document.is_quoted && is_continued(last);
    while (cursor_.take_raw() != kEnd && !document.is_quoted && is_continued(last)) {
      joined += last.substr(0, last.size() - 1);
      last = cursor_.take_raw_until('\n');
    }
    joined += last;
    std::string_view line = joined;
    if (document.strips_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
    if (line == document.delimiter) {
      if (is_joined) throw Refused{};  // Bash ends it here, and dash may not.
      break;
    }
    // Inside $(...), bash also ends it at such a line, and reads the rest of that as commands.
    if (substitution_.is_open && line.starts_with(document.delimiter) && has_any_of(line, ")"))
      throw Refused{};
    text.append(line).push_back('\n');
  }
  // Dash reads a substitution straight from the line, with its tabs and backslashes.
  const bool may_substitute = !document.is_quoted && has_any_of(written, "(`");
  return !is_bash() && may_substitute ? std::string(written) : text;
}

void Reader::read_document(const AwaitedDocument& document) {
  const std::size_t begin = place();
  std::string text = take_document(document);
  if (document.is_quoted) {
    document.body->text = std::move(text);
    return;
  }
  Reader inner(text, reading_, begin);
  try {
    while (inner.cursor_.peek() != kEnd) inner.read_quoted_part(*document.body, Quoting::document);
  } catch (const Malformed&) {
    // Dash lets an open substitution run on past the delimiter.
    if (inner.cursor_.peek() == kEnd) throw Refused{};
    throw;
  }
}

}  // namespace licol::policy::shell
