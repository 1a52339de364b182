// Lines of NAME=VALUE, as the dotenv libraries, Docker and a shell have them in common.
#include <cctype>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/secrets/common/shapes.h"
#include "supervisor/secrets/reader/formats.h"

namespace licol::secrets {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

struct Assignment {
  bool is_exported = false;
  std::string name;
  std::string_view written;  // The value with its quotes.
  std::string quote;
  std::string value;
};

std::string_view without_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find_first_of("\r\n"));
}

bool read_quoted(std::string_view rest, Assignment& assignment) {
  const char quote = rest.front();
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == quote) {
      assignment.quote = quote;
      assignment.written = rest.substr(0, at + 1);
      const std::string_view after = without_blanks(first_line(rest.substr(at + 1)));
      return after.empty() || after.starts_with('#');
    }
    const bool is_escaped = quote == '"' && rest[at] == '\\' && at + 1 < rest.size();
    const char next = rest[at += is_escaped ? 1 : 0];
    assignment.value += is_escaped && next == 'n' ? '\n' : next;
  }
  return false;
}

// Takes it off the front of `rest`, which starts with no blank and no comment.
std::optional<Assignment> take_assignment(std::string_view& rest) {
  Assignment assignment{.is_exported = rest.starts_with("export ") || rest.starts_with("export\t")};
  if (assignment.is_exported) rest = without_blanks(rest.substr(std::string_view("export").size()));
  const std::size_t equals = first_line(rest).find('=');
  if (equals == kNone) return std::nullopt;
  assignment.name = trim(rest.substr(0, equals));
  const std::string_view spaced = rest.substr(equals + 1);
  rest = without_blanks(spaced);
  if (rest.find_first_of("\"'`") == 0) {
    if (!read_quoted(rest, assignment)) return std::nullopt;
  } else {
    const std::string_view line = first_line(spaced);
    assignment.written = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    assignment.value = assignment.written;
  }
  rest.remove_prefix(assignment.written.size());
  rest.remove_prefix(first_line(rest).size());
  // The last line of a key that was pasted without quotes ends in "=", and would pass for a name.
  const bool is_mixed =
      assignment.name != policy::lower_case(assignment.name) &&
      std::ranges::any_of(assignment.name, [](unsigned char sign) { return std::islower(sign) != 0; });
  const bool is_base64 = assignment.written == "=" || looks_random(assignment.name) ||
                         (assignment.written.empty() && is_mixed && assignment.name.size() % 4 == 3 &&
                          policy::is_word(assignment.name, ""));
  if (is_base64 || !policy::is_word(assignment.name, "_.-")) return std::nullopt;
  return assignment;
}

bool is_plain_setting(const Assignment& assignment) {
  if (names_secret(assignment.name)) return assignment.value == "true" || assignment.value == "false";
  if (policy::is_listed("true false yes no on off 0 1", policy::lower_case(assignment.value))) return true;
  const std::string name = policy::lower_case(assignment.name);
  return (contains(split(name, "_.-"), "port") || name == "pgport") &&
         parse_number<std::uint16_t>(assignment.value);
}

class ValueHider {
 public:
  ValueHider(const Assignment& assignment, Extractor& extractor)
      : assignment_(assignment), extractor_(extractor) {}

  // A program that parses the value as an address still can.
  std::string hide_all() {
    const std::string_view value = assignment_.value;
    const std::size_t scheme = value.find("://");
    if (scheme == kNone || !policy::is_word(value.substr(0, scheme), "+:") ||
        looks_random(value.substr(0, scheme))) {
      const bool is_email = std::ranges::count(value, '@') == 1 && policy::is_word(value, "@._+-") &&
                            value.find('.', value.find('@')) != kNone && !mentions_secret(assignment_.name);
      return hide_between(value, is_email ? "@." : "");
    }
    std::string text(value.substr(0, scheme + 3));
    std::string_view rest = value.substr(scheme + 3);
    // People leave a slash or an @ in a password as it is.
    if (const std::size_t at = rest.rfind('@'); at != kNone) {
      const std::size_t colon = std::min(rest.find(':'), at);
      text += hide_between(rest.substr(0, colon), "");
      if (colon < at) text += ':' + hide_between(rest.substr(colon + 1, at - colon - 1), "");
      text += '@';
      rest.remove_prefix(at + 1);
    }
    std::string_view host = rest.substr(0, rest.find_first_of("/?"));
    const std::size_t colon = host.rfind(':');
    const std::string_view port =
        colon != kNone && parse_number<std::uint16_t>(host.substr(colon + 1)) ? host.substr(colon) : "";
    rest.remove_prefix(host.size());
    host.remove_suffix(port.size());
    text.append(hide_between(host, ".,:")).append(port);
    return text + hide_between(rest, "/?&=.");
  }

 private:
  // The separators stay, and so does each ${NAME}.
  std::string hide_between(std::string_view text, std::string_view separators) {
    std::string kept;
    std::string piece;
    const auto hide_piece = [&] { kept += extractor_.hide({std::exchange(piece, {}), assignment_.name}); };
    while (!text.empty()) {
      std::size_t length = separators.find(text.front()) != kNone ? 1 : 0;
      if (text.starts_with("${") && assignment_.quote != "'") {
        const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", 2);
        if (end != kNone && end > 2 && text[end] == '}') length = end + 1;
      }
      if (length > 0) hide_piece();
      (length > 0 ? kept : piece) += text.substr(0, std::max<std::size_t>(length, 1));
      text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    hide_piece();
    return kept;
  }

  const Assignment& assignment_;
  Extractor& extractor_;
};

}  // namespace

Result<std::string> rewrite_dotenv(std::string_view text, Extractor& extractor) {
  std::string copy(kNotice);
  for (std::string_view rest = text;
       !(rest = rest.substr(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()))).empty();) {
    if (rest.starts_with('#')) {
      rest.remove_prefix(first_line(rest).size());
      continue;
    }
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const std::optional<Assignment> assignment = take_assignment(rest);
    if (!assignment) return fail("line {} is not NAME=VALUE", std::ranges::count(before, '\n') + 1);
    extractor.define(assignment->name, assignment->value);
    const bool is_kept = extractor.is_revealed(assignment->name) || is_plain_setting(*assignment);
    copy += fmt::format(
        "{}{}={}\n", assignment->is_exported ? "export " : "", assignment->name,
        is_kept ? std::string(assignment->written)
                : assignment->quote + ValueHider(*assignment, extractor).hide_all() + assignment->quote);
  }
  return copy;
}

}  // namespace licol::secrets
