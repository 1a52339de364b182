#include "supervisor/journal/journal.h"

#include <gtest/gtest.h>

#include "sandbox/os/files.h"
#include "supervisor/journal/redactor.h"
#include "supervisor/undo/store.h"
#include "support/scratch.h"

namespace licol {
namespace {

TEST(Redactor, RemovesTokenShapes) {
  const std::string tail(20, 'A');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x sk-ant-" + tail + " y", "x [redacted] y"},
      {"token=a,token=b,eyJ.eyJ.c token=d", "token=[redacted] token=[redacted]"},
      {"eyJ.eyJ." + tail + " eyJ" + tail, "[redacted] [redacted]"},
      {"password=true1 token=false!x", "password=[redacted] token=[redacted]"},
      {"id=AKIA" + tail, "id=[redacted]"},
      {"eyJ" + tail + ".b.c!", "[redacted]!"},
      {"curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer [redacted]' x"},
      {"https://me:pw@example.org/a@b", "https://me:[redacted]@example.org/a@b"},
      {"DB_PASSWORD='a b' make --api-key=c", "DB_PASSWORD=[redacted] make --api-key=[redacted]"},
      {"-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----",
       "-----BEGIN PRIVATE KEY-----[redacted]-----END PRIVATE KEY-----"}};
  for (const auto& [text, kept] : cases) EXPECT_EQ(journal::Redactor().redact(text), kept);
  EXPECT_EQ(journal::Redactor().redact(std::vector<std::string>{"--token", "abc", "file"}),
            (std::vector<std::string>{"--token", "[redacted]", "file"}));
}

TEST(Redactor, LeavesOrdinaryTextAlone) {
  journal::Redactor redactor;
  redactor.learn("NODE_ENV", "production");
  redactor.learn("TOKEN_FILE", "/run/token");
  for (const char* text : {"src/task-runner-with-a-long-name.c", "tokenizer.py", "production", "/run/token",
                           "http://a:80/", "sk-learn", "`persist-credentials: false`", "USE_TOKEN=true"}) {
    EXPECT_EQ(redactor.redact(text), text);
  }
}

TEST(JournalFormat, TimesAreRfc3339) {
  EXPECT_EQ(journal::format_time(951'782'400'000'001'000), "2000-02-29T00:00:00.000001Z");
}

TEST(UndoFormat, Version1ReadsAndARecordCutShortIsDropped) {
  const std::string record = "33188 5 2 3 -7 8 9 4 2 1 3:a\nb2:ff1:c6:user.a1:\n\n";
  const std::string bytes = "licol-undo 1\n" + record + record;
  const auto records = undo::decode(bytes).value();
  ASSERT_EQ(records.size(), 2);
  const auto& [path, image] = records[0];
  EXPECT_EQ(path, "a\nb");
  EXPECT_EQ(image.contents, undo::Contents::moved);
  EXPECT_EQ(image.xattrs.at("user.a"), "\n");
  EXPECT_EQ(encode(path, image), record);
  for (std::size_t cut = 1; cut <= record.size(); ++cut)
    EXPECT_EQ(undo::decode(bytes.substr(0, bytes.size() - cut))->size(), 1);
  EXPECT_FALSE(undo::decode("licol-undo 2\n"));
}

TEST(UndoStore, CopiesUpToItsCaps) {
  const test::Scratch scratch;
  ASSERT_TRUE(undo::Store::create(scratch.path()));
  undo::Store store(scratch.path(), {.one_file = 4, .all_files = 7});
  std::uint64_t number = 0;
  const auto is_copied = [&](const std::string& text) {
    return store
        .copy(++number, {AT_FDCWD, test::write_file(scratch / "file", text)}, undo::Occasion::before_a_call)
        .value();
  };
  EXPECT_FALSE(is_copied("12345"));
  EXPECT_TRUE(is_copied("1234"));
  EXPECT_FALSE(is_copied("1234"));
  EXPECT_TRUE(is_copied("123"));
  EXPECT_EQ(test::contents_of(scratch / "saved/2"), "1234");
}

}  // namespace
}  // namespace licol
