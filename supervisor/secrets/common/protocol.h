// What the supervisor and licol-reader say to each other.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace licol::secrets {

constexpr std::size_t kLargestMessage = 256 << 20;

enum class Format : std::uint8_t { dotenv, npmrc, netrc, git_config, json, toml, ini, yaml, xml, urls };

// Of a file that can have a stand-in, by its name. git's settings are known by their place.
[[nodiscard]] std::optional<Format> format_of(const std::string& path);

// Of a file that a profile names in `setup.files`.
Format format_of_settings(const std::string& path);

// Which keys of a settings file its copy has. Each is a dotted name, with `*` as a wildcard.
struct Selection {
  std::vector<std::string> kept;
  std::vector<std::string> asked_for;  // These are not kept, and their values go into `Parsed::variables`.

  void serialize(auto& archive) { archive(kept, asked_for); }
};

struct ParseRequest {
  Format format = Format::dotenv;
  std::string text;
  std::vector<std::string> reveal;  // Names whose values stay, with `*` as a wildcard.
  std::string workspace;            // Settings lose what they say of other folders. Empty to keep that.

  std::optional<Selection> selection;

  void serialize(auto& archive) { archive(format, text, reveal, workspace, selection); }
};

struct Secret {
  std::string value;       // As a program would send it.
  std::string name;        // Where in the file it is, such as "providers.openai.apiKey".
  std::string host;        // As a credential's, if the file says where it goes.
  std::string user;        // Whose password it is.
  bool is_base64 = false;  // In the file.

  void serialize(auto& archive) { archive(value, name, host, user, is_base64); }
};

struct Parsed {
  std::string fault;  // Why the file does not parse. It quotes nothing of it.
  std::string text;   // With `marker_of(N)` in place of each secret.
  std::vector<Secret> secrets;
  std::map<std::string, std::string> variables;  // Of a dotenv file.

  // With a selection:
  std::multimap<std::string, std::string> hosts;  // For the name of each key that has a URL, its host.
  std::vector<std::string> left_out;

  void serialize(auto& archive) { archive(fault, text, secrets, variables, hosts, left_out); }
};

// No format escapes any of its characters.
constexpr std::string_view kMarkerStart = "%licol-secret-";
[[nodiscard]] std::string marker_of(std::size_t index);

// Has git read a repository.
struct GitRequest {
  std::vector<std::string> words;  // The program's path first.
  std::vector<std::string> environment;
  std::vector<std::string> readable;  // All else is out of its reach.
  std::uint32_t seconds = 0;

  void serialize(auto& archive) { archive(words, environment, readable, seconds); }
};

template <typename Message>
[[nodiscard]] std::string encode(const Message& message);
// Nothing if the bytes are not such a message.
template <typename Message>
[[nodiscard]] std::optional<Message> decode(const std::string& bytes);

}  // namespace licol::secrets
