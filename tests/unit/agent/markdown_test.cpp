#include "agent/tools/markdown.h"

#include <gmock/gmock.h>

namespace licol::agent {
namespace {

std::string fields_or_fault(const std::string& text) {
  const auto file = parse_markdown(text);
  return file ? file->fields.dump() + file->body : file.error().message;
}

TEST(Markdown, ReadsTheSameHoweverItWasSaved) {
  for (const char* text : {"---\nname: a\ndescription: 'Use when: b'\ntools: Read,Bash,\n---\nBody\n---\n",
                           "\xEF\xBB\xBF\r\n--- \r\nname: a\r\ndescription: Use when: b\r\nargument-hint: "
                           "[a] [b]\r\ntools:\r\n- Read\r\n- Bash\r\n---\r\n\r\nBody\r\n---"})
    EXPECT_EQ(fields_or_fault(text),
              "{\"name\":\"a\",\"description\":\"Use when: b\",\"tools\":\"Read,Bash,\"}Body\n---");
}

TEST(Markdown, TakesADescriptionThatIsProseAndNotYaml) {
  EXPECT_EQ(fields_or_fault("---\ndescription: [Beta] `a`: b\nuser: \"c\" d\ncolor: red\ntools: *\n---"),
            R"({"description":"[Beta] `a`: b\nuser: \"c\" d","tools":"*"})");
}

TEST(Markdown, ThatIsBrokenOrHugeSaysWhy) {
  for (const auto& [yaml, fault] : std::vector<std::pair<std::string, std::string>>{
           {"name: a\n  b: c\n---", "line 3 is not valid YAML"},
           {"name: a", "does not end with ---"},
           {"tools: Read\ntools: Bash\n---", "tools twice"},
           {"- a\n---", "key: value"},
           {"name: " + std::string(20'000, 'a') + "\n---", "16 KiB"},
           {"name: " + std::string(8000, '[') + "\n---", "not valid YAML"}})
    EXPECT_THAT(fields_or_fault("---\n" + yaml), testing::HasSubstr(fault));
}

}  // namespace
}  // namespace licol::agent
