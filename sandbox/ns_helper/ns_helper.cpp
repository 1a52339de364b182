#include "sandbox/ns_helper/ns_helper.h"

#include <memory>

#include "sandbox/os/process.h"

namespace licol::sandbox {

namespace {

void discard(const Fd& /*answer*/) {}

Result<Fd> run_helper(const Fd& program, const HelperJob& job, std::span<const int> fds) {
  auto ends = TRY(Channel::make_pair());
  TRY(ends.first.send(job, fds));
  const Child ns_helper = TRY(spawn_helper(program, {"licol-ns-helper"}, ends.second.fd()));
  const int status = TRY(wait_for(ns_helper));
  // Its exit status is an errno.
  if (status != 0) return fail_with(status < 128 ? status : EIO, "work in the jail's mounts");
  if (!is_ready(ends.first.fd())) return Fd();
  Received<int> answer = TRY(ends.first.receive<int>());
  return std::move(answer.fds.at(0));
}

}  // namespace

Result<HelperRunner> open_ns_helper() {
  Fd opened = TRY(open_helper("licol-ns-helper"));
  const auto program = std::make_shared<Fd>(std::move(opened));
  return [program](const HelperJob& job, std::span<const int> fds) { return run_helper(*program, job, fds); };
}

Result<> NamespaceHelper::cover(const Fd& cover, const Fd& target) const {
  return run({HelperJob::Kind::cover}, cover, target).map(discard);
}

Result<> NamespaceHelper::substitute(const Fd& copy, const Fd& target) const {
  return run({HelperJob::Kind::substitute}, copy, target).map(discard);
}

Result<> NamespaceHelper::bind(const Fd& socket, const Fd& folder, const std::string& path,
                               mode_t umask) const {
  return run({HelperJob::Kind::bind, umask}, socket, folder, path).map(discard);
}

Result<> NamespaceHelper::copy_in(const std::string& path, const Fd& source, const Fd& target,
                                  std::uint64_t attributes) const {
  return run({.kind = HelperJob::Kind::copy_in, .attributes = attributes}, source, target, path).map(discard);
}

Result<> NamespaceHelper::move(const Fd& mount, const Fd& target) const {
  return run({HelperJob::Kind::move}, mount, target).map(discard);
}

Result<Fd> NamespaceHelper::open_root_to_write() const {
  return run({HelperJob::Kind::open_root}, init_, init_);
}

Result<Fd> NamespaceHelper::make_socket(const Fd& network, int family) const {
  return run({.kind = HelperJob::Kind::make_socket, .family = family}, network, network);
}

Result<> NamespaceHelper::refresh(const Fd& overlay) const {
  return run({HelperJob::Kind::refresh}, overlay, overlay).map(discard);
}

Result<Fd> NamespaceHelper::run(HelperJob job, const Fd& first, const Fd& second,
                                const std::string& path) const {
  path.copy(job.path.data(), job.path.size() - 1);
  return runner_(job, std::array{init_.get(), first.get(), second.get()});
}

}  // namespace licol::sandbox
