#include <random>

#include <gmock/gmock.h>

#include "supervisor/secrets/reader/formats.h"

namespace licol::secrets {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// "VALUE@HOST" for each secret, or the fault.
std::vector<std::string> secrets_in(Format format, const std::string& text) {
  const Parsed parsed = parse({format, text});
  if (!parsed.fault.empty()) return {parsed.fault};
  EXPECT_THAT(parsed.text, Not(HasSubstr("hunter"))) << text;
  std::vector<std::string> found;
  found.reserve(parsed.secrets.size());
  for (const Secret& secret : parsed.secrets) found.push_back(secret.value + '@' + secret.host);
  return found;
}

TEST(SecretFormats, ADotenvFileGivesTheSameHoweverItWasSaved) {
  for (const char* text :
       {"A=hunter2", "A=hunter2\n", "\357\273\277A=hunter2\r\n", "A=hunter2\r",
        "\n\n  export A = hunter2 \t\n", "A='hunter2' # hunter1", "# A=hunter1\nA=\"hunter2\"",
        "A=hunter2 # caf\xE9\n", "A=`hunter2`\nB=\nC=true\nDB_PORT=5432"})
    EXPECT_THAT(secrets_in(Format::dotenv, text), ElementsAre("hunter2@")) << text;
  EXPECT_THAT(secrets_in(Format::dotenv, "A=\"hunter\n2\""), ElementsAre("hunter\n2@"));
  EXPECT_THAT(secrets_in(Format::dotenv, "PASSWORD=1\nPIN=1234"), ElementsAre("1@", "1234@"));
}

TEST(SecretFormats, WhatIsAmbiguousNamesItsLineAndQuotesNothing) {
  for (const char* text :
       {"A=b\nhunter2", "A=b\nB=\"hunter2", "A=b\nB='hunter2' more", "A=b\nhunter2Qm9vbGVhbjEyMzQ1Njc4OQ=="})
    EXPECT_THAT(secrets_in(Format::dotenv, text), ElementsAre("line 2 is not NAME=VALUE")) << text;
  EXPECT_THAT(secrets_in(Format::dotenv, std::string("\xFF\xFE"
                                                     "A\0=\0",
                                                     6)),
              ElementsAre("it is not UTF-8 text"));
  EXPECT_THAT(secrets_in(Format::json, "{\"apiKey\": hunter2}"), ElementsAre("it is not valid JSON"));
  EXPECT_THAT(secrets_in(Format::toml, "[a]\n\u018E = hunter2"),
              ElementsAre(HasSubstr("line 2 is not valid TOML")));
  EXPECT_THAT(secrets_in(Format::netrc, "macdef a\nhunter2\n"), ElementsAre(HasSubstr("macro")));
}

TEST(SecretFormats, AnAddressKeepsItsForm) {
  EXPECT_THAT(parse({Format::dotenv, "URL=postgres://me:hunter/2@db.internal:5432/${NAME}"}).text,
              testing::ContainsRegex("URL=postgres://%[^:]*:%[^@]*@%[^.]*\\.%[^:]*:5432/\\$\\{NAME\\}"));
}

TEST(SecretFormats, EachLoginHasItsHost) {
  EXPECT_THAT(secrets_in(Format::npmrc,
                         "; "
                         "hunter0\r\n@a:registry=http://b.test/\r\n//b.test/:_authToken=\"hunter1\"\r\n//"
                         "c.test/x/:_password=aHVudGVyMg==\r\n//d.test/:_authToken=${TOKEN}"),
              ElementsAre("hunter1@http://b.test", "hunter2@c.test"));
  EXPECT_THAT(
      secrets_in(
          Format::netrc,
          "# hunter0\nmachine a.test\n login me\n password \"hunter 1\"\ndefault login me password #hunter2"),
      ElementsAre("hunter 1@a.test", "#hunter2@"));
  EXPECT_THAT(secrets_in(Format::git_config,
                         "[url \"https://me:hunter%401@a.test/\"]\ninsteadOf = a:\n[http "
                         "\"https://b.test\"]\nextraHeader = Authorization: Basic hunter2\n"
                         "[credential \"https://c.test\"]\nhelper = \"!echo "
                         "password=hunter3\"\n[sendemail]\nsmtpPass = hunter4"),
              ElementsAre("hunter@1@a.test", "hunter2@b.test", "hunter3@c.test", "hunter4@"));
  EXPECT_THAT(secrets_in(Format::toml,
                         "# hunter0\n[a]\nbase_url = 'https://a.test/v1'\nenv_key = 'A_KEY'\nhttp_headers = "
                         "{Authorization = 'Bearer hunter1-hunter1'}"),
              ElementsAre("hunter1-hunter1@a.test"));
  EXPECT_THAT(
      secrets_in(
          Format::json,
          R"({"args": ["--token", "hunter1-hunter1", "postgres://me:hunter2@db/a"], "apiKey": "!pass show a"})"),
      ElementsAre("hunter1-hunter1@", "hunter2@"));
}

TEST(SecretFormats, SettingsHideAKeyWhereverPeoplePutIt) {
  EXPECT_THAT(
      secrets_in(
          Format::json,
          R"({"args": ["--header", "X-Api-Key: hunter1", "Authorization: Basic hunter2", "https://a.test/s/hunter3A1b2C3d4E5f6G7h8/mcp"],
      "env": {"HEADERS": "a: b\nx-api-key: hunter4", "DB_PASSWORD": "!hunter5", "DB": "Server=a;Password=hunter6!a;", "ID": "-----BEGIN PRIVATE KEY-----hunter7"},
      "refresh": "1//hunter8-hunter8"})"),
      ElementsAre("hunter1@", "hunter2@", "hunter3A1b2C3d4E5f6G7h8@", "hunter4@", "!hunter5@", "hunter6!a@",
                  HasSubstr("hunter7"), "1//hunter8-hunter8@"));
  EXPECT_THAT(
      secrets_in(
          Format::json,
          R"({"env": {"A_BASE_URL": "https://a.test", "A_TOKEN": "hunter1-a", "B_TOKEN": "hunter2-b", "C_URL": "https://c.test"}})"),
      ElementsAre("hunter1-a@a.test", "hunter2-b@"));
}

TEST(SecretFormats, NoDotenvValueSurvivesWhateverSurroundsIt) {
  const std::vector<std::string> pieces{"hunter2", "hunter2", " ", "#", "\"", "'", "\\",   "://", "@",
                                        ":",       "/",       "$", "{", "}",  "=", "\nB=", "\r"};
  std::mt19937 random(17);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int parsed_files = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = "A=x-";
    while (random() % 8 != 0) text += pieces[random() % pieces.size()] + '-';
    const Parsed parsed = parse({Format::dotenv, text});
    parsed_files += parsed.fault.empty() ? 1 : 0;
    // After a line end it may be a name.
    if (text.find('\r') == std::string::npos) {
      ASSERT_THAT(parsed.text + parsed.fault, Not(HasSubstr("hunter"))) << text;
    }
  }
  EXPECT_GT(parsed_files, 2000);
}

}  // namespace
}  // namespace licol::secrets
