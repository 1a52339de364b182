#include "supervisor/attest/link/statement.h"

#include "supervisor/encoding/json.h"
#include "supervisor/git/repository.h"
#include "supervisor/journal/log/step.h"
#include "supervisor/undo/store/git_paths.h"

namespace licol::attest {
namespace {

using journal::Json;

constexpr const char* kStatementType = "https://in-toto.io/Statement/v1";
constexpr const char* kPredicateType = "urn:licol:run:v1";

// In their order. An agent may have failed one before it passed.
Json checks_of(const journal::History& history) {
  Json checks = Json::array();
  std::map<std::uint64_t, std::size_t> place_of_step;
  for (const Json& record : history.contents.records) {
    const std::uint64_t step = protocol::count_at(record, "step");
    if (record.at("type") == "step" && record.at("kind") == name_of(StepKind::check)) {
      place_of_step[step] = checks.size();
      checks.push_back({{"step", step}, {"command", journal::describe_step(record)}, {"exit_code", nullptr}});
    } else if (record.at("type") == "step_end" && place_of_step.contains(step)) {
      checks[place_of_step.at(step)]["exit_code"] = record.at("exit_code");
    }
  }
  return checks;
}

}  // namespace

std::string checked_out_commit(const std::string& workspace) {
  const auto opened = undo::Workspace::open(workspace);
  const auto top = git::find_top_level(workspace);
  const auto folder = top ? git::git_folder_of(*top) : std::nullopt;
  if (!opened || !folder) return "";
  undo::HostTree tree(*opened, 0);
  return undo::RefReader().commit_of(tree, {undo::path_from(workspace, *folder), "HEAD"});
}

std::string write_statement(const Digests& files, const journal::History& history,
                            const std::string& commit) {
  Json subjects = Json::array();
  for (const auto& [name, digest] : files)
    subjects.push_back({{"name", name}, {"digest", {{"sha256", digest}}}});
  Json predicate{{"commit", commit.empty() ? Json() : Json(commit)}};
  for (const char* name : {"run", "licol", "user", "host", "workspace", "policy_hash", "without"})
    predicate[name] = history.field("start", name);
  predicate.update({{"open_guard", history.field("start", "open_guard") == true},
                    {"started", history.field("start", "time")},
                    {"ended", history.field("end", "time")},
                    {"status", history.status()},
                    {"exit_code", history.field("end", "exit_code")},
                    {"checks", checks_of(history)}});
  return journal::to_line({{"_type", kStatementType},
                           {"subject", subjects},
                           {"predicateType", kPredicateType},
                           {"predicate", predicate}});
}

Result<Statement> read_statement(const std::string& text) {
  using protocol::member;
  using protocol::text_at;
  const Json parsed =
      protocol::is_modest(text, {.separators = SIZE_MAX}) ? Json::parse(text, nullptr, false) : Json();
  if (text_at(parsed, "_type") != kStatementType || text_at(parsed, "predicateType") != kPredicateType ||
      !member(parsed, "subject").is_array() || !member(parsed, "predicate").is_object())
    return fail("it says nothing of a run that this version of licol knows");
  Statement statement{.predicate = member(parsed, "predicate")};
  for (const Json& subject : member(parsed, "subject"))
    statement.files[text_at(subject, "name")] = text_at(member(subject, "digest"), "sha256");
  return statement;
}

}  // namespace licol::attest
