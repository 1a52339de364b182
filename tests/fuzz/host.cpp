// What licol reads of the host: git's files, the mount table, and package managers' settings.
#include "policy/network/host_name.h"
#include "sandbox/cgroup/locate.h"
#include "sandbox/os/mount_table.h"
#include "sandbox/os/text.h"
#include "supervisor/cli_common/registries.h"
#include "supervisor/gateway/wire/host_files.h"
#include "supervisor/git/config.h"
#include "supervisor/git/harmless.h"
#include "supervisor/git/index.h"
#include "supervisor/git/logins.h"
#include "supervisor/git/merge.h"
#include "supervisor/git/refs.h"
#include "supervisor/git/repository.h"
#include "target.h"

namespace licol::fuzz {
namespace {

// What is written reads back as the same settings.
void fuzz_git_config(const std::string& input) {
  const auto config = git::parse_config(input);
  if (!config) return;
  const auto settings_of = [](git::Config entries) {
    std::erase_if(entries, [](const git::ConfigEntry& entry) { return entry.key.empty(); });
    return entries;
  };
  const auto again = git::parse_config(git::write_config(*config));
  check(again && settings_of(*again) == settings_of(*config) && !git::first_harmful_change(*config, *again));
  std::ignore = git::find_login(*config);
  if (const auto more = git::parse_config(input + "\n\n[remote \"a\"]\nurl = https://me:word@a.test"))
    check(git::find_login(*more).has_value());
  if (const auto more = git::parse_config(input + "\n\n[core]\nfsmonitor = x"))
    check(git::first_harmful_change(*config, *more) == "core.fsmonitor");
}

// Half of an index has no path that the whole lacks.
void fuzz_git_index(const std::string& input) {
  static const std::set<std::string> wanted{"", "a", "a/b", "ab"};
  for (const std::size_t id_bytes : {git::kSha1Bytes, git::kSha256Bytes}) {
    const auto found = git::find_in_index(input, id_bytes, wanted);
    for (const auto& [path, id] : found) check(wanted.contains(path) && id.size() == 2 * id_bytes);
    for (const auto& [path, id] : git::find_in_index(input.substr(0, input.size() / 2), id_bytes, wanted))
      check(found.contains(path));
    // A split index then shares its own bytes.
    const auto index = git::parse_index(input, id_bytes, [&](const std::string&) { return input; });
    const auto again = index ? git::parse_index(write_index(*index, id_bytes), id_bytes, {}) : index;
    check(!index || (again && again->entries == index->entries));
  }
}

// What is left of a list of packed refs is sound, and a merge with a side that changed nothing is the other.
void fuzz_git_refs(const std::string& input) {
  const std::string sound = git::without_packed_refs(input, {});
  check(git::without_packed_refs(sound, {}) == sound);
  for (const auto& [name, id] : git::parse_packed_refs(input)) check(!contains(split(name, "/"), ".."));
  check(input.ends_with(git::parse_log_entry(input).rest));
  const std::string base = input.substr(0, input.size() / 2);
  check(git::merge_text(base, input, base) == input);
  std::ignore = git::merge_config(base, input, input.substr(input.size() / 4));
}

void fuzz_git_file(const std::string& input) {
  check(git::folder_named_by(scratch_file("git-file", input)).value_or("/").starts_with('/'));
}

// The first line is the process's cgroup. As a mount's path, the whole input survives the kernel's escapes.
void fuzz_mount_table(const std::string& input) {
  const auto [membership, table] = first_line_and_rest(input);
  check(parse_mount_table(table).size() <= split(table, "\n").size());
  std::ignore = sandbox::locate_cgroup(sandbox::Controller::memory, membership, table);
  std::string line = "2 1 0:1 / /";
  for (const char byte : input)
    line += contains(std::string_view(" \t\n\\"), byte) ? fmt::format("\\{:03o}", int{byte})
                                                        : std::string(1, byte);
  check(parse_mount_table(line + " rw - tmpfs none rw\n").at(0).path == '/' + input);
}

// Each address has a server, and no login.
void fuzz_registries(const std::string& input) {
  for (const char* ecosystem : {"node", "python", "rust", "go"}) {
    for (const std::string& url : read_registries(ecosystem, input).addresses)
      check(policy::server_of_url(url) && split(url, "/?#").at(1).find('@') == std::string::npos);
  }
}

void fuzz_host_files(const std::string& input) {
  for (const auto& [host, addresses] : gateway::read_hosts(input))
    check(policy::normal_host(host) == host && policy::class_of_address(addresses.at(0)).has_value());
  for (const std::string& server : gateway::read_name_servers(input))
    check(!server.empty() && server.find_first_of("# \n") == std::string::npos);
}

const Target kHostTarget("host", {{'h', fuzz_host_files},
                                  {'c', fuzz_git_config},
                                  {'i', fuzz_git_index},
                                  {'p', fuzz_git_refs},
                                  {'g', fuzz_git_file},
                                  {'m', fuzz_mount_table},
                                  {'r', fuzz_registries}});

}  // namespace
}  // namespace licol::fuzz
