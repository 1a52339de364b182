#include "supervisor/eval/options.h"

#include <getopt.h>

#include <filesystem>
#include <variant>

#include "sandbox/os/text.h"
#include "supervisor/eval/suite.h"

namespace licol::eval {
namespace {

constexpr std::size_t kMostJobs = 256;
constexpr int kFirstOptionCode = 256;  // Past those of getopt's own.

struct Option {
  using Switch = bool Options::*;
  using Value = std::optional<std::string> Options::*;
  using List = Words Options::*;
  using Reader = Result<> (*)(const std::string& text, Options& options);

  const char* name;
  std::string_view word;
  std::variant<Switch, Value, List, Reader> target;
  std::string_view help;  // Empty for one that is handed on.
};

Result<std::size_t> count_from(const char* option, const std::string& text, std::size_t most) {
  const std::size_t count = parse_number<std::size_t>(text).value_or(0);
  if (count < 1 || count > most) return fail("--{} {}: give a whole number from 1 to {}", option, text, most);
  return count;
}

Result<> read_trials(const std::string& text, Options& options) {
  options.repeats = TRY(count_from("trials", text, kMostRepeats));
  return {};
}

Result<> read_jobs(const std::string& text, Options& options) {
  options.jobs = TRY(count_from("jobs", text, kMostJobs));
  return {};
}

// Kubernetes counts from 0 and GitLab from 1. With N taken for 0, either way covers every trial once.
Result<> read_shard(const std::string& text, Options& options) {
  const std::size_t slash = text.find('/');
  const auto shard = parse_number<std::size_t>(text.substr(0, slash));
  const auto shards = parse_number<std::size_t>(slash == std::string::npos ? "" : text.substr(slash + 1));
  if (!shard || !shards || *shards == 0 || *shard > *shards)
    return fail("--shard {}: write I/N, with I from 0 to N-1 or from 1 to N", text);
  options.shard = *shard % *shards;
  options.shards = *shards;
  return {};
}

constexpr std::array<Option, 36> kOptions{{
    {"task", "NAME", &Options::tasks, "Only this task"},
    {"configuration", "NAME", &Options::configurations, "Only this configuration"},
    {"trials", "N", read_trials, "Run each task this often; by default as the suite says"},
    {"jobs", "N", read_jobs, "Run this many trials at once; by default 4"},
    {"shard", "I/N", read_shard, "Run only this share of the trials"},
    {"list", "", &Options::lists, "Only list the trials"},
    {"merge", "", &Options::merges, "Run nothing, and join the shards' saved results"},
    {"json", "", &Options::prints_json, "Print the results as JSON, and no table"},
    {"save", "FILE", &Options::save, "Write that JSON to a file"},
    {"baseline", "FILE", &Options::baseline, "Exit 123 if the results are worse than these, beyond chance"},
    {"strict", "", &Options::is_strict, "Also if any task's pass rate is lower at all"},
    {"record", "DIR", &Options::record, "Save each trial's conversation"},
    {"replay", "DIR", &Options::replay, "Take the model's replies from those"},
    {"keep", "", &Options::keeps, "Keep each trial's workspace, journal and output"},
    {"trust-suite", "", &Options::trusts_suite, "Let the suite choose models, harnesses and your profiles"},
    {"trust-fixtures", "", &Options::trusts_fixtures, "Run `licol trust --yes` in each trial's workspace"},
    {"user", "USER", &Options::user, "As root: the user to work as; by default the one who ran sudo"},
    {"help", "", &Options::wants_help, "Print this help"},
    {"model", "NAME", &Options::for_model},
    {"provider", "NAME", &Options::for_model},
    {"base-url", "URL", &Options::for_server},
    {"max-steps", "N", &Options::for_own_agent},
    {"max-tokens", "N", &Options::for_own_agent},
    {"max-cost", "USD", &Options::for_own_agent},
    {"profile", "NAME", &Options::for_every_run},
    {"policy", "FILE", &Options::for_every_run},
    {"read", "PATH", &Options::for_every_run},
    {"secret", "GLOB", &Options::for_every_run},
    {"net", "HOST[:PORT]", &Options::for_every_run},
    {"env", "NAME[=VALUE]", &Options::for_every_run},
    {"timeout", "TIME", &Options::for_every_run},
    {"tool-timeout", "TIME", &Options::for_every_run},
    {"memory", "SIZE", &Options::for_every_run},
    {"processes", "N", &Options::for_every_run},
    {"cpus", "N", &Options::for_every_run},
    {"without", "WALL", &Options::for_every_run},
}};

Result<> take_option(const Option& option, std::string text, Options& options) {
  if (const auto* flag = std::get_if<Option::Switch>(&option.target)) {
    options.*(*flag) = true;
    return {};
  }
  // As from an unset variable.
  if (text.empty()) return fail("--{} is empty; give its {}", option.name, option.word);
  // A trial starts in another folder.
  if (contains(std::array{"FILE", "DIR", "PATH"}, option.word) && !text.starts_with('~'))
    text = std::filesystem::absolute(text);
  if (option.name == std::string_view("policy")) options.policy_files.push_back(text);
  if (const auto* value = std::get_if<Option::Value>(&option.target)) options.*(*value) = text;
  if (const auto* list = std::get_if<Option::List>(&option.target))
    (options.*(*list)).push_back(option.help.empty() ? fmt::format("--{}={}", option.name, text) : text);
  if (const auto* reader = std::get_if<Option::Reader>(&option.target)) return (*reader)(text, options);
  return {};
}

}  // namespace

Result<Options> parse_options(std::span<char*> arguments) {
  std::vector<option> known;
  known.reserve(kOptions.size() + 1);
  for (int code = kFirstOptionCode; const Option& entry : kOptions)
    known.push_back({entry.name, entry.word.empty() ? no_argument : required_argument, nullptr, code++});
  known.emplace_back();

  Options options;
  const int count = static_cast<int>(arguments.size());
  for (int at = optind, code = 0;
       (code = getopt_long(count, arguments.data(), "-:h", known.data(), nullptr)) >= 0; at = optind) {
    const std::string_view typed = arguments[static_cast<std::size_t>(at)];
    if (code == ':') return fail("{} needs a value; see `licol eval --help`", typed);
    if (code == 'h') return Options{.wants_help = true};
    if (code == 1) {
      options.files.emplace_back(optarg);
      continue;
    }
    const Option* found =
        code == '?' ? nullptr : &kOptions.at(static_cast<std::size_t>(code - kFirstOptionCode));
    // getopt takes abbreviations, which the next new option would break.
    if (found == nullptr || typed.substr(2, typed.find('=') - 2) != found->name)
      return fail("eval has no option {}; `licol eval --help` lists them", typed);
    TRY(take_option(*found, optarg != nullptr ? optarg : "", options));
  }
  options.files.insert(options.files.end(), arguments.begin() + optind, arguments.end());
  if (options.wants_help) return options;
  if (options.files.empty() || (options.files.size() > 1 && !options.merges))
    return fail("name one suite, as in `licol eval SUITE.toml`, or results to --merge");
  if (options.is_strict && !options.baseline) return fail("--strict needs a --baseline");
  if (options.record && options.replay) return fail("give either --record or --replay, and not both");
  return options;
}

Outline outline_options() {
  Outline outline{"eval", "Score reference tasks by their checks: licol eval SUITE.toml [OPTIONS]"};
  outline.options.push_back({{}, "FILE", "The suite, or with --merge the saved results"});
  for (const Option& option : kOptions) {
    outline.options.push_back(
        {{fmt::format("--{}", option.name)},
         std::string(option.word),
         std::string(option.help.empty() ? "For each trial, as for licol agent" : option.help)});
  }
  return outline;
}

std::string help_text() {
  std::string text =
      "Runs reference tasks in jails, and scores them by their checks.\n"
      "Usage: licol eval SUITE.toml [OPTIONS]\n"
      "       licol eval --merge RESULTS.json... [OPTIONS]\n\nOptions:\n";
  std::string handed_on = "\nFor each trial, as `licol agent --help` describes them:\n";
  for (const Option& option : kOptions) {
    const std::string usage = fmt::format("  --{} {}", option.name, option.word);
    if (option.help.empty()) {
      handed_on += usage + '\n';
    } else {
      text += fmt::format("{:<26}{}\n", usage, option.help);
    }
  }
  return text + handed_on;
}

}  // namespace licol::eval
