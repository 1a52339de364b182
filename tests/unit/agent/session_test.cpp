#include <sys/socket.h>

#include <gmock/gmock.h>

#include "agent/protocol/link.h"
#include "agent/session/capture.h"
#include "agent/session/imports.h"
#include "agent/session/tool_definitions.h"
#include "agent/session/transcript.h"
#include "sandbox/os/files.h"
#include "support/scratch.h"

namespace licol::session {
namespace {

TEST(Excerpt, IsTheSameHoweverTheOutputArrives) {
  const std::string output = "one\ntwo\na long line\n\xFFlast";
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    const auto excerpt_of = [&](Excerpt::Size size) {
      Excerpt excerpt(size);
      excerpt.add(output.substr(0, cut));
      excerpt.add(output.substr(cut));
      return excerpt.finish();
    };
    EXPECT_EQ(excerpt_of({Excerpt::End::last, 2, 100, 6}),
              "[2 earlier lines left out]\na long[and 5 more bytes on this line]\n\\xfflast");
    EXPECT_EQ(excerpt_of({Excerpt::End::first, 9, 14, 20}), "one\ntwo\n[2 further lines left out]\n");
  }
}

TEST(Arguments, AreTakenAsSmallModelsWriteThemAndOtherwiseRefused) {
  const Json tools = describe_tools({}, {}, Json::array());
  const auto checked = [&](const char* tool, const std::string& text) {
    const Result<Json> arguments = checked_arguments(tools, {.text = text, .name = tool});
    return arguments ? arguments->dump() : arguments.error().message;
  };
  EXPECT_EQ(checked("read", R"({"path": "a", "offset": "3", "limit": null})"), R"({"path":"a","offset":3})");
  EXPECT_EQ(checked("search", R"({"pattern": "a", "glob": ""})"), R"({"pattern":"a"})");
  EXPECT_EQ(checked("read", R"({"path": "a\u0000b"})"), "path holds a NUL character");
  EXPECT_EQ(checked("bash", R"({"command": ["ls"]})"), "command must be a string");
  EXPECT_EQ(checked("bash", R"({"command": "a", "timeout": 1e99})"),
            "timeout must be a whole number from 1 up");
  EXPECT_EQ(checked("bash", R"({"command": ")" + std::string(100'001, 'a') + "\"}"),
            "command is longer than 100000 bytes");
}

TEST(Imports, AreFoundOutsideCodeAlone) {
  EXPECT_THAT(imports_in("See @a.md, (or @~/b.md).\nme@example.org `x @c` @\n```\n@d\n```\n\t@e"),
              testing::ElementsAre("a.md", "~/b.md", "e"));
}

TEST(Link, RefusesWhatNoLoopWouldSend) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  const Fd loop(ends[0]);
  const protocol::Link link{Fd(ends[1])};
  const auto received = [&](const std::string& line) {
    EXPECT_TRUE(write_all(loop.get(), line + '\n'));
    return link.receive_request();
  };
  EXPECT_EQ(received(R"({"text": "a"})").value().text, "a");
  for (const std::string& line : {std::string("[]"), std::string(R"({"text": 1})"),
                                  std::string(R"({"first_kept": 1e30})"), std::string(9000, '[')})
    EXPECT_TRUE(failed_with(received(line), EBADMSG));
}

TEST(Transcript, OfVersionOneOpensWhole) {
  const Saved saved =
      read_transcript({.folder = LICOL_SOURCE_FOLDER "/tests/unit/supervisor/version-1"}).value();
  EXPECT_EQ(saved.start_options.flags.all("--verify"), std::vector<std::string>{"true"});
  EXPECT_EQ(saved.state.progress.task, "go");
  ASSERT_EQ(saved.state.messages.size(), 4);
  EXPECT_EQ(saved.state.messages[1].blocks.at(0).text, "Hm.");
  EXPECT_EQ(saved.state.messages[2].blocks.at(0).text, "one\n[exit code 0]");
  EXPECT_THAT(results_for_open_calls(saved.state).blocks.at(0).text,
              testing::HasSubstr("while this call ran"));
}

}  // namespace
}  // namespace licol::session
