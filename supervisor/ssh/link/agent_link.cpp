#include "supervisor/ssh/link/agent_link.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "sandbox/broker/explain.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/sockets.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"
#include "supervisor/view/system.h"

namespace licol::ssh {
namespace {

constexpr const char* kAgentSocket = "ssh-agent";
constexpr const char* kConfig = "ssh_config";
constexpr const char* kKnownHosts = "known_hosts";
constexpr const char* kSystemConfig = "/etc/ssh/ssh_config";
constexpr const char* kIncludedFolder = "/etc/ssh/ssh_config.d";
// Their processes are outside the jails' limits.
constexpr std::size_t kMostConnections = 32;

Result<Fd> bind_socket(const std::string& path) {
  Fd made = TRY(Fd::adopt(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  const sockaddr_un address = TRY(local_address(path));
  TRY(sys(bind(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "use the socket {}",
          path));
  return made;
}

// The agent sees only a digest. git names the file with the text last: ssh-keygen -Y sign ... FILE.
std::string payload_of(pid_t client, const sandbox::JailRoot& root) {
  const std::string line = read_file(AT_FDCWD, fmt::format("/proc/{}/cmdline", client)).value_or("");
  const std::vector<std::string_view> words = split(line, {"\0", 1});
  if (!contains(words, "sign") || !words.back().starts_with('/') || contains(words.back(), "/..")) return "";
  const auto file = root.open(std::string(words.back()), O_PATH);
  // Only there does it matter who reads.
  if (!file || is_within(words.back(), "/proc")) return "";
  return read_file(AT_FDCWD, proc_path(file->get()), kLargestCommit).value_or("");
}

}  // namespace

std::string agent_socket() {
  return join(view::kSuppliedFolder, kAgentSocket);
}

void add_client_settings(view::Layout& layout) {
  const Resolved system = resolve_as_far_as_possible(kSystemConfig);
  if (system.type != S_IFREG) return;
  const bool is_visible = layout.is_visible(system.path);
  const std::string hosts = is_visible ? read_file(AT_FDCWD, system.path).value_or("") : "";
  layout.put(view::MountKind::text, is_visible ? system.path : kSystemConfig,
             fmt::format("Include {}\n{}", join(view::kSuppliedFolder, kConfig), hosts));
  // In the jail root's files belong to nobody, and ssh refuses to include such a file.
  for (const FolderEntry& entry : entries_in(AT_FDCWD, kIncludedFolder)) {
    const std::string path = resolve_as_far_as_possible(join(kIncludedFolder, entry.name)).path;
    if (const auto text = read_file(AT_FDCWD, path);
        text && is_visible && layout.is_visible(path) && !layout.is_writable(path))
      layout.put(view::MountKind::text, path, *text);
  }
}

AgentLink::Connection::~Connection() {  // NOLINT(bugprone-exception-escape)
  send_signal(filter.handle, SIGKILL);
  std::ignore = wait_for(filter);
}

Result<> AgentLink::start(const std::vector<Jail>& jails, const OnFailure& abort) {
  if (jails.empty()) return {};
  program_ = TRY(open_helper("licol-ssh-filter"));
  for (const Jail& jail : jails) {
    Fd folder = TRY(open_at(jail.mask_store.get(), sandbox::kSupplied, O_PATH | O_DIRECTORY));
    Fd socket = TRY(bind_socket(join(proc_path(folder.get()), kAgentSocket)));
    TRY(sys(listen(socket.get(), kMostConnections), "listen for ssh"));
    listeners_.push_back({jail.root, std::move(folder), std::move(socket)});
  }
  return thread_.start([this] { return serve(); }, abort);
}

Result<> AgentLink::add_hosts(const std::vector<Host>& hosts) {
  if (hosts.empty()) return {};
  const std::scoped_lock lock(mutex_);
  hosts_.insert(hosts_.end(), hosts.begin(), hosts.end());
  for (const Listener& listener : listeners_) {
    TRY(replace_file(listener.folder.get(), kKnownHosts, 0644, known_hosts_for(hosts_)));
    TRY(replace_file(listener.folder.get(), kConfig, 0644,
                     config_for(hosts_, join(view::kSuppliedFolder, kKnownHosts))));
  }
  return {};
}

Result<> AgentLink::serve() {
  while (true) {
    std::vector<pollfd> watched{{thread_.stop_fd(), POLLIN, 0}};
    const bool has_room = connections_.size() < kMostConnections;
    for (const Listener& listener : listeners_)
      watched.push_back({has_room ? listener.socket.get() : -1, POLLIN, 0});
    for (const auto& connection : connections_) watched.push_back({connection->channel.fd(), POLLIN, 0});
    TRY(sys(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait for ssh"));
    if (watched.front().revents != 0) return {};
    connections_.remove_if([&](const std::shared_ptr<Connection>& connection) {
      if (!is_ready(connection->channel.fd())) return false;
      const auto request = connection->channel.receive<Request>();
      if (request) judge(connection, request->message);
      return !request;
    });
    // After a failure the client finds its connection closed.
    for (const Listener& listener : listeners_) {
      if (connections_.size() < kMostConnections) std::ignore = accept(listener);
    }
  }
}

Result<> AgentLink::accept(const Listener& listener) {
  const Fd client =
      TRY(Fd::adopt(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC), "serve ssh"));
  const ucred peer = TRY(peer_of(client.get()));
  Fd process = hold_process(peer.pid);
  const journal::Actor actor = step_tracker_.actor_of(peer.pid);
  const auto agent = agent_.open({});
  if (!agent) {
    const journal::Decision refusal{.action = Action::ssh,
                                    .target = "a log-in or a signature",
                                    .rule = "SSH_AUTH_SOCK",
                                    .reason =
                                        "a jail gets no private key, and licol was started without an "
                                        "ssh-agent; start one, and run ssh-add",
                                    .actor = actor};
    decisions_.refused(refusal);
    explain(process, refusal);
    return {};
  }
  const Fd payload = TRY(memory_file(payload_of(peer.pid, listener.root)));
  auto ends = TRY(Channel::make_pair());
  TRY(ends.first.send(0, std::array{client.get(), agent->get(), payload.get()}));
  Child filter = TRY(spawn_helper(program_, {"licol-ssh-filter"}, ends.second.fd()));
  connections_.push_back(
      std::make_shared<Connection>(std::move(filter), std::move(ends.first), std::move(process), actor));
  return {};
}

void AgentLink::explain(const Fd& client, const journal::Decision& refusal) const {
  sandbox::explain_to(client, decisions_.explanation_of(refusal));
}

std::pair<bool, journal::Decision> AgentLink::judge_log_in(const Request& request) {
  const std::scoped_lock lock(mutex_);
  journal::Decision decision{
      Action::ssh, "a log-in", "ssh.allow", {}, "the server is none of those that --ssh names"};
  for (const Host& host : hosts_) {
    if (!host.has_key(request.host_key.str())) continue;
    const std::string user = request.kind == Request::Kind::log_in ? request.user.str() : host.user;
    const std::string target = user + '@' + host.alias;
    if (user == host.user) return {true, {Action::ssh, target, host.written.value, host.written.origin}};
    decision = {Action::ssh,
                target,
                "ssh.allow",
                {},
                fmt::format("--ssh names only {}@{}", host.user, host.alias),
                {"ssh.allow", target}};
  }
  return {false, decision};
}

void AgentLink::judge(const std::shared_ptr<Connection>& connection, const Request& request) {
  using enum Request::Kind;
  const auto reply = [this, connection](const std::optional<journal::Decision>& refusal) {
    if (refusal) explain(connection->client, *refusal);
    std::ignore = connection->channel.send(!refusal);
  };
  const bool is_for_commit = request.kind == list_for_commit || request.kind == sign_commit;
  bool is_allowed = is_for_commit && signs_.value;
  journal::Decision decision{Action::ssh, "signing a commit", "ssh.sign", signs_.origin,
                             signs_.value ? "" : "sign = true under [ssh] allows that"};
  if (request.kind == list_for_host || request.kind == log_in) {
    std::tie(is_allowed, decision) = judge_log_in(request);
  } else if (!is_for_commit) {
    decision = {Action::ssh,
                "signing something else than a commit",
                "ssh.sign",
                {},
                "a jail signs only commits; sign a tag outside"};
  }
  decision.actor = connection->actor;

  if (is_for_commit && signs_.origin.file.empty() && approval_queue_.can_ask()) {
    // One question for each commit. The public keys come first, and say only who the user is.
    if (request.kind == list_for_commit) return reply(std::nullopt);
    return approval_queue_.ask({decision}, Fd(fcntl(connection->client.get(), F_DUPFD_CLOEXEC, 0)), reply);
  }
  is_allowed ? decisions_.allowed(decision) : decisions_.refused(decision);
  reply(is_allowed ? std::nullopt : std::optional(decision));
}

}  // namespace licol::ssh
