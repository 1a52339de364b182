// Whatever makes a stranger's text safe, short or free of secrets.
#include "policy/syntax/text.h"

#include "agent/session/capture.h"
#include "agent/session/imports.h"
#include "policy/shell/parser.h"
#include "policy/syntax/document.h"
#include "supervisor/console/terminal_filter.h"
#include "supervisor/encoding/json.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/host/runner_escape.h"
#include "supervisor/journal/log/redactor.h"
#include "supervisor/modes/shim/clip.h"
#include "supervisor/modes/shim/shim_protocol.h"
#include "target.h"

namespace licol::fuzz {
namespace {

void fuzz_printable(const std::string& input) {
  const std::string shown = printable(input);
  check(printable(shown) == shown && valid_utf8(shown) == shown && shown.size() <= 4 * input.size());
  check(std::ranges::none_of(shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
  check(printable(printable_lines(input)) == shown && printable(valid_utf8(input)) == shown);
  check(plain_text(input).find('\r') == std::string::npos);
}

// TOML and the shell read back what is quoted for them.
void fuzz_quotes(const std::string& input) {
  const std::string quoted = policy::quote(input);
  const auto document = policy::parse_document("a = " + quoted, {});
  check(printable(quoted) == quoted && document);
  check((document->children.at(0).text == input) == (valid_utf8(input) == input));
  if (!fits_in_a_line(input)) return;
  const auto commands = policy::shell::parse(policy::as_typed(std::vector<std::string>{"a", input}));
  check(commands && commands->size() == 1 && commands->front().words.at(1).text == input);
}

// A known value goes wherever it stands, and so does a token.
void fuzz_redactor(const std::string& input) {
  const std::string value = "0.value.0";
  const std::string token = "ghp_0123456789abcdefghij";
  const auto [file, text] = first_line_and_rest(input);
  journal::Redactor redactor;
  redactor.learn_file(file + "\nMY_TOKEN=" + value);
  const std::size_t middle = text.size() / 2;
  check(redactor.redact(text.substr(0, middle) + value + text.substr(middle)).find(value) ==
        std::string::npos);
  check(!redactor.redact(text + ' ' + token).ends_with(token));
  check(redactor.redact(std::vector<std::string>{text, "--password", "word"}).back() != "word");
}

// Output is shortened alike in one piece or two.
void fuzz_clipping(const std::string& input) {
  using session::Excerpt;
  const auto clip = [&](std::size_t cut) {
    wrap::Clip clipped(4);
    std::string text = clipped.add(input.substr(0, cut));
    text += clipped.add(input.substr(cut));
    return text + clipped.finish();
  };
  const std::string clipped = clip(0);
  check(clipped == clip(input.size() / 2) && std::ranges::count(clipped, '\n') <= 5);
  check(std::ranges::count(input, '\n') > 3 || clipped == input);
  for (const auto kept : {Excerpt::End::first, Excerpt::End::last}) {
    const auto shorten = [&](std::size_t cut) {
      Excerpt excerpt({.kept = kept, .lines = 4, .bytes = 64, .longest_line = 32});
      excerpt.add(input.substr(0, cut));
      excerpt.add(input.substr(cut));
      return excerpt.finish();
    };
    const std::string text = shorten(0);
    check(text == shorten(input.size() / 2) && valid_utf8(text) == text && text.size() < 2 * 64 + 16);
  }
}

// Alike in one piece or two, it only adds spaces, and leaves no command.
void fuzz_runner_escape(const std::string& input) {
  const std::string whole = RunnerEscape().pass(input);
  RunnerEscape escape;
  std::string pieces = escape.pass(input.substr(0, input.size() / 2));
  pieces += escape.pass(input.substr(input.size() / 2));
  check(pieces == whole);
  for (const char* command : {"\n::", "\r::", "\n ::", "\n\t::", "##[", "##vso[", "section_start:"})
    check(('\n' + whole).find(command) == std::string::npos);
  std::string original = input;
  std::erase(original, ' ');
  std::erase(pieces, ' ');
  check(pieces == original);
}

// No command for the clipboard comes out, and after the reset nothing is left to reset.
void fuzz_terminal_filter(const std::string& input) {
  TerminalFilter filter(false);
  const std::string passed = filter.pass(input);
  check(passed.find("\x1b]52;") == std::string::npos);
  TerminalFilter terminal(false);
  std::ignore = terminal.pass(passed + filter.take_reset());
  check(!terminal.is_on_second_screen());
}

void fuzz_json(const std::string& input) {
  if (const auto value = protocol::parse_hostile(input))
    check(protocol::parse_hostile(protocol::to_text(*value)) == value);
}

void fuzz_imports(const std::string& input) {
  for (const std::string& path : session::imports_in(input))
    check(input.find('@' + path) != std::string::npos && path.find_first_of(" \t\n") == std::string::npos);
}

void fuzz_shim_request(const std::string& input) {
  std::string again;
  for (const std::string& text : wrap::strings_of_request(input)) again += text + '\0';
  check(again == input.substr(0, input.rfind('\0') + 1));
}

const Target kTextTarget("text", {{'i', fuzz_imports},
                                  {'s', fuzz_shim_request},
                                  {'p', fuzz_printable},
                                  {'q', fuzz_quotes},
                                  {'r', fuzz_redactor},
                                  {'c', fuzz_clipping},
                                  {'e', fuzz_runner_escape},
                                  {'t', fuzz_terminal_filter},
                                  {'j', fuzz_json}});

}  // namespace
}  // namespace licol::fuzz
