#include "policy/commands/arguments.h"

#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "policy/syntax/text.h"

namespace licol::policy::commands {
namespace {

using Role = Operand::Role;

// Their long options have one dash.
constexpr std::string_view kOneDashPrograms = "find go java javac gcc g++ cc clang openssl terraform ffmpeg";
constexpr std::string_view kGitOptionsWithValues =
    "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source";
constexpr std::string_view kOptionsWithoutValues =
    "-q --quiet --silent --verbose --offline --locked --frozen --yes --global --force --dry-run";
constexpr std::size_t kLongestCluster = 5;

struct Synonym {
  std::string_view program;
  std::string_view typed;
  std::string_view name;
};
constexpr std::array<Synonym, 4> kSynonyms{
    {{"rm", "--recursive", "-r"}, {"rm", "-R", "-r"}, {"rm", "--force", "-f"}, {"git", "--force", "-f"}}};

class Sorter {
 public:
  explicit Sorter(std::string_view program) : program_(program) {}

  Arguments sort(std::span<const std::string> words) {
    for (const std::string& word : words) {
      // rustup's +nightly
      const bool is_option = word.size() > 1 && (word[0] == '-' || (word[0] == '+' && program_ == "cargo"));
      if (!is_option || next_role_ == Role::value) {
        add_operand(word);
        continue;
      }
      add_option(word);
      if (is_past_options_) add_operand(word);
      if (word == "--") is_past_options_ = true;
    }
    return std::move(sorted_);
  }

 private:
  void add_operand(const std::string& word) {
    sorted_.operands.push_back({word, next_role_, next_role_ == Role::plain ? "" : last_option_});
    if (next_role_ != Role::value) is_global_ = false;
    next_role_ = Role::plain;
  }

  void add_option(std::string_view word) {
    next_role_ = Role::plain;
    const std::size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals);
    if (word == "--") return;
    if (name[0] == '+' || name.starts_with("--") || name.size() < 2 || is_one_dash_word(name)) {
      add_name(name, false);
    } else {
      const bool is_plain = name.size() <= kLongestCluster + 1 &&
                            (equals == std::string_view::npos || name.size() == 2) &&
                            is_word(name.substr(1), "") &&
                            // The order and number of digits matter, as in -p8080.
                            (name.size() == 2 || name.find_first_of("0123456789") == std::string_view::npos);
      for (const char letter : name.substr(1)) add_name(std::string{'-', letter}, !is_plain);
      if (!is_plain) add_name(name, false);  // As -j4 is.
    }
    if (is_past_options_) return;
    if (equals != std::string_view::npos) {
      sorted_.operands.push_back({std::string(word.substr(equals + 1)), Role::value, last_option_});
    } else {
      next_role_ = role_after(name);
    }
  }

  void add_name(std::string_view name, bool is_doubtful) {
    for (const Synonym& synonym : kSynonyms) {
      if (synonym.program == program_ &&
          (name == synonym.typed || abbreviates(program_, name, synonym.typed)))
        name = synonym.name;
    }
    last_option_ = name;
    is_doubtful = is_doubtful || is_past_options_;
    if (seen_.emplace(name, is_global_, is_doubtful).second)
      sorted_.options.push_back({last_option_, is_global_, is_doubtful});
  }

  [[nodiscard]] bool is_one_dash_word(std::string_view name) const {
    return name.size() > 2 && is_listed(kOneDashPrograms, program_);
  }

  [[nodiscard]] Role role_after(std::string_view name) const {
    if (program_ == "git" && is_global_)
      return is_listed(kGitOptionsWithValues, name) ? Role::value : Role::plain;
    const bool takes_none = program_ == "rm" || name[0] == '+' || name.starts_with("--no-") ||
                            is_listed(kOptionsWithoutValues, name);
    return takes_none ? Role::plain : Role::unsure;
  }

  std::string_view program_;
  Arguments sorted_;
  std::set<std::tuple<std::string, bool, bool>> seen_;
  std::string last_option_;
  Role next_role_ = Role::plain;
  bool is_global_ = true;
  bool is_past_options_ = false;
};

}  // namespace

Arguments sort_arguments(std::string_view program, std::span<const std::string> words) {
  return Sorter(program).sort(words);
}

bool abbreviates(std::string_view program, std::string_view typed, std::string_view name) {
  return (program == "git" || program == "rm") && typed.size() > 2 && typed.starts_with("--") &&
         name.starts_with(typed);
}

}  // namespace licol::policy::commands
