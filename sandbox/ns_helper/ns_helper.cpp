#include "sandbox/ns_helper/ns_helper.h"

#include "sandbox/os/process.h"

namespace licol::sandbox {

Result<> NamespaceHelper::cover(const Fd& cover, const Fd& target) const {
  return run({HelperJob::Kind::cover}, cover, target);
}

Result<> NamespaceHelper::substitute(const Fd& copy, const Fd& target) const {
  return run({HelperJob::Kind::substitute}, copy, target);
}

Result<> NamespaceHelper::bind(const Fd& socket, const Fd& folder, const std::string& path,
                               mode_t umask) const {
  HelperJob job{HelperJob::Kind::bind, umask};
  path.copy(job.address.data(), job.address.size());
  return run(job, socket, folder);
}

Result<> NamespaceHelper::run(const HelperJob& job, const Fd& first, const Fd& second) const {
  auto ends = TRY(Channel::make_pair());
  TRY(ends.first.send(job, std::array{init_.get(), first.get(), second.get()}));
  const Child ns_helper = TRY(spawn_helper(program_, {"licol-ns-helper"}, ends.second.fd()));
  const int status = TRY(wait_for(ns_helper));
  // Its exit status is an errno.
  if (status != 0) return fail_with(status < 128 ? status : EIO, "work in the jail's mounts");
  return {};
}

}  // namespace licol::sandbox
