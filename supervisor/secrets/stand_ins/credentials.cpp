#include "supervisor/secrets/stand_ins/credentials.h"

#include <csignal>
#include <random>

#include "policy/extensions/extensions.h"
#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/host/host_program.h"
#include "supervisor/host/resolve.h"
#include "supervisor/secrets/common/shapes.h"
#include "supervisor/secrets/stand_ins/reader_client.h"

namespace licol::network {
namespace {

using secrets::kShortestKey;

constexpr std::size_t kLongestKey = 8192;
constexpr int kKeyCommandSeconds = 120;  // A password manager may wait for a fingerprint.

// Runs a credential's `command:` on the host, at the root folder, and returns what it has printed.
Result<std::string> run_key_command(const std::string& line, const policy::Policy& policy,
                                    const Variables& host) {
  // A read-only workspace counts too, as an earlier run may have written it.
  const IsWritable is_writable = [&](const std::string& real) {
    return is_within(real, policy.workspace) ||
           std::ranges::any_of(policy.files.write, [&](const policy::PathGrant& grant) {
             return is_within(real, resolve_as_far_as_possible(grant.value).path);
           });
  };
  for (const std::string& script :
       policy::scripts_in(line, {.workspace = "/", .home = value_of(host, "HOME")}).paths) {
    if (is_in_a_jails_reach(script, is_writable))
      return fail("a jail can write {}; keep it outside the workspace and every writable folder", script);
  }
  const std::vector<std::string> variables = environment_out_of_reach(host, is_writable);
  // Standard input is the jail's. A prompt for a passphrase uses the terminal.
  const Fd input = TRY(open_at(AT_FDCWD, "/dev/null", O_RDONLY));
  const Fd output = TRY(memory_file(""));
  const Child child =
      TRY(spawn({{"/bin/sh", "-c", line}, variables, {input.get(), output.get(), STDERR_FILENO}}));
  const bool is_late = !has_ended(child.handle, kKeyCommandSeconds * 1000);
  if (is_late) send_signal(child.handle, SIGKILL);
  const int status = TRY(wait_for(child));
  if (is_late) return fail("it has not ended within {} seconds", kKeyCommandSeconds);
  if (status != 0)
    return fail("it has exited {}; it runs in the folder /, without the workspace on PATH", status);
  return read_file(AT_FDCWD, proc_path(output.get()));
}

Result<std::string> read_from_dotenv(const std::string& name, std::string text) {
  const secrets::Reader reader = TRY(secrets::Reader::open());
  const secrets::Parsed parsed = TRY(reader.parse({secrets::Format::dotenv, std::move(text)}));
  return value_of(parsed.variables, name);
}

Result<std::string> read_key(const std::string& name, const policy::Credential& credential,
                             const policy::Policy& policy, const Variables& host) {
  using Kind = policy::Credential::Kind;
  if (credential.kind == Kind::variable) return value_of(host, credential.place);
  if (credential.kind == Kind::command) return run_key_command(credential.place, policy, host);
  auto text = read_file(AT_FDCWD, credential.place,
                        credential.kind == Kind::file ? 2 * kLongestKey : kSmallFileBytes);
  if (failed_with(text, ENOENT)) return "";
  if (!text) return text;
  if (credential.kind == Kind::dotenv) return read_from_dotenv(name, *text);
  return text->starts_with("\xEF\xBB\xBF") ? text->substr(3) : *text;
}

std::string_view alphabet_of(std::string_view text) {
  constexpr std::array<std::string_view, 5> kAlphabets{
      "0123456789", "0123456789abcdef", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
      "0123456789abcdefghijklmnopqrstuvwxyz",
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"};
  for (const std::string_view alphabet : kAlphabets) {
    if (text.find_first_not_of(std::string(alphabet) + "-.") == std::string_view::npos) return alphabet;
  }
  return kAlphabets.back();
}

}  // namespace

std::string stand_in_for(const std::string& real, const std::string& seed) {
  const std::string_view prefix = real.starts_with("base64:") ? "base64:" : secrets::token_prefix_of(real);
  const std::size_t kept = real.size() < 2 * kShortestKey ? 0 : std::min(prefix.size(), real.size() / 2);
  const std::string_view alphabet = alphabet_of(std::string_view(real).substr(kept));
  const bool has_fixed_dashes = alphabet.size() == 16 && real.size() >= 32;  // As in a UUID.
  std::random_device device;
  const std::string text =
      seed.empty() ? fmt::format("{} {} {} {}", device(), device(), device(), device()) : seed;
  std::seed_seq sequence(text.begin(), text.end());
  std::mt19937 source(sequence);
  std::uniform_int_distribution<std::size_t> pick(0, alphabet.size() - 1);
  std::string stand_in = real;
  for (std::size_t index = kept; index < real.size(); ++index) {
    const bool is_padding =
        real.size() >= 2 * kShortestKey && policy::is_listed("= ==", std::string_view(real).substr(index));
    const bool is_structure =
        (real[index] == '-' && has_fixed_dashes) || (real[index] == '.' && kept > 0) || is_padding;
    if (!is_structure) stand_in[index] = alphabet[pick(source)];
  }
  if (alphabet.back() == '9' && stand_in.starts_with('0'))
    stand_in.front() = '1';  // Or it may be read as octal.
  return stand_in;
}

bool is_sendable(std::string_view key) {
  return key.size() <= kLongestKey &&
         std::ranges::all_of(key, [](unsigned char byte) { return byte >= ' ' && byte <= '~'; });
}

Result<Keys> load_keys(const std::map<std::string, policy::Credential>& credentials,
                       const policy::Policy& policy, const Variables& host, const Notify& notify,
                       const std::string& seed) {
  Keys keys;
  for (const auto& [name, credential] : credentials) {
    const Result<std::string> read = read_key(name, credential, policy, host);
    if (!read)
      return fail("{}: cannot get {} from {}: {}", describe(credential.origin), name, credential.source(),
                  read.error().message);
    const std::string real(trim(*read));
    if (real.empty()) {
      notify(fmt::format("{}: there is no key in {}, so the jail gets no {}", describe(credential.origin),
                         credential.source(), name));
      continue;
    }
    if (!is_sendable(real) || real.size() < kShortestKey) {
      return fail("{}: {} must hold the key alone, as one line of {} to {} ASCII characters",
                  describe(credential.origin), credential.source(), kShortestKey, kLongestKey);
    }
    gateway::Key key{real, stand_in_for(real, seed.empty() ? seed : seed + name), credential.hosts};
    for (const auto& [other_name, other] : keys) {
      if (other.real == real) key.stand_in = other.stand_in;
    }
    keys.emplace(name, std::move(key));
  }
  return keys;
}

void put_stand_ins(std::string& text, const Keys& keys) {
  for (const auto& [name, key] : keys) replace_all(text, key.real, key.stand_in);
}

}  // namespace licol::network
