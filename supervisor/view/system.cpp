#include "supervisor/view/system.h"

#include <fnmatch.h>
#include <unistd.h>

#include "sandbox/kernel/namespaces.h"
#include "sandbox/os/files.h"
#include "sandbox/os/host_files.h"
#include "sandbox/os/text.h"

namespace licol::view {
namespace {

constexpr std::string_view kSystemPaths =
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /sys/devices/system/cpu "
    "/sys/kernel/mm/transparent_hugepage";

// For the host's root, file modes hide nothing, so /etc holds only what tools need and what keeps no secret.
constexpr std::string_view kPublicEtcNames =
    "alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone os-release debian_version "
    "lsb-release profile profile.d bash.bashrc inputrc terminfo locale.alias mime.types protocols services "
    "gitconfig fonts python3* perl java* maven R php gdb vim xml fpc*.cfg crypto-policies";
constexpr std::string_view kPublicEtcPaths =
    "/etc/ssl/certs /etc/ssl/openssl.cnf /etc/ssl/cert.pem /etc/pki/ca-trust /etc/pki/tls/certs "
    "/etc/pki/tls/cert.pem /etc/ca-certificates/extracted";

void add_if_present(Layout& layout, const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  if (S_ISLNK(status.st_mode)) {
    if (auto target = read_link(AT_FDCWD, path)) layout.put(MountKind::link, path, std::move(*target));
  } else if ((status.st_mode & S_IROTH) != 0) {
    layout.show(MountKind::read_only, path);
  }
}

void add_each_if_present(Layout& layout, std::string_view paths) {
  for (const std::string_view path : split(paths, " ")) add_if_present(layout, std::string(path));
}

void add_public_etc(Layout& layout) {
  const std::vector<FolderEntry> entries = entries_in(AT_FDCWD, "/etc");
  for (const std::string_view name : split(kPublicEtcNames, " ")) {
    const std::string pattern(name);
    if (!contains(pattern, '*')) {
      add_if_present(layout, join("/etc", name));
    } else {
      for (const FolderEntry& entry : entries) {
        if (fnmatch(pattern.c_str(), entry.name.c_str(), 0) == 0)
          add_if_present(layout, join("/etc", entry.name));
      }
    }
  }
  add_each_if_present(layout, kPublicEtcPaths);
  layout.put(MountKind::link, "/etc/mtab", "/proc/self/mounts");
}

// Those of the user's other groups that the host's own file names, so that `chgrp` finds them.
std::string other_groups(gid_t own) {
  std::vector<gid_t> groups = licol::other_groups();
  std::erase_if(groups, [&](gid_t group) { return group == own || group == 0; });
  const std::string all = groups.empty() ? "" : read_file(AT_FDCWD, "/etc/group").value_or("");
  std::string lines;
  for (const std::string_view line : split(all, "\n")) {
    const std::size_t start = line.find(':', line.find(':') + 1) + 1;
    const auto group = parse_number<gid_t>(line.substr(start, line.find(':', start) - start));
    if (group && contains(groups, *group))
      lines += fmt::format("{}:x:{}:\n", line.substr(0, line.find(':')), *group);
  }
  return lines;
}

void add_identity(Layout& layout, const Account& account) {
  add_accounts(layout, account, kSpareHome);
  const sandbox::Ids ids = sandbox::ids_inside({account.user, account.group});
  layout.put(MountKind::text, "/etc/group",
             fmt::format("root:x:0:\n{}:x:{}:\nnogroup:x:65534:\n{}", name_inside(account), ids.group,
                         other_groups(ids.group)));
  layout.put(MountKind::text, "/etc/hosts",
             fmt::format("127.0.0.1 localhost {}\n::1 localhost ip6-localhost\n", kHostname));
  layout.put(MountKind::text, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
  layout.put(MountKind::text, "/etc/resolv.conf", "nameserver 127.0.0.1\n");
}

void add_devices(Layout& layout) {
  for (const char* device :
       {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    layout.show(MountKind::device, device);
  }
  layout.put(MountKind::terminals, "/dev/pts");
  layout.add_links({{"/dev/ptmx", "pts/ptmx"},
                    {"/dev/fd", "/proc/self/fd"},
                    {"/dev/stdin", "/proc/self/fd/0"},
                    {"/dev/stdout", "/proc/self/fd/1"},
                    {"/dev/stderr", "/proc/self/fd/2"}});
}

}  // namespace

void add_system(Layout& layout, const Account& account, Etc etc) {
  add_each_if_present(layout, kSystemPaths);
  if (etc == Etc::public_part || is_host_root()) {
    add_public_etc(layout);
  } else {
    layout.show(MountKind::read_only, "/etc");
  }
  add_identity(layout, account);
  add_devices(layout);
  for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm", "/run"}) layout.put(MountKind::scratch, folder);
  layout.put(MountKind::link, "/var/run", "/run");
}

void add_bare_system(Layout& layout, const Account& account) {
  add_each_if_present(
      layout,
      "/usr/lib /usr/lib64 /usr/local/lib /lib /lib64 /nix/store /gnu/store /etc/ld.so.cache /etc/terminfo "
      "/usr/share/terminfo");
  add_each_if_present(layout, kPublicEtcPaths);
  add_identity(layout, account);
  add_devices(layout);
}

// ssh and Java take the home folder from here, not from HOME.
void add_accounts(Layout& layout, const Account& account, const std::string& home) {
  const sandbox::Ids ids = sandbox::ids_inside({account.user, account.group});
  layout.put(
      MountKind::text, "/etc/passwd",
      fmt::format(
          "root:x:0:0::/root:/bin/sh\n{}:x:{}:{}::{}:{}\nnobody:x:65534:65534::/nonexistent:/bin/false\n",
          name_inside(account), ids.user, ids.group, home, exists("/bin/bash") ? "/bin/bash" : "/bin/sh"));
}

void add_device_descriptions(Layout& layout) {
  add_each_if_present(layout, "/sys/bus /sys/class /sys/dev /sys/devices /sys/module");
}

std::string name_inside(const Account& account) {
  return account.user == 0 ? "licol" : account.name;
}

}  // namespace licol::view
