// Codex's rules are Starlark. This reads the part that its manual shows: calls with literal arguments.
#include <algorithm>

#include "policy/commands/rule.h"
#include "policy/extensions/extensions.h"
#include "policy/extensions/members.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

constexpr int kDeepestList = 4;
constexpr std::size_t kMostAlternatives = 1000;

class CallReader {
 public:
  explicit CallReader(std::string_view text) : rest_(text) { take_start(rest_, "\xEF\xBB\xBF"); }

  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] bool is_at_end() {
    skip_space();
    return rest_.empty();
  }

  // A table with the function's name as its key, and a child for each argument.
  std::optional<Node> read_call() {
    Node call{.type = Node::Type::table, .line = line_, .key = read_name()};
    if (call.key.empty() || !take('(')) return std::nullopt;
    while (!take(')')) {
      std::string name = read_name();
      if (!name.empty() && !take('=')) return std::nullopt;
      std::optional<Node> value = read_value(0);
      if (!value || !take_separator(')')) return std::nullopt;
      value->key = !name.empty() ? std::move(name) : call.children.empty() ? "pattern" : "decision";
      call.children.push_back(std::move(*value));
    }
    return call;
  }

 private:
  void skip_space() {
    while (!rest_.empty() && contains(" \t\r\n#", rest_.front())) {
      line_ += rest_.front() == '\n' ? 1 : 0;
      rest_.remove_prefix(rest_.front() == '#' ? std::min(rest_.find_first_of("\r\n"), rest_.size()) : 1);
    }
  }

  bool take(char sign) {
    if (is_at_end() || rest_.front() != sign) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool take_separator(char closing) { return take(',') || rest_.starts_with(closing); }

  std::string read_name() {
    skip_space();
    std::size_t size = 0;
    while (size < rest_.size() && is_word(rest_.substr(size, 1), "_")) ++size;
    return std::string(std::exchange(rest_, rest_.substr(size)).substr(0, size));
  }

  std::optional<Node> read_value(int depth) {
    for (const char quote : {'"', '\''}) {
      if (take(quote)) return read_string(quote);
    }
    if (depth == kDeepestList || !take('[')) return std::nullopt;
    Node list{.type = Node::Type::list};
    while (!take(']')) {
      std::optional<Node> entry = read_value(depth + 1);
      if (!entry || !take_separator(']')) return std::nullopt;
      list.children.push_back(std::move(*entry));
    }
    return list;
  }

  std::optional<Node> read_string(char quote) {
    Node string;
    for (std::size_t at = 0; at < rest_.size() && rest_[at] != '\n'; ++at) {
      if (rest_[at] == quote) {
        rest_.remove_prefix(at + 1);
        return string;
      }
      const bool is_escaped = rest_[at] == '\\' && at + 1 < rest_.size();
      const char next = rest_[at += is_escaped ? 1 : 0];
      string.text += is_escaped && next == 'n' ? '\n' : is_escaped && next == 't' ? '\t' : next;
    }
    return std::nullopt;
  }

  std::string_view rest_;
  int line_ = 1;
};

// Each way to choose among the alternatives. Nothing if they are too many.
std::vector<std::vector<std::string>> prefixes_of(const Node& pattern) {
  std::vector<std::vector<std::string>> prefixes(pattern.children.empty() ? 0 : 1);
  for (const Node& word : pattern.children) {
    const std::vector<Node> choices = word.type == Node::Type::list ? word.children : std::vector{word};
    if (prefixes.size() * choices.size() > kMostAlternatives) return {};
    for (const std::vector<std::string>& start : std::exchange(prefixes, {})) {
      for (const Node& choice : choices) {
        // A rule names a program by its base name.
        const std::size_t skipped = start.empty() ? choice.text.rfind('/') + 1 : 0;
        prefixes.emplace_back(start).push_back(choice.text.substr(skipped));
      }
    }
  }
  return prefixes;
}

}  // namespace

Result<Commands> read_prefix_rules(std::string_view text, const Origin& file) {
  Commands rules;
  if (contains(text, '\0')) return refuse(file, "the file is not UTF-8 text", "save it as UTF-8");
  if (!contains(text, "forbidden") && !contains(text, "prompt")) return rules;
  const char* remedy =
      R"(write each rule like prefix_rule(pattern = ["git", "push"], decision = "forbidden"))";
  for (CallReader reader(text); !reader.is_at_end();) {
    const std::optional<Node> call = reader.read_call();
    const Origin origin{file.file, call ? call->line : reader.line(), file.author};
    if (!call) return refuse(origin, "licol cannot read this rule, and so could not enforce it", remedy);
    const std::string decision = child_of(*call, "decision").text;
    if (call->key != "prefix_rule" || decision.empty() || decision == "allow") continue;
    const auto prefixes = prefixes_of(child_of(*call, "pattern"));
    if (prefixes.empty())
      return refuse(origin, "this pattern is empty, or has over 1,000 alternatives", remedy);
    for (const std::vector<std::string>& words : prefixes) {
      std::string rule = commands::exact_rule(words);
      rule.pop_back();  // Its `$`, since more words may follow.
      while (rule.ends_with(' ')) rule.pop_back();
      TRY(commands::parse_rule(rule, origin));
      (decision == "prompt" ? rules.ask : rules.deny)
          .push_back({{.rule = std::move(rule), .reason = child_of(*call, "justification").text}, origin});
    }
  }
  return rules;
}

}  // namespace licol::policy
