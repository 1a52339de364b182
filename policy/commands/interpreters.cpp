// The names that programs go by, and the scripts behind interpreters.
#include <array>
#include <utility>

#include "policy/commands/call.h"
#include "policy/syntax/text.h"

namespace licol::policy::commands {
namespace {

constexpr std::string_view kShells = "sh bash dash zsh ksh ash mksh rbash";
constexpr std::string_view kScriptEndings = "js cjs mjs ts py sh rb pl php";
constexpr std::size_t kMostGuesses = 8;

struct Interpreter {
  std::string_view names;
  std::string_view code_letters;   // After one of these options there is no script.
  std::string_view value_letters;  // These take a value.
};

constexpr std::array<Interpreter, 7> kInterpreters{{
    {kShells, "c", "oO"},
    {"python pypy", "c", "WX"},
    {"node bun deno tsx ts-node", "ep", "rC"},
    {"ruby", "e", "IrC"},
    {"perl", "eE", "IM"},
    {"php", "r", "cd"},
    {"ld.so busybox", "", ""},
}};

const Interpreter* interpreter_named(std::string_view program) {
  if (is_shell(program)) return &kInterpreters.front();  // By far the commonest.
  for (const std::string& name : names_of(program)) {
    for (const Interpreter& interpreter : kInterpreters) {
      if (is_listed(interpreter.names, name)) return &interpreter;
    }
  }
  return nullptr;
}

ProgramCall module_call(std::span<const std::string> from_option, std::size_t letter) {
  Words words(from_option.begin(), from_option.end());
  words.front().erase(0, letter + 1);
  if (words.front().empty() && words.size() > 1) words.erase(words.begin());
  if (constexpr std::string_view kMain = ".__main__"; words.front().ends_with(kMain))
    words.front().resize(words.front().size() - kMain.size());
  return call_of(words);
}

}  // namespace

ProgramCall call_of(std::span<const std::string> words) {
  ProgramCall call{{words.begin(), words.end()}};
  std::string& program = call.words.front();
  program.erase(0, program.rfind('/') + 1);
  if (program.starts_with("git-") && program.find('.') == std::string::npos) {
    program.erase(0, 4);
    call.words.insert(call.words.begin(), "git");
  }
  return call;
}

Words names_of(std::string_view program) {
  Words names{std::string(program)};
  const auto shorten = [&](std::size_t length) {
    if (length > 0 && length < program.size()) names.emplace_back(program = program.substr(0, length));
  };
  if (is_listed(kScriptEndings, program.substr(program.rfind('.') + 1))) shorten(program.rfind('.'));
  if (program.ends_with("-cli") && names.size() > 1) shorten(program.size() - 4);
  const std::size_t version = program.find_last_not_of("0123456789.") + 1;
  if (program.substr(0, version).ends_with('-')) {
    shorten(version - 1);
  } else if (is_listed("python pypy pip ruby perl php", program.substr(0, version))) {
    shorten(program.find('.'));
    shorten(version);
  }
  if (program == "nodejs") names.emplace_back("node");
  if (program.starts_with("ld-linux") || program.starts_with("ld-musl")) names.emplace_back("ld.so");
  return names;
}

bool is_shell(std::string_view program) {
  return is_listed(kShells, program);
}

bool is_interpreter(std::string_view program) {
  return interpreter_named(program) != nullptr;
}

std::vector<ProgramCall> interpreted_by(const ProgramCall& call) {
  std::vector<ProgramCall> scripts;
  const Interpreter* interpreter = interpreter_named(call.words.front());
  if (interpreter == nullptr) return scripts;
  const std::span<const std::string> words = call.words;
  bool may_be_value = false;
  bool is_guess = call.is_guess;
  for (std::size_t at = 1; at < words.size() && scripts.size() < kMostGuesses; ++at) {
    const std::string& word = words[at];
    if (word == "-" || word == "--eval" || word == "--print") break;
    if (at == 1 && word == "run" && is_listed("bun deno", words[0])) continue;
    if (!word.starts_with('-')) {
      scripts.push_back(call_of(words.subspan(at)));
      scripts.back().is_guess = is_guess;
      if (!std::exchange(may_be_value, false)) break;
      continue;
    }
    may_be_value = word.starts_with("--") && word != "--" && word.find('=') == std::string::npos;
    is_guess = is_guess || word.starts_with("--");
    for (std::size_t letter = 1; !word.starts_with("--") && letter < word.size(); ++letter) {
      if (word[letter] == 'm' && is_listed(interpreter->names, "python")) {
        scripts.push_back(module_call(words.subspan(at), letter));
        scripts.back().is_guess = is_guess;
        return scripts;
      }
      if (interpreter->code_letters.find(word[letter]) != std::string_view::npos) return scripts;
      if (interpreter->value_letters.find(word[letter]) == std::string_view::npos) continue;
      is_guess = true;  // The value may be code that runs first.
      if (letter + 1 == word.size()) ++at;
      break;
    }
  }
  return scripts;
}

}  // namespace licol::policy::commands
