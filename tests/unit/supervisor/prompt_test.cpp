#include <gtest/gtest.h>

#include "supervisor/console/terminal_prompt.h"

namespace licol::approvals {
namespace {

std::string entered(std::string_view keys) {
  AnswerLine line;
  for (const char key : keys) {
    if (const auto text = line.take(key)) return *text;
  }
  return "(nothing)";
}

TEST(AnswerLine, TakesOnlyWhatAPersonTypes) {
  EXPECT_EQ(entered("ax\x7f\r"), "a");
  EXPECT_EQ(entered("yes\x03"), "no");
  EXPECT_EQ(entered("y"), "(nothing)");
  // A terminal's replies about a mode, its status, a colour and its version; an arrow key; a mouse click.
  for (const std::string reply : {"\x1b[?1;2$y", "\x1b[0n", "\x1b]11;rgb:aaaa/aaaa/aaaa\x1b\\",
                                  "\x1bP>|y\x1b\\", "\x1bOA", "\x1b[<0;1;1M"}) {
    EXPECT_EQ(entered(reply + "\r"), "");
    EXPECT_EQ(entered(reply + "o\r"), "o");
  }
  EXPECT_EQ(entered("y\x1b]l\r"), "");
}

}  // namespace
}  // namespace licol::approvals
