// The limits in docs/limits.md that hold inside a jail: just inside each, and just past it.
#include <gmock/gmock.h>

#include "agent/mcp/transport.h"
#include "agent/tools/markdown.h"
#include "support/scratch.h"

namespace licol::agent {
namespace {

// What is wrong with the last sub-agent of the folder, if anything.
std::string last_fault_in(const std::string& folder) {
  const std::string survey = survey_tool({{"agents", {folder}}}).value();
  return protocol::text_at(protocol::Json::parse(survey).back(), "error");
}

TEST(InputLimits, OfSkillsAndSubagents) {
  const test::Scratch scratch;
  for (int number = 0; number < 199; ++number) test::write_file(scratch / fmt::format("{}.md", number), "a");
  test::write_file(scratch / "last.md", std::string(256 << 10, 'a'));
  EXPECT_EQ(last_fault_in(scratch.path()), "");
  test::write_file(scratch / "last.md", std::string((256 << 10) + 1, 'a'));
  EXPECT_THAT(last_fault_in(scratch.path()), testing::HasSubstr("256 KiB"));
  test::write_file(scratch / "surplus.md", "a");
  EXPECT_THAT(last_fault_in(scratch.path()), testing::HasSubstr("a folder may have 200"));
}

TEST(InputLimits, OfAnMcpServersMessage) {
  EXPECT_TRUE(mcp::parse_message(std::string(256, '[') + std::string(256, ']')).value().is_array());
  EXPECT_THAT(mcp::parse_message(std::string(257, '[')).error().message, testing::HasSubstr("256 levels"));
  EXPECT_TRUE(mcp::parse_message(std::string(1'000'000, ',')));
  EXPECT_FALSE(mcp::parse_message(std::string(1'000'001, ',')));
}

}  // namespace
}  // namespace licol::agent
