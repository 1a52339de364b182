#include <filesystem>

#include <gtest/gtest.h>

#include "supervisor/cli_common/messages.h"
#include "supervisor/cli_common/registries.h"
#include "supervisor/host/resolve.h"
#include "supervisor/host/state.h"
#include "support/scratch.h"

namespace licol {
namespace {

TEST(Printable, KeepsTextAndEscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("naïve 日本語 a\\b"), "naïve 日本語 a\\b");
  EXPECT_EQ(printable("\x1b[2J\r\n\x7f"), "\\x1b[2J\\x0d\\x0a\\x7f");
  EXPECT_EQ(printable("\xc2\x9b|\x9b|\xe2\x80\xa8"), "\\xc2\\x9b|\\x9b|\\xe2\\x80\\xa8");
  EXPECT_EQ(printable("\xc0\x9b ok \xe2\x82"), "\\xc0\\x9b ok \\xe2\\x82");
}

TEST(Registries, LoseTheirLoginAndNothingElse) {
  const auto addresses = [](const std::string& url) {
    return read_registries("node", R"({"registry": ")" + url + "\"}").addresses;
  };
  EXPECT_EQ(addresses("https://me:word@a.test/b@c"), std::vector<std::string>{"https://a.test/b@c"});
  EXPECT_EQ(addresses("https://a.test?b@c"), std::vector<std::string>{"https://a.test?b@c"});
}

TEST(Registries, PassOverASettingOfAnotherType) {
  EXPECT_EQ(
      read_registries("python", R"({"index": "https://a.test", "extra": [1, "https://b.test"]})").addresses,
      (std::vector<std::string>{"https://a.test", "https://b.test"}));
}

TEST(Resolve, AgreesWithTheKernelAndListsTheLinks) {
  const test::Scratch scratch;
  test::write_file(scratch / "real/deep/file", "");
  test::make_link(scratch / "inner", "real/deep");
  test::make_link(scratch / "outer", scratch / "inner/..");
  test::make_link(scratch / "loop", "loop");

  const auto resolved = resolve(scratch / "outer/./deep//file");
  ASSERT_TRUE(resolved);
  EXPECT_EQ(resolved->path, std::filesystem::canonical(scratch / "outer/./deep//file"));
  ASSERT_EQ(resolved->links.size(), 2);
  EXPECT_EQ(resolved->links[0].path, scratch / "outer");
  EXPECT_EQ(resolved->links[1].target, "real/deep");
  EXPECT_TRUE(failed_with(resolve(scratch / "loop"), ELOOP));
  EXPECT_TRUE(failed_with(resolve(scratch / "inner/file/.."), ENOTDIR));
  EXPECT_TRUE(failed_with(resolve(scratch / "missing/.."), ENOENT));
}

TEST(Trust, ARecordOfVersion1OpensAndHoldsForExactlyItsEntries) {
  const test::Scratch scratch;
  const Account account{.state_folder = scratch / "state"};
  const policy::Widening widening{"/w/licol.toml", {"a", "b"}};
  const std::string stored = "licol-trust 1\nworkspace 2 /w\nfile 13 /w/licol.toml\nentry 1 a\nentry 1 b\n";
  EXPECT_FALSE(is_trusted(account, "/w", widening));
  ASSERT_TRUE(record_trust(account, "/w", widening));
  EXPECT_EQ(test::contents_of(scratch / "state/trust/b882a8411d4a3f3ae93da75017492909"), stored);
  EXPECT_TRUE(is_trusted(account, "/w", widening));
  EXPECT_FALSE(is_trusted(account, "/", widening));
  EXPECT_FALSE(is_trusted(account, "/w", {widening.file, {"a"}}));
  EXPECT_FALSE(is_trusted(account, "/w", {widening.file, {"a\nentry 1 b"}}));
}

}  // namespace
}  // namespace licol
