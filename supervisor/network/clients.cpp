#include "supervisor/network/clients.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::network {
namespace {

constexpr const char* kJailBundle = "/run/licol/ca.pem";

constexpr std::array kBundleVariables{"SSL_CERT_FILE",     "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
                                      "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",      "PIP_CERT",
                                      "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",       "DENO_CERT"};

void cover_if_seen(view::Layout& layout, const std::string& path, const std::string& contents) {
  const Resolved real = resolve_as_far_as_possible(path);
  if (real.type == S_IFREG && layout.is_visible(real.path) && !layout.is_writable(real.path))
    layout.put(view::MountKind::text, real.path, contents);
}

// Java reads no variable for this, but for one that makes it print a line at each start.
std::vector<std::string> java_stores(const Variables& variables) {
  std::vector<std::string> homes{value_of(variables, "JAVA_HOME")};
  const std::string path = value_of(variables, "PATH");
  for (const std::string_view folder : split(path, ":")) {
    const std::string java = join(folder, "java");
    if (java.starts_with('/') && exists(java))
      homes.push_back(parent_of(parent_of(resolve_as_far_as_possible(java).path)));
  }
  std::vector<std::string> stores{"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"};
  for (const std::string& home : homes) {
    if (!home.starts_with('/')) continue;
    for (const char* store : {"lib/security/cacerts", "jre/lib/security/cacerts"})
      stores.push_back(join(home, store));
  }
  return stores;
}

}  // namespace

void add_trust_files(const TrustFiles& files, view::Layout& layout, Variables& variables,
                     const Notify& notify) {
  layout.put(view::MountKind::text, kJailBundle, files.bundle);
  for (const char* name : kBundleVariables) {
    if (const std::string given = value_of(variables, name); !given.empty() && !is_system_bundle(given))
      notify(
          fmt::format("{} is replaced by the run's own bundle; network.ca_files adds roots to that", name));
    variables[name] = kJailBundle;
  }
  cover_if_seen(layout, files.system_path, files.bundle);
  for (const std::string& store : java_stores(variables)) cover_if_seen(layout, store, files.java_store);
}

}  // namespace licol::network
