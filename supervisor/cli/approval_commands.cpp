#include <nlohmann/json.hpp>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/approvals/approval_socket.h"
#include "supervisor/cli/commands.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/journal/log/hash_chain.h"

namespace licol {
namespace {

std::string action_of(const journal::Json& question) {
  return journal::verb_of(question.at("action")) + ' ' + question.at("target").get<std::string>();
}

std::string describe_question(const journal::Json& question) {
  const journal::Json& rule = question.at("rule");
  const std::string folder = question.at("folder");
  const std::string reason = question.at("reason");
  std::string text =
      printable(fmt::format("{}  {}", question.at("id").get<std::string>(), action_of(question))) + '\n';
  const auto add = [&](std::string_view label, const std::string& line) {
    if (!line.empty()) text += fmt::format("    {:<5}{}\n", label, printable(line));
  };
  add("in", folder.empty() ? question.at("workspace").get<std::string>() : folder);
  add("rule",
      rule.at("text").get<std::string>() + ", " + describe(policy::Origin{rule.at("file"), rule.at("line")}));
  add("why", reason);
  const std::string diff = question.value("diff", "");
  for (const std::string_view line : split(diff, "\n")) text += "    | " + printable(line) + '\n';
  return text;
}

}  // namespace

Result<int> list_questions(UserSession& session, const Invocation& invocation) {
  std::size_t listed = 0;
  for (const journal::StoredRun& run : journal::list_runs(session.account, std::nullopt)) {
    const auto reply = approvals::send_message(run, {});
    if (!reply && reply.error().code != ENOENT) say("{}", reply.error().message);
    if (!reply) continue;
    for (const std::string_view line : split(*reply, "\n")) {
      ++listed;
      TRY(write_all(STDOUT_FILENO, invocation.json ? std::string(line) + '\n'
                                                   : describe_question(journal::Json::parse(line))));
    }
  }
  if (listed == 0 && !invocation.json) say("nothing is waiting for approval");
  return 0;
}

Result<int> answer_question(UserSession& session, const Invocation& invocation) {
  const std::string& id = invocation.question;
  const bool agrees = invocation.agrees;
  const auto answer =
      agrees ? approvals::answer_named(invocation.lasting.value_or("once")) : approvals::Answer::no;
  if (agrees && answer.value_or(approvals::Answer::no) == approvals::Answer::no)
    return fail("--for takes once, run or always");
  for (const journal::StoredRun& run : journal::list_runs(session.account, std::nullopt)) {
    if (!approvals::is_question_of(run, id)) continue;
    auto reply = approvals::send_message(run, {MessageText(id), answer});
    if (failed_with(reply, ENOENT)) continue;
    const std::string question = TRY(std::move(reply));
    say("{} to {}", agrees ? "agreed" : "refused", action_of(journal::Json::parse(question)));
    return 0;
  }
  return fail("{} is not waiting; `licol pending` lists what is", id);
}

}  // namespace licol
