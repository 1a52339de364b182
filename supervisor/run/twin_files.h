// HostFiles, by way of the twin. A request can name only a file that the supervisor holds.
#pragma once

#include "sandbox/host_job/host_job.h"
#include "sandbox/os/host_files.h"

namespace licol {

class TwinFiles final : public HostFiles {
 public:
  TwinFiles();

  [[nodiscard]] gid_t group_of(int file) const override;
  Result<> set_group(int file, gid_t wanted) const override;
  [[nodiscard]] Xattrs read_xattrs(int file) const override;
  void write_xattrs(int file, const Xattrs& wanted) const override;
  Result<> set_access_list(int file, const std::string& name, const std::string& value,
                           int flags) const override;
  [[nodiscard]] bool link(int file, int folder, const std::string& name) const override;

 private:
  HostJob<Nothing, gid_t> group_of_;
  HostJob<gid_t> set_group_;
  HostJob<Nothing, Xattrs> read_xattrs_;
  HostJob<Xattrs> write_xattrs_;
  HostJob<std::pair<std::pair<std::string, std::string>, int>> set_access_list_;
  HostJob<std::string> link_;
};

}  // namespace licol
