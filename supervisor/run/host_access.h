// What a confined run still needs of the host, as jobs of the twin. Each checks its request, which may come
// from a supervisor that a jail has taken over.
#pragma once

#include <mutex>

#include "policy/options/ceiling.h"
#include "sandbox/host_job/host_job.h"
#include "supervisor/run/supervisor_view.h"
#include "supervisor/ssh/link/hosts.h"

namespace licol {

class HostAccess {
 public:
  // The arguments must outlive it. The twin reads them as they are at the fork.
  static Result<std::unique_ptr<HostAccess>> prepare(const RunSpec& spec, const view::ViewPlan& plan,
                                                     const RunJails& jails, const Fd& user_namespace);

  HostAccess(const RunSpec& spec, const view::ViewPlan& plan, const RunJails& jails, const Fd& user_namespace,
             SupervisorView view, sandbox::HelperRunner helper);

  [[nodiscard]] const SupervisorView& view() const { return paths_.view; }
  [[nodiscard]] sandbox::HelperRunner helper_runner() const;
  [[nodiscard]] HostJob<Nothing> ssh_agent() const { return connect_to_agent_; }
  // Its scripts can read only what the supervisor can.
  [[nodiscard]] std::unique_ptr<git::Shell> through_twin(std::unique_ptr<git::Shell> shell) const;

  // The twin believes only `licol allow` itself, which leaves a ticket where the supervisor cannot. This
  // shows a path to the supervisor, and allows the further jobs that the grant takes. For ssh it returns the
  // host.
  Result<ssh::Host> take_grant(const policy::Setting<std::string>& entry) const;
  // Takes the last grant of a path back, which the run has refused.
  Result<> withdraw_grant() const;
  // Fails if the jails would then reach the reviewer, or the runner's files.
  Result<> vet(const view::Layout& later) const;
  Result<Fd> socket_to_publish(int family) const { return make_socket_.open(family); }

 private:
  struct HelperRequest {
    sandbox::HelperJob::Kind kind{};
    mode_t umask = 0;
    std::uint64_t attributes = 0;
    int family = 0;
    std::string path;
    void serialize(auto& archive) { archive(kind, umask, attributes, family, path); }
  };
  using Grant = std::pair<std::string, std::string>;  // Its flag and its value.

  struct Paths {
    SupervisorView view;
    view::Layout layout;                  // The jails'.
    std::map<std::string, bool> granted;  // For each real path, whether it may be written.
  };

  // These run in the twin.
  Result<Nothing> run_helper(const HelperRequest& request, JobFiles& files);
  Result<ssh::Host> accept_grant(const Grant& grant, const Fd& mount_namespace);
  Result<> show_path(const policy::PathGrant& grant, policy::GrantKind kind, const Fd& mount_namespace);
  Result<> hide_last_path(const Fd& mount_namespace);
  Result<Nothing> make_socket(int family, JobFiles& files);

  const RunSpec& spec_;
  const view::ViewPlan& plan_;
  const Fd& user_namespace_;
  sandbox::HelperRunner helper_;
  mutable std::mutex mutex_;  // For the four below, in the twin.
  Paths paths_;
  std::optional<Paths> before_last_path_;
  sandbox::OwnView last_shown_;
  std::size_t sockets_left_ = 0;

  HostJob<HelperRequest> run_helper_;
  HostJob<Grant, ssh::Host> take_grant_;
  HostJob<std::vector<sandbox::Mount>> vet_;
  HostJob<Nothing> withdraw_grant_;
  HostJob<int> make_socket_;
  HostJob<Nothing> connect_to_agent_;
};

// For `--read`, `--write` and `--socket`.
[[nodiscard]] std::optional<policy::GrantKind> kind_of_path_grant(const std::string& flag);

// Where `licol allow` leaves its ticket.
[[nodiscard]] std::string ticket_for(const Account& account, const std::string& workspace,
                                     const std::string& flag, const std::string& value);

// As `ssh::find_host`, for a run with this view.
Result<ssh::Host> find_ssh_host(const policy::Setting<std::string>& entry, const RunSpec& spec,
                                const view::ViewPlan& plan, const std::map<std::string, bool>& granted = {});

}  // namespace licol
