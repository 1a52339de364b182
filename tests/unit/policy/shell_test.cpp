#include <algorithm>
#include <random>
#include <set>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "policy/shell/parser.h"
#include "sandbox/os/text.h"
#include "support/process.h"
#include "support/scratch.h"

namespace licol::policy::shell {
namespace {

using test::Words;
using Cases = std::vector<std::pair<std::string, std::string>>;

std::vector<Command> commands_of(const std::string& line) {
  std::optional<std::vector<Command>> commands = parse(line);
  if (!commands) throw std::runtime_error("refused: " + line);
  return std::move(*commands);
}

// As in `a b,c`.
std::string listed(const std::string& line) {
  std::string text;
  for (const Command& command : commands_of(line)) {
    for (const Word& word : command.words) text += word.text + ' ';
    text.back() = ',';
  }
  return text.substr(0, text.size() - 1);
}

std::string names_in(const std::vector<Command>& commands, const std::vector<Range>& ranges) {
  std::multiset<std::string> names;
  for (const auto [begin, end] : ranges) {
    for (std::size_t i = begin; i < end; ++i) names.insert(commands.at(i).words.at(0).text);
  }
  std::string text;
  for (const std::string& name : names) text += name;
  return text;
}

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

const Cases& ordinary_lines() {
  static const Cases cases{
      {"", ""},
      {" # a", ""},
      {"a b; c & d && e ||\n f", "a b,c,d,e,f"},
      {"! a | b |& c", "a,b,c"},
      {"time a; time -p b | c; time (d)", "a,b,c,d"},
      {"time x=1 a", "a"},
      {"(a; (b)) && { c; { d; } }", "a,b,c,d"},
      {"((a) | (b))", "a,b"},
      {"if a; then b; elif c; then d; else e; fi", "a,b,c,d,e"},
      {"while a; do b; done; until c\ndo d\ndone", "a,b,c,d"},
      {"for i in x $(a); do b; done; for i do c; done", "a,b,c"},
      {"for ((i = $(a); i < 3; i++)); do b; done", "a,b"},
      {"select i in x y\ndo a\ndone", "a"},
      {"case $(a) in x | $(b)) c ;; (y) d ;& z) ;;& *) e; esac", "a,b,c,d,e"},
      {"f() { a; }; function g { b; }; function h() (c)", "a,b,c"},
      {"function f {\n a\n}", "a"},
      {"[[ -f x && ! -d $(a) || $y == z* ]] && b", "a,b"},
      {"[[ $x =~ ^(y|z w)+$ && ( $x < y ) ]] || a", "a"},
      {"[[ $x == @(y|z) ]]", ""},
      {"((i++)); (( n > $(a) )); (( n += 2, m = 1 )); (( $# )); (( n >= 5 && m % 2 == 0 ))", "a"},
      {"(( n = 1 << 2 ))", ""},
      {"a $((1 + (2 * $(b)) + 16#f))", "a $((1 + (2 * $(b)) + 16#f)),b"},
      {R"(a "${x:-$(b "}")}" ${#y} ${z[@]:1:2})", R"(a ${x:-$(b "}")} ${#y} ${z[@]:1:2},b })"},
      {R"(a "${x//$'\n'/ }" "${x%'"'}" "${x:-"y z"}")", R"(a ${x//$'\n'/ } ${x%'"'} ${x:-"y z"})"},
      {"x=`a \\`b\\``", "a `b`,b"},
      {"x=$(case y in y) a;; esac # )\n)", "a"},
      {"a <(b) >(c)", "a <(b) >(c),b,c"},
      {">x a 2>&1 <y b >>z 3<>w >|v 4<&- &>u", "a b"},
      {"x=1 y=$(a) b z=2", "b z=2,a"},
      {"x[$(a)]=1; x+=:/y; m[\"k l\"]=2", "a"},
      {"x=(1 $(a) # )\n [2]=y)", "a"},
      {"export x=$(a) y; local -a z=(1 $(b))", "export x=$(a) y,a,local -a z=(1 $(b)),b"},
      {"a <<A; b <<'B'\n$(c)\nA\n$(d)\nB\ne", "a,c,b,e"},
      {"x=\"$(cat <<'EOF'\nIt's (not) \"`a`\"\n\nDone)\nEOF\n)\"", "cat"},
      {"a b#c #d\ne \\\n f", "a b#c,e f"},
      {"a if then } ]] '!'", "a if then } ]] !"},
      {"[ -f x ] && a $'y z'", "[ -f x ],a y z"},
  };
  return cases;
}

TEST(Shell, ListsTheCommandsOfOrdinaryLines) {
  for (const auto& [line, commands] : ordinary_lines()) EXPECT_EQ(listed(line), commands) << line;
}

TEST(Shell, ReadsOddLinesAsBashDoes) {
  for (const auto& [line, commands] : Cases{
           {"i\\\nf a &\\\n& b; then \"$\\\n(c)\"; fi", "a,b,$\\\n(c),c"},
           {"a # b \\\nc", "a,c"},
           {"'if' a; \\time b; c | time d", "if a,time b,c,time d"},
           {"a 2 >x '3'>y b4>z", "a 2 3 b4"},
           {"'x'=1 a; 1x=2 b", "x=1 a,1x=2 b"},
           {"a <<A\nx\\\nA\n'$(b)'\nA", "a,b"},
           {"a <<A\nx\\\\\nA\nb", "a,b"},
           {"x=$((a) | b)", "a,b"},
           {"x=$$'\\'; a", "a"},
           {"[[ x =~ ( #) ]]; a", "a"},
           {"x=\"`a \\\"; b\\\"`\" y=`c \\\"; d`", "a ; b,c \",d"},
       })
    EXPECT_EQ(listed(line), commands) << line;
}

TEST(Shell, AddsWhatOnlyDashWouldRun) {
  for (const auto& [line, commands] : Cases{
           {"((rm x))", "rm x"},
           {"((rm -rf /x))", "rm -rf /x"},
           {"((reboot))", "reboot"},
           {"[[ x || rm == y ]]", "rm == y ]]"},
           {"a &>x rm y", "a rm y,a,rm y"},
           {"a $'\\'; rm x #'", "a '; rm x #,a $\\,rm x"},
           {"time -o x rm y", "-o x rm y,time -o x rm y"},
           {"((rm x))\na <(b)", "a <(b),b,rm x"},
           {"((rm x)); a <(b)", "a <(b),b"},
       })
    EXPECT_EQ(listed(line), commands) << line;
}

TEST(Shell, RemovesQuotesAndEscapes) {
  for (const auto& [written, text] : Cases{
           {R"(r"m"'  'x\ \y)", "rm  x y"},
           {"''", ""},
           {R"("\$ \` \" \\ \x '")", R"($ ` " \ \x ')"},
           {"'x\\\ny'\"z\\\nw\"", "x\\\nyzw"},
           {R"($'\x72\155\t\e\cA\q\u00e9\U0001F600\\')", "rm\t\33\1\\q\u00e9\U0001F600\\"},
           {R"($'x\0y'z)", "xz"},
           {R"($'it\'s')", "it's"},
           {R"($"x")", "x"},
           {R"("x$"$)", "x$$"},
       }) {
    const Word word = commands_of("a " + written).at(0).words.at(1);
    EXPECT_EQ(word.text, text) << written;
    EXPECT_TRUE(word.is_literal) << written;
  }
}

TEST(Shell, KnowsWhichWordsAreLiteral) {
  const auto is_literal = [](const std::string& word) {
    return commands_of("a " + word)[0].words.at(1).is_literal;
  };
  for (const char* word : {"~/x", "'*'", "\\?", "[", "]", "{}", "@{u}", "'{x,y}'", "{x\\,y}", "'$x'", "\\$x"})
    EXPECT_TRUE(is_literal(word)) << word;
  for (const char* word : {"$x", "\"$1\"", "$?", "${x}", "$(b)", "`b`", "$((1))", "<(b)", "*", "x?", "[xy]",
                           "{x,y}", "{,}", "{1..3}", "{x},y}"})
    EXPECT_FALSE(is_literal(word)) << word;
}

TEST(Shell, TiesSubstitutionsToTheirWord) {
  const std::vector<Command> commands = commands_of("x=$(e) a $(b $(c))`d` y >$(f)");
  EXPECT_EQ(names_in(commands, {commands[0].words[1].substituted}), "bcd");
  EXPECT_EQ(names_in(commands, {commands[0].words[2].substituted}), "");
  EXPECT_EQ(names_in(commands, {commands[1].words[1].substituted}), "c");
}

TEST(Shell, KeepsTheTextOnStandardInput) {
  const auto input_of = [](const std::string& line) -> std::string {
    const std::optional<Word> input = commands_of(line).at(0).input;
    return !input ? "none" : input->is_literal ? input->text : "expands " + input->text;
  };
  for (const auto& [line, input] : Cases{
           {"a <<'A'\n$x \\$\\\nA", "$x \\$\\\n"},
           {"a <<A\n\\$x \\\" y\\\nz\nA", "$x \\\" yz\n"},
           {"a <<A\n$x\nA", "expands $x\n"},
           {"a 0<<-\\A\n\t\tx\n\tA", "x\n"},
           {"a <<A <<B\nx\nA\ny\nB", "y\n"},
           {"a <<<'x y'*", "x y*"},
           {"a <<<$(b)", "expands $(b)"},
           {"a 3<<<x", "none"},
           {"a <<<x <y", "none"},
           {"{ a; } <<<x", "none"},
       })
    EXPECT_EQ(input_of(line), input) << line;
}

TEST(Shell, KnowsWhatFeedsACommand) {
  for (const auto& [line, feeders] : Cases{
           {"a; z $(b) | c", ""},
           {"a $(b) | c | z | d", "abc"},
           {"a | { b; c | (z); }", "ac"},
           {"a | b $(z)", "a"},
           {"z < <(a) <<<$(b)", "ab"},
           {"while z; do a; done < <(b)", "b"},
           {"a <<A | z\n$(b)\nA", "ab"},
           {"z <<A; a\n$(b)\nA", "b"},
           {"a >(z)", "a"},
           {"{ a; b; } > >(z)", "ab"},
           {"a < <(b) 3< <(z)", "b"},
           {"((a x | z))", "a"},
       }) {
    const std::vector<Command> commands = commands_of(line);
    const auto reader = std::find_if(commands.begin(), commands.end(),
                                     [](const Command& command) { return command.words[0].text == "z"; });
    ASSERT_NE(reader, commands.end()) << line;
    EXPECT_EQ(names_in(commands, reader->fed_by), feeders) << line;
  }
}

TEST(Shell, RefusesMalformedLines) {
  for (const char* line :
       {"a '",  "a \"",      "a `",   "a $(b", "a ${x",    "a $((1", "a |",      "a &&", "; a",
        "a;;",  "a )",       "()",    "{ a }", "a >",      "a (b)",  "if a; fi", "done", "case x in",
        "[[ x", "[[ x y ]]", "f() a", "a <<A", "a <<A\nx", "x=(;)",  "a \\"})
    EXPECT_FALSE(parse(line)) << line;
  EXPECT_FALSE(parse(std::string("a\0b", 3)));
}

TEST(Shell, RefusesWhatMayHideACommand) {
  for (const char* line : {"coproc a",
                           "a ${ b; }",
                           "a $[1]",
                           "a ${x@P}",
                           "a ${x:-<(b)}",
                           "a \"${x:-'$(b)'}\"",
                           "a \"${x:-$'\\x24(b)'}\"",
                           "a \"${x:-\"$\"(b)}\"",
                           "a ${x['$(b)']}",
                           "a $(('$(b)'))",
                           "a {Z..a}'$(b)'",
                           "x['$(a)']=1",
                           "x='y[$(a)]'; ((x))",
                           "x[ #]=1; a",
                           "x[<(a '$(b)')]=1",
                           "[[ 'x[$(a)]' -eq 1 ]]",
                           ">&-a",
                           "a >&'$(b)'",
                           "x=$(>y ! a)",
                           "a <<AB\nA\\\nB\nb\nAB",
                           "a <<$x\n$x",
                           "x=$(a <<A\nA)\nb\nA\n)",
                           "x=$(a <<A\nA\nb; c)",
                           "a <<A $(b\nA\n)\nA"})
    EXPECT_FALSE(parse(line)) << line;
}

TEST(Shell, LimitsTheLength) {
  EXPECT_EQ(commands_of(repeated("a;", kLongestLine / 2)).size(), kLongestLine / 2);
  EXPECT_FALSE(parse(std::string(kLongestLine + 1, 'a')));
  EXPECT_EQ(commands_of(repeated("a|", 5000) + "a").back().fed_by.size(), 1);
  EXPECT_FALSE(parse(repeated("a|(", 60) + repeated("a|", 10000) + "a" + repeated(")", 60)));
}

TEST(Shell, LimitsTheNesting) {
  for (const auto& ends : Cases{{"( ", " )"},
                                {"{ ", "; }"},
                                {"a \"$(", ")\""},
                                {"a <(", ")"},
                                {"${x:-", "}"},
                                {"$((", "))"},
                                {"f() { ", "; }"},
                                {"if a; then ", "; fi"}}) {
    const auto nested = [&](std::size_t depth) {
      return repeated(ends.first, depth) + "a" + repeated(ends.second, depth);
    };
    EXPECT_TRUE(parse(nested(kDeepestNesting))) << ends.first;
    EXPECT_FALSE(parse(nested(kDeepestNesting + 1))) << ends.first;
    EXPECT_FALSE(parse(nested(kLongestLine / 16))) << ends.first;
  }
  // Trying both readings at every level would never end.
  EXPECT_FALSE(parse(repeated("$((a ", 30) + repeated(") )", 30)));
}

// Lines that end, and whose only programs are a, b and c.
class LineMaker {
 public:
  explicit LineMaker(unsigned seed) : random_(seed) {}

  std::string line() {
    std::string text = expand("%L", 3);
    return text.size() <= 160 ? text : line();  // Longer ones are slow, and hard to read in a failure.
  }

 private:
  // %L is a list, %C a command, %S a simple command, %W a word, %P a program and %D a here-document.
  const Words& choices(char symbol, int depth) {
    static const std::map<char, Words> flat{
        {'L', {"%S"}},
        {'C', {"%S"}},
        {'S', {"%P", "%P %W", "%P %W %W", "v=%W %P %W", "%P %W 2>&1", "</dev/null %P \\\n %W"}},
        {'P', {"a", "b", "c", "'a'", "\"b\"", "\\c"}},
        {'W',
         {"x", "-y", "'p q'", "\"r;s\"", "t\\ u", "''", "\"it's\"", "'\"$(c)'", "x#y", "\\;", "\"\\$(c)\"",
          "\"$v\"", "${v:-x}", "done", "')'", "`c x`", "$((1 + 2))"}},
        {'D', {"<<E\nit's $(b x) \\$(c)\nE\n", "<<'E'\n$(c) ) \"\nE\n", "<<-E\n\t`c y`\n\tE\n"}}};
    static const std::map<char, Words> nested{
        {'L', {"%C", "%C; %C", "%C && %C", "! %C || %C", "%C | %C", "%C\n%C", "%C # ) c '\n%C", "%C & %C"}},
        {'C',
         {"%S", "%S", "%S", "%S", "( %L )", "{ %L; }", "if %L; then %L; else %L; fi",
          "for i in x %W; do %L; done", "while %L; do %L; break; done", "until ! %S; do %L; break; done",
          "case %W in y) %L ;; *) %L ;; esac", "{ %P %D}", "{ [[ -n %W ]] || %S; }", "%S <<<%W"}},
        {'W',
         {"x", "'p q'", "$( %L )", "\"x$( %L )\"", "\"${v:-$( %L )}\"", "<( %L )", "$(( $( %S ) + 1 ))",
          "\"$(%P %D)\""}}};
    return depth > 0 && nested.contains(symbol) ? nested.at(symbol) : flat.at(symbol);
  }

  std::string expand(const std::string& form, int depth) {
    std::string text;
    for (std::size_t at = 0; at < form.size(); ++at) {
      if (form[at] != '%') {
        text += form[at];
        continue;
      }
      const Words& forms = choices(form[++at], depth);
      text += expand(forms[random_() % forms.size()], form[at] == 'S' || form[at] == 'L' ? depth : depth - 1);
    }
    return text;
  }

  std::mt19937 random_;
};

// The generator knows nothing of the few refusals that a here-document in a substitution can meet.
Words generated_lines(unsigned seed, std::size_t count) {
  LineMaker maker(seed);
  Words lines;
  for (std::size_t made = 0; made < count; ++made) {
    const std::string line = maker.line();
    if (parse(line)) {
      lines.push_back(line);
    } else {
      EXPECT_THAT(line, testing::ContainsRegex("\\(.*<<-?'?E"));
    }
  }
  EXPECT_GT(lines.size(), count * 9 / 10);
  return lines;
}

constexpr const char* kUnknownWord = "<unknown>";

std::optional<std::string> text_in_tree(const nlohmann::json& word, bool is_quoted = false) {
  std::string text;
  for (const nlohmann::json& part : word.value("Parts", nlohmann::json::array())) {
    const std::string value = part.value("Value", "");
    if (part["Type"] == "SglQuoted") {
      text += value;
    } else if (part["Type"] == "Lit") {
      for (std::size_t at = 0; at < value.size(); ++at) {
        if (value[at] == '\\' && (!is_quoted || value.find_first_of("$`\"\\", at + 1) == at + 1)) ++at;
        text += value[at];
      }
    } else if (const auto inner = part["Type"] == "DblQuoted" ? text_in_tree(part, true) : std::nullopt) {
      text += *inner;
    } else {
      return std::nullopt;
    }
  }
  return text;
}

// Shfmt takes a declaration's arguments apart, so only its keyword is compared.
void collect_from_tree(const nlohmann::json& node, std::multiset<Words>& commands) {
  if (!node.is_structured()) return;
  const std::string type = node.is_object() ? node.value("Type", "") : "";
  if (type == "DeclClause") commands.insert(Words{node["Variant"]["Value"].get<std::string>()});
  if (type == "CallExpr" && node.contains("Args")) {
    Words words;
    for (const nlohmann::json& word : node["Args"])
      words.push_back(text_in_tree(word).value_or(kUnknownWord));
    commands.insert(words);
  }
  for (const nlohmann::json& child : node) collect_from_tree(child, commands);
}

TEST(Shell, AgreesWithShfmt) {
  Words lines = generated_lines(1, 120);
  for (const auto& [line, commands] : ordinary_lines()) {
    if (!line.starts_with("((a)")) lines.push_back(line);  // Shfmt never reads `((` as two subshells.
  }
  for (const std::string& line : lines) {
    test::Process shfmt({.command = {"shfmt", "-ln=bash", "--to-json"}});
    shfmt.type(line + "\n");
    const test::Outcome outcome = shfmt.finish();
    ASSERT_EQ(outcome.status, 0) << line << "\n" << outcome;
    std::multiset<Words> expected;
    collect_from_tree(nlohmann::json::parse(outcome.output), expected);

    std::multiset<Words> found;
    for (const Command& command : commands_of(line)) {
      Words words;
      for (const Word& word : command.words) words.push_back(word.is_literal ? word.text : kUnknownWord);
      if (words[0] == "export" || words[0] == "local") words.resize(1);
      found.insert(words);
    }
    EXPECT_EQ(found, expected) << line;
  }
}

// A word that is not literal may become any number of arguments.
bool may_run_as(const Command& command, const Words& arguments) {
  std::vector<bool> reached(arguments.size() + 1);
  reached[0] = true;
  for (const Word& word : command.words) {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = word.is_literal ? i > 0 && reached[i - 1] && arguments[i - 1] == word.text
                                : reached[i] || (i > 0 && next[i - 1]);
    }
    reached = next;
  }
  return reached.back();
}

TEST(Shell, ListsAllThatRealShellsRun) {
  const test::Scratch scratch;
  for (const char* name : {"bin/a", "bin/b", "bin/c"})
    test::write_script(scratch / name,
                       R"(line=${0##*/}; for word; do line="$line|=$word"; done; echo "$line" >>"$LOG")");
  Words lines = generated_lines(2, 80);
  lines.insert(lines.end(), {"((a x))", "a &>x b y", "a $'\\'; b x #'", "[[ x || a == y ]]", "((a) | (b))"});
  std::size_t runs = 0;
  std::size_t logged = 0;
  for (const std::string& line : lines) {
    const std::vector<Command> commands = commands_of(line);
    for (const char* shell : {"/bin/bash", "/bin/dash"}) {
      const std::string log = test::write_file(scratch / ("log" + std::to_string(runs++)), "");
      test::run({.command = {shell, "-c", line},
                 .variables = {{"PATH", scratch / "bin"}, {"LOG", log}},
                 .folder = scratch.path()});
      const std::string entries = test::contents_of(log);
      for (const std::string_view entry : split(entries, "\n")) {
        Words arguments;
        // The `=` keeps an empty argument from being lost.
        for (const std::string_view piece : split(entry, "|"))
          arguments.emplace_back(piece.substr(arguments.empty() ? 0 : 1));
        const auto matches = [&](const Command& command) { return may_run_as(command, arguments); };
        EXPECT_TRUE(std::any_of(commands.begin(), commands.end(), matches))
            << shell << " ran " << entry << " for\n"
            << line;
        ++logged;
      }
    }
  }
  EXPECT_GT(logged, 2 * runs);
}

}  // namespace
}  // namespace licol::policy::shell
