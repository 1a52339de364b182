#include "policy/load/finalize.h"

#include <algorithm>

#include <fmt/core.h>

#include "policy/extensions/extensions.h"
#include "policy/network/agent_network.h"
#include "policy/options/merge.h"
#include "policy/syntax/source_file.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy {
namespace {

template <typename Value>
void lift_stock_rules(const std::vector<Setting<std::string>>& lifts, std::vector<Setting<Value>>& rules,
                      std::vector<std::string>& notices) {
  const auto names = [](const Setting<std::string>& lifted, const Setting<Value>& rule) {
    return rule.origin.author == Author::stock &&
           (lifted.value == "*" || lifted.value == text_of_entry(rule));
  };
  for (const auto& lifted : lifts) {
    if (std::ranges::any_of(rules, [&](const auto& rule) { return names(lifted, rule); })) continue;
    notices.push_back(fmt::format("{}: {} lifts nothing; `licol policy show` lists the stock rules",
                                  describe(lifted.origin), excerpt(lifted.value)));
  }
  for (const auto& lifted : lifts)
    std::erase_if(rules, [&](const auto& rule) { return names(lifted, rule); });
}

Result<> hide_key_files(Policy& policy, const Context& context) {
  for (const auto& [name, credential] : all_credentials(policy)) {
    if (!credential.is_in_file() || credential.place.empty()) continue;
    const std::string real = real_path(credential.place).value_or(credential.place);
    auto list =
        TRY(NameList::compile({{literal_pattern(real), credential.origin}}, {"/", context.home, "/"}));
    policy.files.secret.push_back(std::move(list));
  }
  return {};
}

}  // namespace

Result<> finalize_before_ceiling(Loaded& loaded, const Context& context, const Flags& flags) {
  Policy& policy = loaded.policy;
  lift_stock_rules(policy.network.lift, policy.network.ask, loaded.notices);
  lift_stock_rules(policy.commands.lift, policy.commands.ask, loaded.notices);
  if (flags.is_own_agent) {
    grant_users_setup(policy, context);
    return finalize_own_agent(policy, context, flags).map([&] { finalize_servers(loaded, context); });
  }
  return flags.harness.empty() ? Result<>{} : finalize_agent(policy, context, flags);
}

Result<> finalize_after_ceiling(Policy& policy, const Context& context, const Flags& flags) {
  if (flags.is_own_agent) {
    TRY(apply_loop(policy));
  }
  TRY(hide_key_files(policy, context));
  policy.files.protect.insert(policy.files.protect.end(), policy.verify.pinned.begin(),
                              policy.verify.pinned.end());
  return {};
}

}  // namespace licol::policy
