#include "supervisor/modes/command/command_mode.h"

namespace licol {

// It needs no further jail. Its one command is a tool call too, so `[limits.tool]` holds for the main one.
Result<> CommandMode::add_jails(RunJails& /*jails*/, RunSpec& spec) {
  policy::Limits& limits = spec.policy.limits;
  if (const auto& own = limits.tool_memory; own && own->value < limits.memory.value_or(*own).value)
    limits.memory = own;
  if (limits.tool_time) time_limit_ms_ = limits.tool_time->value.count();
  return {};
}

Result<> CommandMode::configure(JailHandle& main, const JailBuilder& builder, JailConfig tools) {
  std::vector<std::string> words = command_;
  for (std::string& word : words)
    network::put_stand_ins(word, tools.keys);  // The user's shell may have put a key there.
  TRY(builder.configure(main, std::move(tools), sandbox::JailKind::command));
  main.spec.command.arguments = std::move(words);
  main.spec.command.tool_limit_ms = time_limit_ms_;
  return {};
}

}  // namespace licol
