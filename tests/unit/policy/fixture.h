// A scratch machine for loading policies: a home, a workspace and the administrator's folder.
#pragma once

#include <stdexcept>

#include <gmock/gmock.h>

#include "policy/files/name_rules.h"
#include "policy/load/load.h"
#include "support/scratch.h"

namespace licol::policy {

constexpr std::uint64_t kGibibyte = 1ULL << 30;

class PolicyTest : public testing::Test {
 protected:
  std::string system(const std::string& name, const std::string& text) const {
    return test::write_file(context.system_config + "/" + name, text);
  }
  std::string user(const std::string& text, const std::string& name = "policy.toml") const {
    return test::write_file(context.user_config + "/" + name, text);
  }
  std::string project(const std::string& text) const {
    return test::write_file(context.workspace + "/licol.toml", text);
  }
  void plan(const std::string& text) {
    flags.given["--plan"] = {test::write_file(scratch / "plan.toml", text)};
  }

  void trust_projects() {
    context.is_trusted = [](const Widening&) { return true; };
  }
  void use_agent_with_trusted_setup() {
    flags.is_own_agent = flags.reads_setup = true;
    flags.given["--model"] = {"any"};
    flags.given["--base-url"] = {"https://llm.test"};
    trust_projects();
  }

  [[nodiscard]] Loaded loaded() const {
    auto result = load(context, flags);
    if (!result) throw std::runtime_error(result.error().message);
    return std::move(*result);
  }
  [[nodiscard]] Policy merged() const { return loaded().policy; }

  [[nodiscard]] std::string refusal() const {
    const auto result = load(context, flags);
    return result ? "(accepted)" : result.error().message;
  }

  // A final slash names a folder.
  [[nodiscard]] Protection protection_of(const Policy& policy, const std::string& name) const {
    const bool is_folder = name.ends_with('/');
    const std::string path = context.workspace + "/" + name.substr(0, name.size() - (is_folder ? 1 : 0));
    return judge_path(policy, {path, context.workspace, is_folder ? EntryKind::folder : EntryKind::regular})
        .protection;
  }

  test::Scratch scratch;
  Context context{.workspace = test::make_folder(scratch / "home/work"),
                  .current_folder = scratch / "home/work",
                  .home = scratch / "home",
                  .system_config = scratch / "etc",
                  .user_config = scratch / "home/.config/licol",
                  .physical_memory = 10 * kGibibyte};
  Flags flags;
};

inline std::vector<std::string> values_of(const std::vector<Setting<std::string>>& settings) {
  std::vector<std::string> values;
  values.reserve(settings.size());
  for (const auto& setting : settings) values.push_back(setting.value);
  return values;
}

}  // namespace licol::policy
