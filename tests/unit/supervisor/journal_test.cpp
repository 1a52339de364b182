#include "supervisor/journal/journal.h"

#include <gtest/gtest.h>

#include "sandbox/os/files.h"
#include "supervisor/journal/redactor.h"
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

}  // namespace
}  // namespace licol
