#include "supervisor/journal/log/login_options.h"

#include <array>

#include "sandbox/os/text.h"

namespace licol::journal {
namespace {

enum class Form : std::uint8_t {
  password,
  attached,  // Without its value, the option asks for one.
  login,     // USER:PASSWORD
};

struct LoginOption {
  std::string_view programs;
  std::string_view subcommand;  // Elsewhere the option means something else.
  std::string_view options;
  Form form = Form::password;
};

constexpr std::array<LoginOption, 11> kLoginOptions{{
    {"curl", "", "-u --user -U --proxy-user", Form::login},
    {"http https xh", "", "-a --auth", Form::login},
    {"mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump mariadb-admin 7z 7za", "", "-p",
     Form::attached},
    {"docker podman buildah skopeo nerdctl helm oras crane az oc cf", "login", "-p"},
    {"sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport", "", "-p"},
    {"twine", "upload", "-p"},
    {"redis-cli valkey-cli", "", "-a --pass"},
    {"zip unzip sqlcmd mosquitto_pub mosquitto_sub", "", "-P"},
    {"ldapsearch ldapadd ldapmodify ldapdelete", "", "-w"},
    {"keytool jarsigner", "", "-storepass -keypass"},
    {"openssl", "", "-pass -passin -passout -password", Form::login},
}};

// Follows a command word by word.
class PasswordFinder {
 public:
  // Whether the word may be a password, and so must come whole, with the spaces in its quotes.
  [[nodiscard]] bool may_take(std::string_view word) const {
    return awaits_value_ || (command_ != nullptr && word.starts_with('-'));
  }

  void take(std::string_view word) {
    if (std::exchange(awaits_value_, false)) return add(word);
    if (command_ != nullptr) {
      has_subcommand_ = has_subcommand_ || word == command_->subcommand;
      if (has_subcommand_ && take_option(word)) return;
    }
    const std::string_view name = word.substr(word.find_last_of("/'\"`(;|&") + 1);
    const auto* known = std::ranges::find_if(kLoginOptions, [&](const LoginOption& option) {
      return !name.empty() && contains(option.programs, name) && contains(split(option.programs, " "), name);
    });
    // `mysql` may also be the name of a host, as in `docker login mysql -p x`.
    if (word.find_first_of(";|") != std::string_view::npos || word == "&&") command_ = nullptr;
    if (known == kLoginOptions.end() ||
        (command_ != nullptr && has_subcommand_ && !command_->subcommand.empty()))
      return;
    command_ = known;
    has_subcommand_ = known->subcommand.empty();
  }

  void end_command() { command_ = nullptr; }

  std::vector<std::string_view> passwords;

 private:
  bool take_option(std::string_view word) {
    for (const std::string_view option : split(command_->options, " ")) {
      const bool is_short = option.size() == 2;
      // As in `curl -fsSu me:PASSWORD`.
      const bool ends_a_group = is_short && command_->form == Form::login && word.size() > 2 &&
                                word.starts_with('-') && word[1] != '-' && word.ends_with(option[1]) &&
                                !contains(word, ':');
      if (word == option || ends_a_group) {
        awaits_value_ = command_->form != Form::attached;
        return true;
      }
      if (!word.starts_with(option) || (!is_short && word[option.size()] != '=')) continue;
      add(word.substr(option.size() + (is_short ? 0 : 1)));
      return true;
    }
    return false;
  }

  void add(std::string_view value) {
    const std::size_t colon = value.find(':');
    if (command_ != nullptr && command_->form == Form::login)
      value = colon == std::string_view::npos ? "" : value.substr(colon + 1);
    if (!value.empty()) passwords.push_back(value);
  }

  const LoginOption* command_ = nullptr;
  bool has_subcommand_ = false;
  bool awaits_value_ = false;
};

// Past the spaces in its quotes. A quote that is never closed belongs to a line round this one.
std::size_t end_of_quoted_word(std::string_view line, std::size_t at) {
  for (; at < line.size() && !contains(" \t\n", line[at]); ++at) {
    if (line[at] != '"' && line[at] != '\'') continue;
    const std::size_t close = line.substr(0, line.find('\n', at)).find(line[at], at + 1);
    if (close == std::string_view::npos) return at;
    at = close;
  }
  return at;
}

}  // namespace

std::vector<std::string_view> passwords_among(std::span<const std::string_view> words) {
  PasswordFinder finder;
  for (const std::string_view word : words) finder.take(word);
  return std::move(finder.passwords);
}

std::vector<std::string_view> passwords_in(std::string_view line) {
  constexpr std::size_t kLongestQuoted = 1024;
  PasswordFinder finder;
  for (std::size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    end = std::min(line.find_first_of(" \t\n", start), line.size());
    if (finder.may_take(line.substr(start, end - start)))
      end = start + std::max<std::size_t>(end_of_quoted_word(line.substr(start, kLongestQuoted), 0), 1);
    const std::string_view word = trim(line.substr(start, end - start));
    if (!word.empty() && word != "\\") finder.take(word);
    if (word.empty()) end = start;
    if (end < line.size() && line[end] == '\n' && !word.ends_with('\\')) finder.end_command();
  }
  return std::move(finder.passwords);
}

}  // namespace licol::journal
