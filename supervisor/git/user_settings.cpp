#include "supervisor/git/user_settings.h"

#include <fmt/core.h>

#include "policy/wildcard.h"
#include "sandbox/os/text.h"
#include "supervisor/git/config.h"

namespace licol::git {
namespace {

constexpr int kMaxIncludedFiles = 64;

class SettingsReader {
 public:
  SettingsReader(std::string home, std::string git_folder)
      : home_(std::move(home)), git_folder_(std::move(git_folder)) {}

  void read(const std::string& file, UserSettings& settings) {
    if (++files_read_ > kMaxIncludedFiles) return;
    for (const auto& [key, value] : read_config(file)) {
      if (!value) continue;
      if (key == "user.name") settings.name = value;
      if (key == "user.email") settings.email = value;
      if (key == "core.excludesfile") settings.ignore_file = absolute(*value, file);
      if (key == "include.path" || is_met_condition(key, file)) read(absolute(*value, file), settings);
    }
  }

 private:
  [[nodiscard]] std::string absolute(const std::string& path, const std::string& file) const {
    if (path.starts_with("~/")) return join(home_, path.substr(2));
    return path.starts_with('/') ? path : join(parent_of(file), path);
  }

  [[nodiscard]] bool is_met_condition(std::string_view key, const std::string& file) const {
    constexpr std::string_view kSuffix = ".path";
    if (!(key.starts_with("includeif.gitdir:") || key.starts_with("includeif.gitdir/i:")) ||
        !key.ends_with(kSuffix)) {
      return false;
    }
    key.remove_suffix(kSuffix.size());
    std::string pattern(key.substr(key.find(':') + 1));
    if (pattern.ends_with('/')) pattern += "**";
    if (pattern.starts_with("./"))
      return policy::wildcard_match(absolute(pattern.substr(2), file), git_folder_);
    const bool is_anchored = pattern.starts_with('/') || pattern.starts_with("~/");
    return policy::wildcard_match(is_anchored ? absolute(pattern, file) : "**/" + pattern, git_folder_);
  }

  std::string home_;
  std::string git_folder_;
  int files_read_ = 0;
};

std::string quoted(const std::string& value) {
  std::string text = "\"";
  for (const char character : value) {
    if (character == '"' || character == '\\' || character == '\n') text += '\\';
    text += character == '\n' ? 'n' : character;
  }
  return text + '"';
}

}  // namespace

UserSettings read_user_settings(const std::string& home, const std::string& xdg_config,
                                const std::string& git_folder) {
  UserSettings settings{.ignore_file = join(xdg_config, "git/ignore")};
  SettingsReader reader(home, git_folder);
  reader.read(join(xdg_config, "git/config"), settings);
  reader.read(join(home, ".gitconfig"), settings);
  return settings;
}

std::string jail_config(const UserSettings& settings, const std::string& ignore_file) {
  // Inside, every other user's files belong to nobody, which git would refuse to work on.
  std::string text =
      fmt::format("[core]\n\texcludesFile = {}\n[safe]\n\tdirectory = *\n[user]\n", quoted(ignore_file));
  if (settings.name) text += fmt::format("\tname = {}\n", quoted(*settings.name));
  if (settings.email) text += fmt::format("\temail = {}\n", quoted(*settings.email));
  return text;
}

std::string ignore_line(const std::string& relative_path) {
  std::string line = "/";
  for (const char character : relative_path) {
    if (std::string_view("\\*?[ ").find(character) != std::string_view::npos) line += '\\';
    line += character == '\n' || character == '\r' ? '?' : character;
  }
  return line + '\n';
}

}  // namespace licol::git
