// Another tool's command pattern, taken apart. It is not a shell line: it has wildcards, and may stop
// anywhere.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace licol::policy::importing {

// Stands for a wildcard in a word, so that `*` is plain text. No entry holds a NUL.
constexpr char kAnything = '\0';

using PipelineCommand = std::vector<std::string>;  // Words, unquoted. Never empty.
using Pipeline = std::vector<PipelineCommand>;

struct CommandLine {
  std::vector<Pipeline> pipelines;
  // False if it had more than one pipeline of plain words. Redirections, assignments and keywords are then
  // gone, and an expansion is a wildcard, so each pipeline matches at least what the whole did.
  bool is_plain = true;
};

[[nodiscard]] CommandLine split_command(std::string_view text, bool quotes_hide_wildcards);

// Both in the syntax of a licol rule.
[[nodiscard]] std::string spell_word(std::string_view word, bool is_program);
[[nodiscard]] std::string spell_pipeline(const Pipeline& pipeline);

}  // namespace licol::policy::importing
