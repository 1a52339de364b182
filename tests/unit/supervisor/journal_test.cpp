#include <gtest/gtest.h>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/journal/log/hash_chain.h"
#include "supervisor/journal/log/redactor.h"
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

TEST(Redactor, RemovesThePasswordsThatOptionsTake) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"curl -u me:pw x", "curl -u me:[redacted] x"},
      {"/usr/bin/curl -fsSu me:pw --proxy-user=a:b",
       "/usr/bin/curl -fsSu me:[redacted] --proxy-user=a:[redacted]"},
      {"mysql -uroot -ppw db", "mysql -uroot -p[redacted] db"},
      {"sudo docker login mysql -p pw", "sudo docker login mysql -p [redacted]"},
      {"docker exec db mysql -ppw", "docker exec db mysql -p[redacted]"},
      {"sshpass -p pw redis-cli -a pw", "sshpass -p [redacted] redis-cli -a [redacted]"},
      {"docker run -p 80:80 x ; mkdir -p a", "docker run -p 80:80 x ; mkdir -p a"},
      {"mysql -p db && sort -u a:b", "mysql -p db && sort -u a:b"}};
  const auto words_of = [](const std::string& line) {
    const std::vector<std::string_view> words = split(line, " ");
    return std::vector<std::string>(words.begin(), words.end());
  };
  for (const auto& [line, kept] : cases) {
    EXPECT_EQ(journal::Redactor().redact(line), kept);
    EXPECT_EQ(journal::Redactor().redact(words_of(line)), words_of(kept));
  }
  EXPECT_EQ(journal::Redactor().redact("sh -c 'mysql \\\n -p\"a b\" db'\nls -pl; sh -c 'curl -u a:b'"),
            "sh -c 'mysql \\\n -p[redacted] db'\nls -pl; sh -c 'curl -u a:[redacted]'");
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
