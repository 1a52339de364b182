// Each limit of docs/limits.md on a policy's files: just inside it, and just past it.
#include <fmt/core.h>

#include "policy/extensions/extensions.h"
#include "policy/import/import.h"
#include "unit/policy/fixture.h"

namespace licol::policy {
namespace {

// Each copy has its number in place of {}.
std::string numbered(std::size_t count, std::string_view form, std::string_view separator = "") {
  std::string text;
  for (std::size_t number = 0; number < count; ++number)
    text.append(number == 0 ? "" : separator) += fmt::format(fmt::runtime(form), number);
  return text;
}

class InputLimits : public PolicyTest {
 protected:
  using Size = std::size_t;

  InputLimits() { use_agent_with_trusted_setup(); }

  void expect_limit(Size most, const std::string& words, const std::function<void(Size)>& prepare) const {
    prepare(most + 1);
    EXPECT_THAT(refusal(), testing::HasSubstr(words));
    prepare(most);
    EXPECT_EQ(refusal(), "(accepted)") << words;
  }

  void settings(const std::string& text) const {
    test::write_file(context.workspace + "/.claude/settings.json", text);
  }
  void matcher(const std::string& text) const {
    settings(R"({"hooks": {"PreToolUse": [{"hooks": [], "matcher": ")" + text + "\"}]}}");
  }
};

TEST_F(InputLimits, OfAFile) {
  expect_limit(1 << 20, "1 MiB", [&](Size size) { project(std::string(size, '\n')); });
  expect_limit(4096, "over 4096 bytes",
               [&](Size size) { project("files.substitute." + std::string(size, 'a') + " = 'b'"); });
  const auto fault_in = [](const std::string& text) {
    const auto root = parse_document(text, {});
    return root ? "" : root.error().message;
  };
  EXPECT_EQ(fault_in(numbered(10'000, "a{} = 1\n")), "");
  EXPECT_THAT(fault_in(numbered(10'001, "a{} = 1\n")), testing::HasSubstr("10000 keys"));
  EXPECT_EQ(fault_in("a = " + std::string(16, '[') + std::string(16, ']')), "");
  for (const Size depth : {17U, 100'000U})
    EXPECT_THAT(fault_in("a = " + std::string(depth, '[')), testing::HasSubstr("16 deep"));
}

TEST_F(InputLimits, OfLists) {
  for (const char* key : {"files.read", "files.secret", "network.allow", "commands.deny"})
    expect_limit(1000, "1000 entries",
                 [&](Size size) { user(fmt::format("{} = [{}]", key, numbered(size, "'a{}.test',"))); });
  expect_limit(1024, "1024 bytes",
               [&](Size size) { user("files.secret = ['" + std::string(size, 'a') + "']"); });
  expect_limit(4096, "4096 bytes",
               [&](Size size) { user("commands.deny = ['" + std::string(size, 'a') + "']"); });
  expect_limit(8, "8 stages",
               [&](Size size) { user("commands.deny = ['" + numbered(size, "a{}", " | ") + "']"); });
  expect_limit(100'000, "100000 bytes",
               [&](Size size) { user("environment.set.A = '" + std::string(size, 'a') + "'"); });
  expect_limit(1000, "1000 entries", [&](Size size) { flags.given["--net"].assign(size, "a.test"); });
}

TEST_F(InputLimits, OfProfiles) {
  const auto profile = [&](Size number, const std::string& text) {
    user(text, fmt::format("profiles/p{}.toml", number));
  };
  for (Size number = 0; number < 200; ++number) profile(number, "");
  // The stock profile is one of them.
  expect_limit(199, "200 profiles", [&](Size size) { user("extends = [" + numbered(size, "'p{}',") + ']'); });
  user("extends = ['p0']");
  expect_limit(8, "8 deep", [&](Size size) {
    for (Size number = 0; number < size; ++number)
      profile(number, number + 1 < size ? fmt::format("extends = ['p{}']", number + 1) : "");
  });
  profile(2, "extends = ['p0']");
  EXPECT_THAT(refusal(), testing::HasSubstr("cycle: p0 -> p1 -> p2 -> p0"));
}

TEST_F(InputLimits, OfAPlan) {
  expect_limit(200, "200 steps", [&](Size size) { plan(numbered(size, "[[step]]\nrun = 'a{}'\n")); });
  expect_limit(64 << 10, "65536 bytes",
               [&](Size size) { plan("[[step]]\ntask = '" + std::string(size, 'a') + "'"); });
}

TEST_F(InputLimits, OfJson) {
  expect_limit(19'998, "20000 values",
               [&](Size size) { settings(R"({"other": [)" + numbered(size, "{}", ",") + "]}"); });
  expect_limit(15, "16 deep", [&](Size size) {
    settings(R"({"other": )" + std::string(size, '[') + std::string(size, ']') + '}');
  });
  expect_limit(4096, "over 4096 bytes",
               [&](Size size) { settings("{\"" + std::string(size, 'a') + "\": 1}"); });
  const auto imported = [&](Size size) {
    return import_policy(R"({"protectedPaths": [)" + numbered(size, R"("a{}")", ",") + "]}", "/a.json",
                         context);
  };
  EXPECT_TRUE(imported(1000));
  EXPECT_THAT(imported(1001).error().message, testing::HasSubstr("1000 entries"));
}

TEST_F(InputLimits, OfHooks) {
  const auto on_stop = [&](const std::string& groups) {
    settings(R"({"hooks": {"Stop": [)" + groups + "]}}");
  };
  expect_limit(200, "over 200 entries",
               [&](Size size) { on_stop(numbered(size, R"({{"hooks": []}})", ",")); });
  expect_limit(200, "over 200 hooks", [&](Size size) {
    on_stop(R"({"hooks": [)" + numbered(size, R"({{"type": "command", "command": "a{}"}})", ",") + "]}");
  });
  expect_limit(64 << 10, "64 KiB", [&](Size size) {
    on_stop(R"({"hooks": [{"type": "command", "command": ")" + std::string(size, 'a') + "\"}]}");
  });
  expect_limit(1000, "1,000 bytes", [&](Size size) { matcher(std::string(size, '.')); });
}

TEST_F(InputLimits, NoMatcherHoldsARunUp) {
  matcher("((((((((.*)*)*)*)*)*)*)*)*x");
  EXPECT_EQ(refusal(), "(accepted)");
  // It cannot be worked out in time, so the hook runs.
  EXPECT_TRUE(matches(Hook{.matcher = "((((((((.*)*)*)*)*)*)*)*)*[xy]"}, std::string(60, 'a')));
  matcher("((a?){9000}){9000}");
  EXPECT_THAT(refusal(), testing::HasSubstr("no regular expression"));
  const Hook hook{.matcher = "^(?!mcp__a__)mcp__[a-z]{1,40}__(read|write).*$"};
  EXPECT_TRUE(matches(hook, "mcp__b__write_file"));
  EXPECT_FALSE(matches(hook, "mcp__a__write_file"));
}

TEST_F(InputLimits, OfMcpServers) {
  const auto with_servers = [&](Size size) {
    test::write_file(context.workspace + "/.mcp.json",
                     R"({"mcpServers": {)" + numbered(size, R"("s{}": {{"command": "a"}})", ",") + "}}");
    return loaded();
  };
  EXPECT_THAT(with_servers(16).notices, testing::IsEmpty());
  const Loaded past = with_servers(17);
  EXPECT_EQ(past.policy.agent.servers.size(), 16);
  EXPECT_THAT(past.notices, testing::ElementsAre(testing::ContainsRegex("s16.* is left out.*at most 16")));
}

}  // namespace
}  // namespace licol::policy
