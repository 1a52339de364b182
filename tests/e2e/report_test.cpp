// `licol report`: the page as Chromium shows it, and the traces.
#include "e2e/agent_fixture.h"

namespace licol::test {
namespace {

using nlohmann::json;
using testing::Contains;

constexpr const char* kMarkup =
    R"(</pre></code></details>"'><img src=x onerror=alert(1)><script>alert(2)<&amp;)";

class Report : public AgentTest {
 protected:
  void SetUp() override { prepare("git init -q; echo old >a.txt; git add -A; git commit -qm first"); }

  // The expression may use `texts(SELECTOR)`, for what a reader sees there with all unfolded.
  [[nodiscard]] json in_browser(const std::string& expression, const std::string& width = "1000") const {
    const std::string page = outside_ + "/report.html";
    EXPECT_THAT(run(licol({"report", "-o", page})), Prints(""));
    const Outcome outcome =
        run({.command = {"python3", std::string(LICOL_SOURCE_FOLDER) + "/tests/e2e/browser.py", "--width",
                         width, page,
                         "const all = selector => [...document.querySelectorAll(selector)];"
                         "const texts = selector => all(selector).map(one => one.innerText);"
                         "all('details').forEach(one => one.open = true);" +
                             expression},
             .variables = {{"PATH", "/usr/bin:/bin"}, {"HOME", make_folder(scratch_ / "browser")}}});
    EXPECT_EQ(outcome.status, 0) << outcome;
    const json seen = json::parse(outcome.output);
    EXPECT_EQ(seen["dialogs"], json::array());
    EXPECT_EQ(seen["requests"], json({"file://" + page}));
    return seen["value"];
  }
};
IN_MODES(Report, Mode::rootless);

TEST_P(Report, TellsARunFromTheVerdictDown) {
  EXPECT_EQ(work({runs("echo new >a.txt; echo more >>a.txt; echo from-the-step"), runs("touch .envrc"),
                  runs("echo {} >package.json; mkdir -p .github/workflows; echo on: "
                       ">.github/workflows/z.yml; echo all: >Makefile"),
                  says("Done.")},
                 {"--verify", "grep new a.txt"})
                .status,
            0);
  const json page = in_browser(
      "({verdict: texts('#verdict'), sections: all('section').map(one => one.id), top: texts('dl')[0], "
      "checks: texts('#checks li'),"
      "later: texts('#runs-later summary .main'), files: texts('#files summary .main'), refusals: "
      "texts('#refusals li'),"
      "steps: texts('.step').filter(text => / command/.test(text))})");
  EXPECT_EQ(page["verdict"], json({"passed"}));
  EXPECT_EQ(page["sections"],
            json({"prompt", "checks", "runs-later", "files", "refusals", "hosts", "timeline"}));
  EXPECT_THAT(page["top"].get<std::string>(), AllOf(HasSubstr("Tokens"), HasSubstr("Peak memory")));
  EXPECT_THAT(page["checks"].get<Words>(), ElementsAre(HasSubstr("passed grep new a.txt")));
  EXPECT_EQ(page["later"], json({".github/workflows/z.yml", "package.json", "Makefile"}));
  EXPECT_EQ(page["files"], json({"a.txt"}));
  EXPECT_THAT(page["refusals"].get<Words>(), ElementsAre(AllOf(HasSubstr(".envrc"), HasSubstr("step 2"))));
  EXPECT_THAT(page["steps"].get<Words>(),
              ElementsAre(AllOf(HasSubstr("\nfrom-the-step\n"), HasSubstr("-old\n+new"),
                                HasSubstr("peak memory"), HasSubstr("tokens in")),
                          HasSubstr("refused write"), HasSubstr("+all:")));
}

TEST_P(Report, EverythingFromAJailStaysText) {
  write_file(outside_ + "/markup", kMarkup);
  const std::string script = "text=$(cat " + outside_ + R"sh(/markup); name=$(echo "$text" | tr / _)
echo "$text" | tee "$name"; printf '\377\033]0;title\007\342\200\256%0500d\n' 0; touch ".git/hooks/$name"; false)sh";
  std::ignore = work({runs(script), runs(std::string("# ") + kMarkup), says(kMarkup)},
                     {"--read", outside_, "--verify", "true #" + std::string(kMarkup)});
  const json page = in_browser(
      "({foreign: all('img, script, a, iframe, [onerror], [src]').length, text: document.body.innerText,"
      "spills: document.documentElement.scrollWidth > innerWidth})",
      "400");
  EXPECT_EQ(page["foreign"], 0);
  EXPECT_EQ(page["spills"], false);
  EXPECT_THAT(page["text"].get<std::string>(),
              AllOf(HasSubstr(std::string("\n") + kMarkup + "\n"), HasSubstr(std::string("+") + kMarkup),
                    HasSubstr("hooks/<_pre>"), HasSubstr("\\x1b]0;title"),
                    Not(HasSubstr(std::string{'\xe2', '\x80', '\xae'}))));
}

TEST_P(Report, AHarnesssCommandsHaveTheirOutput) {
  use_profile();
  const std::string program = "sh('echo $((6 * 7))-first'); sh('seq 100000; exit 4')";
  EXPECT_THAT(wrap(program), Prints(HasSubstr("42-first\n1\n2\n")));
  const std::string page = run(licol({"report"})).output;
  EXPECT_THAT(page, AllOf(HasSubstr("42-first"), HasSubstr("99999\n100000\n"), HasSubstr("exit 4")));
  EXPECT_LT(page.size(), 64 << 10);
  // Keeping it changes nothing for a process that outlasts its command, or for one that nobody reads.
  EXPECT_THAT(wrap(R"(
late = start("(until [ -e go ]; do sleep 0.01; done; echo late) &", stdout=subprocess.PIPE)
late.wait(); save("go", ""); print(late.stdout.read())
unread = start("exec yes", stdout=subprocess.PIPE); unread.stdout.close(); print(unread.wait()))"),
              Prints("b'late\\n'\n-13\n"));
}

TEST_P(Report, StaysSmallAndKeepsWhatMattersWhenARunChangesMuch) {
  EXPECT_EQ(shell("mkdir -p node_modules/a z; seq 2000 | xargs touch; seq 400000 >big; touch "
                  "node_modules/a/package.json; echo evil: >z/Makefile")
                .status,
            0);
  const Outcome outcome = run(licol({"report"}));
  EXPECT_THAT(outcome, Prints(AllOf(HasSubstr("+evil:"), HasSubstr("installed packages"),
                                    HasSubstr("And 1502 more"))));
  EXPECT_LT(outcome.output.size(), 512 << 10);
}

TEST_P(Report, HidesTokensAndSaysWhenTheJournalWasChanged) {
  EXPECT_EQ(
      shell("t=ghp_0123456789; echo ${t}abcdefghij0123456789 | tee a.txt", {"--output", outside_ + "/out"})
          .status,
      0);
  EXPECT_THAT(run(licol({"report"})),
              Prints(AllOf(HasSubstr("-old"), Not(HasSubstr("0123456789abcdefghij")))));
  prepare("sed -i '$s/\"exit_code\":0/\"exit_code\":1/' " + run_folder() + "/journal.jsonl");
  const Outcome outcome = run(licol({"report"}));
  EXPECT_THAT(outcome, Exits(1, "not sound"));
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("is not sound"), Not(HasSubstr(">passed<"))));
}

TEST_P(Report, BadRequestsAreExplainedAndNoLinkIsFollowed) {
  EXPECT_EQ(run(licol({"report"})).status, 125);
  const std::string victim = write_file(outside_ + "/victim", "mine");
  EXPECT_EQ(shell("ln -s " + victim + " report.html").status, 0);
  EXPECT_THAT(run(licol({"report", "--format", "pdf"})), IsRefused("html and otlp"));
  EXPECT_THAT(run(licol({"report", "-o", outside_})), IsRefused("name a file"));
  EXPECT_THAT(run(licol({"report", "-o", "no/such.html"})), IsRefused("No such file"));
  EXPECT_THAT(run(licol({"report", "-o", "report.html"})), Prints(""));
  EXPECT_EQ(contents_of(victim), "mine");
  EXPECT_THAT(contents_of(in_workspace("report.html")), HasSubstr("<title>"));
}

TEST_P(Report, TracesHaveASpanForEachStepWithinTheRuns) {
  EXPECT_EQ(work({runs("true"), runs("touch .envrc"), says("Done.")}, {"--verify", "true"}).status, 0);
  const Outcome outcome = run(licol({"report", "--format", "otlp"}));
  EXPECT_EQ(run(licol({"report", "--format", "otlp"})).output, outcome.output);
  const json spans = json::parse(outcome.output)["resourceSpans"][0]["scopeSpans"][0]["spans"];
  Words told;
  std::set<std::string> ids;
  for (const json& span : spans) {
    told.push_back(span["name"].get<std::string>() + ' ' + span["status"]["code"].dump());
    EXPECT_THAT(span["traceId"].get<std::string>(),
                AllOf(testing::MatchesRegex("[0-9a-f]{32}"), spans[0]["traceId"].get<std::string>()));
    EXPECT_TRUE(ids.insert(span["spanId"]).second);
    EXPECT_EQ(span.value("parentSpanId", span["spanId"]), spans[0]["spanId"]);
    EXPECT_TRUE(std::ranges::is_sorted(Words{spans[0]["startTimeUnixNano"], span["startTimeUnixNano"],
                                             span["endTimeUnixNano"], spans[0]["endTimeUnixNano"]}));
  }
  ASSERT_THAT(told, ElementsAre("licol 1", "command 1", "command 2", "check 1"));
  EXPECT_THAT(spans[2]["events"][0]["attributes"].get<Records>(),
              Contains(json{{"key", "licol.verdict"}, {"value", {{"stringValue", "deny"}}}}));
}

}  // namespace
}  // namespace licol::test
