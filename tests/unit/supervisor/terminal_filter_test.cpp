#include "supervisor/console/terminal_filter.h"

#include <gmock/gmock.h>

namespace licol {
namespace {

// It must not matter where the pieces end.
std::string filtered(const std::string& bytes, bool may_set_clipboard) {
  TerminalFilter by_byte(may_set_clipboard);
  std::string passed;
  for (const char byte : bytes) passed += by_byte.pass({&byte, 1});
  EXPECT_EQ(passed, TerminalFilter(may_set_clipboard).pass(bytes));
  return passed;
}

TEST(TerminalFilter, NoFormOfAskingForTheClipboardPasses) {
  for (const char* asking : {"\033]52;c;?\a", "\033]0052;;?\033\\", "\033\n]5\n2;c;?\a", "\302\23552;c;?\a",
                             "\033]5522;type=read\a", "\033Ptmux;\033\033]52;c;?\a\033\\",
                             "\033P\033]5\033\\\033P2;c;?\a\033\\", "\033P\033\033\\\033P]52;c;?\a\033\\"}) {
    for (const bool may_set : {false, true})
      EXPECT_THAT(filtered(asking, may_set), testing::HasSubstr("99999;")) << asking + 1;
  }
}

TEST(TerminalFilter, TheClipboardIsSetOnlyIfAllowed) {
  for (const std::string setting :
       {"\033]52;c;eA==\a", "\033]1337;Copy=:eA==\a", "\033]50;CopyToClipboard=\a"}) {
    EXPECT_EQ(filtered(setting, true), setting);
    EXPECT_EQ(filtered(setting, false), "\033]99999;" + setting.substr(2));
  }
}

TEST(TerminalFilter, AllElsePassesAndATidyProgramNeedsNoReset) {
  const std::string output =
      "]52;c;? \342\200\235\033]0;title\a\033]8;;https://a.test\033\\\033]1337;File=x\a\033]11;?\a"
      "\033[?1049;1000h\033[1;31mx\033[m\033[?25l\033[>1u\033[<u\033[?25h\033[?1000;1049l\033Pq#0]]~\033\\";
  EXPECT_EQ(filtered(output, false), output);
  TerminalFilter filter(false);
  std::ignore = filter.pass(output);
  EXPECT_EQ(filter.take_reset(), "");
}

TEST(TerminalFilter, WhatWasLeftOnIsReset) {
  TerminalFilter filter(false);
  std::ignore = filter.pass("\033[8m\033[?25l\033[?1003h\033(0\033[>1u\033]0;never ended");
  EXPECT_EQ(filter.take_reset(), "\030\033\\\033[<u\033[?25h\033[?1003l\033(B\033[0m");
  EXPECT_EQ(filter.take_reset(), "");
}

}  // namespace
}  // namespace licol
