#include "supervisor/view/git_setup.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <fmt/ranges.h>

#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"
#include "supervisor/secrets/common/shapes.h"
#include "supervisor/view/worktrees.h"

namespace licol::view {
namespace {

constexpr const char* kGitConfig = "/run/licol/gitconfig";
constexpr const char* kNoGpg = "/run/licol/gpg";
constexpr std::array kKeysOfFiles{"core.attributesfile", "commit.template", "gpg.ssh.allowedsignersfile",
                                  "blame.ignorerevsfile"};

bool any_names(const policy::UserSetup::Words& patterns, const std::string& key) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) {
    return fnmatch(pattern.value.c_str(), key.c_str(), FNM_CASEFOLD) == 0;
  });
}

// Before 2.42, git does not show what gpg prints.
std::string failing_script(const std::string& message) {
  const std::string line = "echo " + policy::as_typed(std::array{"licol: " + message});
  return fmt::format("#!/bin/sh\n{0} 2>/dev/null >>/proc/$PPID/fd/2 || {0} >&2\nexit 1\n", line);
}

// No parser knows where a command line has its password.
bool may_spell_out_a_secret(const git::ConfigEntry& entry) {
  const std::string value = policy::lower_case(entry.value.value_or(""));
  const auto has_any = [&](std::string_view words) {
    return std::ranges::any_of(split(words, ","),
                               [&](std::string_view word) { return contains(value, word); });
  };
  // git-secrets takes the secret itself as well as a pattern for it.
  if (entry.key.starts_with("secrets.")) return entry.key == "secrets.patterns" && !has_any("[,{,(");
  const bool is_command = entry.key.starts_with("filter.") || entry.key.starts_with("diff.") ||
                          entry.key.starts_with("merge.") || value.starts_with('!');
  return is_command && (has_any("authorization:,sshpass") ||
                        (has_any("curl,wget,openssl,gpg") && has_any(" -u, -k,--user,pass,token,key")));
}

// git passes over a hook that is missing, and the commit would go in unchecked.
void stand_in_for_hooks(Layout& layout, const std::string& spelled, CarriedSetup& carried) {
  if (!spelled.starts_with('/')) return;
  const Resolved folder = resolve_as_far_as_possible(spelled);
  if (folder.type != S_IFDIR || layout.is_visible(folder.path)) return;
  const std::string message =
      fmt::format("the jail cannot run the git hooks in {0}; --read {0} shows them", spelled);
  carried.differences.push_back(message);
  for (const char* hook : {"pre-commit", "commit-msg", "prepare-commit-msg", "pre-merge-commit", "pre-rebase",
                           "pre-push", "applypatch-msg", "pre-applypatch"}) {
    const std::string path = layout.follow(policy::absolute_path(spelled, hook));
    if (access(path.c_str(), X_OK) == 0 && !layout.is_visible(path))
      layout.put(MountKind::text, path, failing_script(message));
  }
}

}  // namespace

GitSetup::GitSetup(const policy::Policy& policy, const git::UserSettings& settings, const Account& account)
    : policy_(policy), settings_(settings), home_(account.home) {
  if (const std::string usual = join(parent_of(account.config_folder), "git/attributes"); exists(usual))
    selected_.push_back({"core.attributesfile", usual});
  std::ranges::copy_if(settings.all, std::back_inserter(selected_),
                       [&](const git::ConfigEntry& entry) { return any_names(policy.setup.git, entry.key); });
}

void GitSetup::add_needs(OtherToolchains& needs) const {
  if (settings_.hooks_path.starts_with('/')) needs.program_folders.push_back(settings_.hooks_path);
  for (const char* key : kKeysOfFiles) {
    const std::string path = last_value(selected_, key).value_or("");
    if (path.starts_with('/') && resolve_as_far_as_possible(path).type == S_IFREG)
      needs.installations.push_back(path);
  }
}

void GitSetup::add_signing(Layout& layout, git::Config& config, CarriedSetup& carried) const {
  const std::string key = last_value(config, "user.signingkey").value_or("");
  // The file may be the private key, so the jail gets the public one itself.
  if (key.starts_with('/')) {
    const std::string line = read_file(AT_FDCWD, key.ends_with(".pub") ? key : key + ".pub").value_or("");
    const std::vector<std::string_view> words = split(line, " \t\r\n");
    if (words.size() >= 2 && words[1].starts_with("AAAA"))
      config.push_back({"user.signingkey", fmt::format("key::{} {}", words[0], words[1])});
  }
  if (layout.is_visible(join(home_, ".gnupg"))) return;
  const std::string message =
      "a jail has no GnuPG key to sign with; sign with ssh (gpg.format = ssh), or commit with --no-gpg-sign "
      "and sign outside afterwards";
  const auto signs = [](const git::ConfigEntry& entry) {
    return entry.key.ends_with(".gpgsign") &&
           !policy::is_listed("false no off 0", entry.value.value_or("true"));
  };
  if (std::ranges::none_of(config, signs) || last_value(config, "gpg.format") == "ssh") return;
  carried.differences.push_back(message);
  layout.put(MountKind::text, kNoGpg, failing_script(message));
  config.insert(config.end(), {{"gpg.openpgp.program", kNoGpg}, {"gpg.x509.program", kNoGpg}});
}

void GitSetup::add_to(Layout& layout, const std::string& jail_home, const secrets::Replacer& replacer,
                      const Findings& findings, const std::string& ignored, const std::string& git_folder,
                      CarriedSetup& carried) const {
  git::Config config;
  for (const git::ConfigEntry& entry : selected_) {
    if (!may_spell_out_a_secret(entry)) {
      config.push_back(entry);
      continue;
    }
    carried.faults.push_back(fmt::format(
        "git in the jail lacks your {}, which may hold a secret; move that into a file or a variable",
        entry.key));
    // Or the file would be committed unfiltered.
    if (entry.key.starts_with("filter."))
      config.push_back({entry.key.substr(0, entry.key.rfind('.')) + ".required", "true"});
  }
  if (const std::string text = git::write_config(config); secrets::may_hold_login(text)) {
    const secrets::Copy copy = replacer.copy_of(secrets::Format::git_config, join(home_, ".gitconfig"), text)
                                   .value_or(secrets::Copy{});
    config = git::parse_config(copy.text).value_or(git::Config{});
    copy.add_keys_to(carried.logins, join(home_, ".gitconfig"));
  }
  add_signing(layout, config, carried);

  std::set<std::string> left_out;
  for (const auto& [key, value] : settings_.all) {
    if (any_names(policy_.setup.certificates, key) && value) {
      carried.ca_files.push_back(*value);
    } else if (!any_names(policy_.setup.git, key) && key != "core.excludesfile" && key != "safe.directory") {
      left_out.insert(key.substr(0, key.find('.')) +
                      key.substr(key.rfind('.')));  // Without a URL, which may have a login.
    }
  }
  if (!left_out.empty())
    carried.differences.push_back(fmt::format(
        "git in the jail lacks your {}; setup.git names the keys that it has", fmt::join(left_out, ", ")));

  std::string hooks = last_value(git::read_config(join(git_folder, "config")), "core.hookspath")
                          .value_or(settings_.hooks_path);
  if (hooks.starts_with("~/")) hooks.replace(0, 1, home_);
  stand_in_for_hooks(layout, hooks.empty() ? "" : policy::absolute_path(policy_.workspace, hooks), carried);

  std::string with_masks = ignored;
  for (const auto& [path, top] : findings.repository_of) {
    if (findings.secrets.contains(path)) with_masks += git::ignore_line(relative_to(path, top));
  }
  const bool has_other_worktrees = add_other_worktrees(layout, git_folder);
  layout.put(MountKind::text, kGitConfig, git::jail_config(config, kGitIgnore, has_other_worktrees));
  layout.put(MountKind::text, kGitIgnore, std::move(with_masks));
  const std::string own_file = join(jail_home, ".gitconfig");
  if (layout.is_visible(own_file) || layout.follow(own_file) != own_file) {
    carried.variables["GIT_CONFIG_GLOBAL"] = kGitConfig;
  } else {
    // An include, so that `git config --global` has a file of its own to write.
    layout.put(MountKind::text, own_file, fmt::format("[include]\n\tpath = {}\n", kGitConfig));
  }
}

}  // namespace licol::view
