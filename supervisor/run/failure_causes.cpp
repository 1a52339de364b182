#include "supervisor/run/failure_causes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "policy/network/net_syntax.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol {
namespace {

// Each also tells the jail that the host has such a thing.
constexpr std::size_t kMostCauses = 3;
constexpr std::size_t kMostLookups = 64;

bool says(const std::string& line, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return contains(line, phrase); });
}

bool host_listens_on(std::uint16_t port) {
  constexpr std::size_t kLargestTable = 16 << 20;
  for (const char* path : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    const std::string table = read_file(AT_FDCWD, path, kLargestTable).value_or("");
    for (const std::string_view line : split(table, "\n")) {
      const std::vector<std::string_view> fields = split(line, " ");
      if (fields.size() > 3 && fields[1].ends_with(fmt::format(":{:04X}", port)) && fields[3] == "0A")
        return true;
    }
  }
  return false;
}

std::optional<journal::Decision> closed_port(std::string_view word, const enforce::FileRules& rules) {
  const std::optional<std::uint16_t> port = policy::parse_port(word);
  const auto is_it = [&](const auto& written) { return policy::parse_port_pair(written)->in_jail == port; };
  const policy::Network& network = rules.policy.network;
  if (!port || std::ranges::any_of(network.host_ports, is_it) ||
      std::ranges::any_of(network.publish, is_it) || !host_listens_on(*port))
    return std::nullopt;
  return journal::Decision{
      Action::net,
      fmt::format("localhost:{}", *port),
      "network",
      {},
      fmt::format("the jail has a loopback of its own; `licol allow --host-port {}` shows it the host's port",
                  *port),
      {"network.host_ports", std::to_string(*port)}};
}

// Under the open guard, that has said so already.
std::optional<journal::Decision> masked_secret(const std::string& path, const enforce::FileRules& rules) {
  const Resolved real = resolve_as_far_as_possible(path);
  if (real.type == 0 || !rules.plan.layout.is_visible(real.path) || rules.substitutes.has(real.path) ||
      (rules.plan.is_guarded(real.path) && !rules.plan.is_masked(real.path)))
    return std::nullopt;
  const auto denial = rules.names.judge_secret(
      real.path, real.type == S_IFDIR ? policy::EntryKind::folder : policy::EntryKind::regular);
  if (!denial) return std::nullopt;
  journal::Decision refusal = rules.describe(Action::read, real.path, *denial);
  if (denial->origin.author == policy::Author::stock) refusal.reason = "secret, unless files.lift names it";
  return refusal;
}

// A jail that writes natively meets a read-only mount with no call to the broker.
std::optional<journal::Decision> ungranted_write(const std::string& path, const enforce::FileRules& rules) {
  const view::Mount* over = rules.plan.layout.mount_over(path);
  if (rules.plan.staged.empty() || (over != nullptr && over->kind != view::MountKind::read_only) ||
      !can_write_on_host(path))
    return std::nullopt;
  const auto denial =
      rules.decide({.operation = enforce::FileOperation::change, .path = path, .is_granted = false});
  return denial ? std::optional(rules.describe(Action::write, path, *denial)) : std::nullopt;
}

std::optional<journal::Decision> hidden_path(const std::string& path, const enforce::FileRules& rules) {
  const Resolved real = resolve_as_far_as_possible(path);
  const view::Layout& layout = rules.plan.layout;
  const view::Mount* over = layout.mount_over(path);
  // The jail has its own of these.
  const bool is_its_own = is_within(real.path, "/proc") || is_within(real.path, "/dev") ||
                          is_within(real.path, "/sys") || is_within(rules.policy.workspace, real.path) ||
                          is_within(rules.plan.owner_of_home.home, real.path) ||
                          is_within(real.path, rules.plan.owner_of_home.state_folder) ||
                          (over != nullptr && over->path == rules.plan.jail_home &&
                           relative_to(path, over->path).starts_with('.') && real.type != S_IFSOCK);
  if (real.type == 0 || is_its_own || layout.is_visible(real.path) ||
      judge_path(rules.policy, {real.path, "/"}).protection == policy::Protection::secret)
    return std::nullopt;
  if (real.type != S_IFSOCK) {
    return journal::Decision{
        Action::read,        path, "files.read", {}, "not in the jail; `licol allow --read PATH` adds it",
        {"files.read", path}};
  }
  if (contains(name_of(real.path), "docker") || contains(name_of(real.path), "podman"))
    return journal::Decision{
        Action::read,
        path,
        "files.sockets",
        {},
        "that socket would let the jail out; start the containers outside, and add --host-port for each"};
  return journal::Decision{Action::read,
                           path,
                           "files.sockets",
                           {},
                           "not in the jail; `licol allow --socket PATH` adds it",
                           {"files.sockets", path}};
}

}  // namespace

std::vector<journal::Decision> causes_of_failure(const std::string& output, const std::string& folder,
                                                 const enforce::WriteState& state) {
  std::vector<journal::Decision> causes;
  std::size_t lookups = 0;
  const std::vector<std::string_view> lines = split(output, "\n");
  for (auto line = lines.rbegin(); line != lines.rend() && causes.size() < kMostCauses; ++line) {
    const std::string lower = policy::lower_case(*line);
    const bool is_denied = says(lower, {"permission denied", "eacces"});
    const bool is_missing =
        says(lower, {"no such file", "enoent", "not found", "not exist", "cannot open", "cannot connect"});
    const bool is_closed =
        says(lower, {"refused", "failed to connect"}) && says(lower, {"localhost", "127.0.0.1", "::1"});
    const bool is_read_only = says(lower, {"read-only file system", "erofs"});
    if ((!is_denied && !is_missing && !is_closed && !is_read_only) || contains(lower, "licol: ")) continue;
    for (std::string_view word : split(*line, " \t\r\"'`:,;()[]\xe2\x80\x98\x99")) {
      if (++lookups > kMostLookups * kMostCauses) return causes;
      while (word.ends_with('.')) word.remove_suffix(1);
      if (word.empty() || contains(word, '\0')) continue;
      const std::string path = policy::absolute_path(folder, word);
      const enforce::FileRules& rules = state.rules_at(path);
      const std::optional<journal::Decision> cause = is_denied               ? masked_secret(path, rules)
                                                     : is_read_only          ? ungranted_write(path, rules)
                                                     : is_closed             ? closed_port(word, rules)
                                                     : word.starts_with('/') ? hidden_path(path, rules)
                                                                             : std::nullopt;
      if (cause && causes.size() < kMostCauses &&
          std::ranges::count(causes, cause->target, &journal::Decision::target) == 0)
        causes.push_back(*cause);
    }
  }
  return causes;
}

}  // namespace licol
