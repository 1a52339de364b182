#include "supervisor/journal/log/redactor.h"

#include <array>

#include "sandbox/os/text.h"
#include "supervisor/journal/log/login_options.h"
#include "supervisor/secrets/common/shapes.h"

namespace licol::journal {
namespace {

constexpr std::string_view kRedacted = "[redacted]";
constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kShortestValue = 6;  // Anything shorter turns up in ordinary text.

using secrets::is_word_character;
using secrets::mentions_secret;

// Which bytes of a text go.
using Marks = std::vector<bool>;

void mark(Marks& marks, std::size_t start, std::size_t end) {
  for (std::size_t index = start; index < std::min(end, marks.size()); ++index) marks[index] = true;
}

std::string_view password_in_url(std::string_view text) {
  const std::size_t scheme = text.find("://");
  if (scheme == kNone) return {};
  text.remove_prefix(scheme + 3);
  const std::string_view authority = text.substr(0, text.find_first_of("/ \t\n\"'"));
  const std::size_t at = authority.rfind('@');
  const std::size_t colon = authority.find(':');
  return at == kNone || colon > at ? std::string_view() : authority.substr(colon + 1, at - colon - 1);
}

// Goes through a text's words in order. What it has marked it does not search again, as `token=token=...`
// would then take time with the square of its length.
class WordMarker {
 public:
  WordMarker(std::string_view text, Marks& marks) : text_(text), marks_(marks) {}

  void mark_word(std::size_t start, std::size_t end) {
    mark_token(start);
    const std::string_view word = text_.substr(start, end - start);
    const std::string_view rest = text_.substr(end);
    const bool takes_next_word =
        word == "Bearer" || word == "Basic" || (word.starts_with("--") && mentions_secret(word));
    if ((rest.starts_with('=') && mentions_secret(word)) || (rest.starts_with(' ') && takes_next_word)) {
      mark_value(end + 1);
    } else if (rest.starts_with(": ") && mentions_secret(word)) {
      mark_value(end + 2);
    } else if (const std::string_view password = rest.starts_with("://") ? password_in_url(rest) : "";
               !password.empty()) {
      const auto offset = static_cast<std::size_t>(password.data() - text_.data());
      mark(marks_, offset, offset + password.size());
    }
  }

 private:
  void mark_token(std::size_t start) {
    if (start < end_of_token_) return;
    end_of_token_ = secrets::end_of_token(text_, start);
    mark(marks_, start, end_of_token_);
  }

  [[nodiscard]] bool is_switch_at(std::size_t start) const {
    const std::string_view head = text_.substr(start, std::string_view("false ").size());
    return contains(std::array{"true", "false"}, head.substr(0, head.find_first_of(" \t\r\n`")));
  }

  void mark_value(std::size_t start) {
    if (is_switch_at(start)) return;  // As in `persist-credentials: false`.
    if (start < text_.size() && (text_[start] == '"' || text_[start] == '\'')) {
      mark(marks_, start, std::min(text_.find(text_[start], start + 1), text_.size()) + 1);
    } else if (start >= end_of_bare_value_) {
      end_of_bare_value_ = text_.find_first_of(" \t\n\"'&;", start);
      mark(marks_, start, end_of_bare_value_);
    }
  }

  std::string_view text_;
  Marks& marks_;
  std::size_t end_of_token_ = 0;
  std::size_t end_of_bare_value_ = 0;
};

void mark_shapes(std::string_view text, Marks& marks) {
  WordMarker marker(text, marks);
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    for (end = start; end < text.size() && is_word_character(text[end]);) ++end;
    if (end > start) marker.mark_word(start, end);
  }
  for (const std::string_view password : passwords_in(text)) {
    const auto offset = static_cast<std::size_t>(password.data() - text.data());
    mark(marks, offset, offset + password.size());
  }
  constexpr std::string_view kKeyEdge = "PRIVATE KEY-----";
  if (const std::size_t first = text.find(kKeyEdge); first != kNone) {
    const std::size_t last = text.rfind("-----END");
    mark(marks, first + kKeyEdge.size(), last > first ? last : kNone);
  }
}

}  // namespace

void Redactor::learn(std::string_view name, std::string_view value) {
  // A variable such as TOKEN_FILE holds a path.
  if (value.size() >= kShortestValue && !value.starts_with('/') && mentions_secret(name)) values_.add(value);
  if (const std::string_view password = password_in_url(value); password.size() >= kShortestValue)
    values_.add(password);
}

void Redactor::learn_file(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) {
    const std::size_t equals = line.find('=');
    if (equals == kNone) continue;
    std::string_view value = trim(line.substr(equals + 1));
    if (value.size() > 1 && (value.front() == '"' || value.front() == '\'')) {
      value = value.substr(1, value.find(value.front(), 1) - 1);
    } else {
      value = trim(value.substr(0, value.find(" #")));
    }
    learn(trim(line.substr(0, equals)), value);
  }
}

std::string Redactor::redact(std::string_view text) const {
  Marks marks(text.size());
  values_.for_each_match(text, [&](std::size_t start, std::size_t size, const std::string& /*label*/) {
    mark(marks, start, start + size);
  });
  mark_shapes(text, marks);
  std::string kept;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (!marks[index]) {
      kept += text[index];
    } else if (index == 0 || !marks[index - 1]) {
      kept += kRedacted;
    }
  }
  return kept;
}

std::vector<std::string> Redactor::redact(const std::vector<std::string>& words) const {
  std::vector<std::string> kept;
  bool is_announced = false;
  const std::vector<std::string_view> views(words.begin(), words.end());
  const std::vector<std::string_view> passwords = passwords_among(views);
  auto password = passwords.begin();
  for (const std::string& word : words) {
    // A password lasts to the end of its word.
    if (password != passwords.end() && password->data() + password->size() == word.data() + word.size()) {
      kept.push_back(redact(word.substr(0, word.size() - password++->size())).append(kRedacted));
    } else {
      kept.push_back(is_announced && !word.starts_with('-') ? std::string(kRedacted) : redact(word));
    }
    is_announced = word.starts_with("--") && word.find('=') == kNone && mentions_secret(word);
  }
  return kept;
}

}  // namespace licol::journal
