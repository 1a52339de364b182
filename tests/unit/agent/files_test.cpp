#include "agent/tools/files.h"

#include <sys/stat.h>

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace licol::agent {
namespace {

class FileTools : public testing::Test {
 protected:
  // The file afterwards, or the error.
  std::string edited(const std::string& text, const std::string& from, const std::string& to,
                     bool all = false) {
    test::write_file(path, text);
    const auto said = edit_tool({{"path", path}, {"old_text", from}, {"new_text", to}, {"replace_all", all}});
    EXPECT_TRUE(said || test::contents_of(path) == text);
    return said ? test::contents_of(path) : said.error().message;
  }

  std::string shown(protocol::Json arguments) {
    arguments["path"] = path;
    arguments.emplace("most_bytes", 5000U);
    const auto text = read_tool(arguments);
    return text ? *text : text.error().message;
  }

  test::Scratch scratch;
  std::string path = scratch / "file";
};

TEST_F(FileTools, AnEditNeedsOneExactPlaceUnlessItTakesAll) {
  EXPECT_EQ(edited("a b a", "b", "$&"), "a $& a");
  EXPECT_EQ(edited("a b a", "a", "aa", true), "aa b aa");
  EXPECT_THAT(edited("a b a", "a", "c"), testing::HasSubstr("2 times"));
  EXPECT_THAT(edited("aaa", "aa", "c"), testing::HasSubstr("2 times"));
  EXPECT_THAT(edited("a", "b", "c"), testing::HasSubstr("is not in"));
}

TEST_F(FileTools, AnEditKeepsHowTheFileWasSaved) {
  EXPECT_EQ(edited("\xEF\xBB\xBF"
                   "a\r\nb\r\n",
                   "a\nb", "c\nd"),
            "\xEF\xBB\xBF"
            "c\r\nd\r\n");
  EXPECT_EQ(edited("a\r\nb\r\n", "a", "c\nd"), "c\r\nd\r\nb\r\n");
  EXPECT_EQ(edited("caf\xE9 a", " a", " b"), "caf\xE9 b");
  EXPECT_THAT(edited(std::string("a\0b\0", 4), "a", "c"), testing::HasSubstr("NUL"));
}

TEST_F(FileTools, AReadSaysWhereToGoOn) {
  test::write_file(path, "1\n2\n3\n4");
  EXPECT_EQ(shown({{"offset", 2U}, {"limit", 2U}}), "2\n3\n[lines 2 to 3 of 4; offset 4 goes on]");
  EXPECT_EQ(shown({{"offset", 4U}}), "4");
  EXPECT_EQ(shown({{"most_bytes", 3U}}), "1\n[lines 1 to 1 of 4; offset 2 goes on]");
  EXPECT_THAT(shown({{"offset", 5U}}), testing::HasSubstr("only 4 lines"));
}

TEST_F(FileTools, NoneWaitsForAFifo) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_FALSE(read_tool({{"path", path}}));
  EXPECT_FALSE(write_tool({{"path", path}, {"content", "a"}}));
}

}  // namespace
}  // namespace licol::agent
